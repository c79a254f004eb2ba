// Downloads a month of the ledger as CSV.

import { saveAs } from "../../client/elements.js";
import { field, form, h, submit } from "../dom.js";
import { session } from "../session.js";

export function ledgerSection() {
  const value = new Date().toISOString().slice(0, 7);
  // A browser that has no picker for months shows a text field, and then the pattern applies.
  const month = h("input", { type: "month", name: "month", value, required: true, pattern: "\\d{4}-\\d\\d" });
  return [h("h2", "Ledger"), form(download, field("Every write of a month, in UTC", month), submit("Download CSV"))];
}

async function download({ month }) {
  const [year, number] = month.split("-").map(Number);
  const [since, until] = [number - 1, number].map((index) => new Date(Date.UTC(year, index)).toISOString());
  const options = { headers: { Accept: "text/csv" }, signal: session.ending.signal };
  const response = await session.connection.request(`/writes?since=${since}&until=${until}`, options);
  const file = await response.blob().catch(() => Promise.reject(new Error("The download broke off. Try again.")));
  saveAs(`writes-${month}.csv`, file);
}

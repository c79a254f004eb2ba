// What the tenant's agents have cost. The service counts usage by whole days, in UTC.

import { get, readList } from "../api.js";
import { cells, folded, h, table } from "../dom.js";
import { addCosts, cost, sum, tokens } from "../format.js";

export async function costSection(days) {
  const first = new Date(Date.now() - (days - 1) * 86400e3).toISOString().slice(0, 10);
  const [{ items }, months] = await Promise.all([
    readList("/usage", { by: "agent", limit: 1000 }, (read) => read.at(-1).day >= first),
    get("/usage", { period: "month", limit: 2 }),
  ]);
  const lines = items.filter(({ day }) => day >= first);
  const rowsBy = (name) =>
    [...new Set(lines.map((line) => line[name]))].map((value) =>
      row(value ?? "Not known", lines.filter((line) => line[name] === value)),
    );
  const head = [h("h2", "Cost"), months.items.length > 0 && monthTable(months.items)];
  if (!lines.length) return [head, h("p.empty", "Nothing was used in this period.")];
  return [
    head,
    h("p.muted", `Cost is counted by whole days. This is from the start of ${first}, UTC.`),
    table(["Agent", "Tokens", "Cost"], [rowsBy("agent"), rowsBy("agent").length > 1 && row("All agents", lines)]),
    folded("By day", table(["Day", "Tokens", "Cost"], rowsBy("day"))),
  ];
}

function monthTable(lines) {
  const now = new Date();
  const month = (title, shift) => {
    const first = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + shift)).toISOString().slice(0, 10);
    const its = lines.filter(({ day }) => day === first);
    return its.length ? row(`${title}, ${first.slice(0, 7)}`, its) : cells(title, "Nothing was used", "");
  };
  return table(["Month, in UTC", "Tokens", "Cost"], [month("This month", 0), month("Last month", -1)]);
}

function row(title, lines) {
  const total = (name) => sum(lines.map((line) => line[name]));
  const known = lines.map((line) => line.known_cost).filter(Boolean);
  const isWhole = lines.every((line) => line.cost !== null);
  const amount = `${cost(addCosts(known))}${isWhole ? "" : " or more, since some steps have no price"}`;
  return cells(
    title,
    tokens({ prompt_tokens: total("prompt_tokens"), completion_tokens: total("completion_tokens") }),
    known.length ? h("strong", amount) : h("span.muted", "cost not known"),
  );
}

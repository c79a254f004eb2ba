// The conversations that are with staff, longest wait first.

import { listIn } from "../../client/elements.js";
import { whyHandedOff } from "../cards/messages.js";
import { badge, cells, h, link, table } from "../dom.js";
import { wait } from "../format.js";
import { livePages, poll, steadily } from "../live.js";

export async function desk({ signal, place }) {
  const listing = table(["Customer", "State", "Why", "Agent"], []);
  const empty = h("p.empty", "No conversation is with staff.");
  const pages = livePages("/desk", {}, place, () => lookNow());
  // As text, an item that has not changed is the same item, and so its row stays.
  const showRows = listIn(listing.tBodies[0], (text) => row(JSON.parse(text)));

  async function look() {
    const items = await pages.read();
    const focused = listing.contains(document.activeElement) && document.activeElement.hash;
    steadily(() => {
      showRows(items.map((item) => JSON.stringify(item)));
      [listing.hidden, empty.hidden] = [!items.length, items.length > 0];
    });
    [...listing.querySelectorAll("a")].find(({ hash }) => hash === focused)?.focus({ preventScroll: true });
  }

  await look();
  const lookNow = poll(look, signal);
  const order = "The longest wait comes first, and those that staff have answered come last.";
  return [h("h1", "Desk"), h("p.muted", order), listing, empty, pages.more];
}

function row({ id, user, agent, text, handoff, waiting_since }) {
  return cells(
    [link(`/desk/${id}`, {}, user ?? h("code", id)), h("div.line", text)],
    waiting_since ? h("strong.warn", "waiting ", wait(waiting_since)) : badge("answered"),
    h("div.line", whyHandedOff(handoff)),
    agent,
  );
}

// The desk while no conversation is open. The queue beside it is `desk/queue.js`.

import { get } from "../api.js";
import { readItems } from "../desk/items.js";
import { GROUPS } from "../desk/queue.js";
import { KINDS, work } from "../desk/work.js";
import { address, fill, h } from "../dom.js";
import { may, session } from "../session.js";

const SHORTCUTS = {
  N: "Take the next customer",
  "J K": "Go down or up the queue",
  R: "Answer",
  Esc: "Leave the answer",
};

export function desk({ signal }) {
  const [said, tiles] = [h("p.muted"), h("dl.tiles")];
  function draw() {
    if (!work().counts.size) return;
    const tile = ([title, owner, kinds]) => h("div", h("dd", work().total(kinds, [owner])), h("dt", title));
    fill(tiles, GROUPS.map(tile));
    said.textContent = work().total() ? "Open a conversation from the queue." : "All clear. Nothing waits for you.";
  }
  draw();
  work().addEventListener("change", draw, { signal });
  const shortcut = ([keys, what]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", what),
  ];
  return h(
    "div.overview",
    h("h1", "Desk"),
    said,
    tiles,
    may("staff") && h("dl.shortcuts", Object.entries(SHORTCUTS).map(shortcut)),
  );
}

/** Leads to the first approval, unknown outcome or follow-up that no colleague has. */
export async function inbox({ signal }) {
  const wanted = (kind, owner) => Number(kind !== "waiting" && owner !== "others");
  const items = await readItems(session.me.tenant, await get("/desk/counts"), wanted);
  const first = KINDS.flatMap((kind) => items.filter((item) => item.kind === kind && wanted(kind, item.owner)))[0];
  if (!signal.aborted) location.replace(address(first ? `/desk/${first.conversation}` : "/desk"));
  return h("h1", "Desk");
}

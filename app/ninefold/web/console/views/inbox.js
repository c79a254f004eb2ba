// What waits for a person, longest wait first. A card that has been settled stays, and says how.

import { listIn } from "../../client/elements.js";
import { APPROVAL, EFFECT, FOLLOW_UP } from "../cards/questions.js";
import { Ticket } from "../cards/ticket.js";
import { readWaitingMessages } from "../cards/waiting_messages.js";
import { readWrites, whoseWrites } from "../cards/writes.js";
import { button, h } from "../dom.js";
import { livePages, poll, steadily } from "../live.js";

const WRITES_KEEP_MS = 30_000;

export async function inbox({ signal, place }) {
  const writes = new Map(); // By customer.
  const stale = new Set(); // Settled tickets whose outcome may have changed since.
  const clear = button("Clear settled cards", clearSettled);
  const lookSoon = () => lookNow();
  const sections = [
    section(APPROVAL, "Nothing waits for approval."),
    section(EFFECT, "No write has an unknown outcome."),
    section(FOLLOW_UP, "No customer waits for a write that did not happen."),
  ];

  function writesOf(item) {
    const name = JSON.stringify(whoseWrites(item));
    if (!(writes.get(name)?.until > Date.now())) {
      writes.set(name, { until: Date.now() + WRITES_KEEP_MS, reading: readWrites(whoseWrites(item)) });
    }
    return writes.get(name).reading;
  }

  /** An answer can change the customer's writes, bring up a new question, and settle an earlier card's outcome. */
  function onChange(changed) {
    writes.delete(JSON.stringify(changed.whose));
    for (const each of sections.flatMap(({ tickets }) => [...tickets.values()])) {
      if (each !== changed && each.item.conversation_id === changed.item.conversation_id) stale.add(each);
    }
    clear.disabled = false;
    lookSoon();
  }

  function clearSettled() {
    clear.disabled = true;
    for (const { tickets, draw } of sections) {
      for (const [id, ticket] of tickets) if (!ticket.isOpen && !ticket.isUnderWay) tickets.delete(id);
      steadily(draw);
    }
  }

  function section(kind, emptyText) {
    const [tickets, cards, empty] = [new Map(), h("div"), h("p.empty", emptyText)];
    const pages = livePages(kind.path, { ...kind.query, order: "longest_wait" }, place, lookSoon);
    const showCards = listIn(cards, ({ element }) => element);

    function draw() {
      showCards([...tickets.values()].sort((a, b) => a.item.created_at.localeCompare(b.item.created_at)));
      empty.hidden = tickets.size > 0;
    }

    async function look() {
      const items = await pages.read();
      // A card is drawn whole, or its buttons would move when its writes arrive.
      const earlier = await Promise.all(items.map((item) => kind !== EFFECT && writesOf(item)));
      const hasNews = ({ id, queued_messages }) => queued_messages > (tickets.get(id)?.shownMessages.length ?? 0);
      const waiting = await Promise.all(items.map((item) => (hasNews(item) ? readWaitingMessages(item) : [])));
      if (signal.aborted) return;
      steadily(() => {
        for (const [index, item] of items.entries()) {
          if (!tickets.has(item.id)) tickets.set(item.id, new Ticket(kind, item, { signal, onChange }));
          tickets.get(item.id).update(item);
          if (earlier[index]) tickets.get(item.id).showWrites(earlier[index]);
          tickets.get(item.id).showMessages(waiting[index]);
        }
        draw();
      });
      const listed = new Set(items.map(({ id }) => id));
      for (const [id, ticket] of tickets) {
        if (ticket.isOpen ? !listed.has(id) : stale.has(ticket)) await ticket.check();
        stale.delete(ticket);
      }
    }
    return { tickets, draw, look, element: h("div", cards, empty, pages.more) };
  }

  const look = () => Promise.all(sections.map((each) => each.look()));
  clear.disabled = true;
  await look();
  const lookNow = poll(look, signal);
  return [
    h("div.row", h("h1", "Inbox"), h("span.end", clear)),
    h("h2", "Approvals"),
    sections[0].element,
    h("h2", "Unknown outcomes"),
    sections[1].element,
    h("h2", "Follow-ups"),
    sections[2].element,
  ];
}

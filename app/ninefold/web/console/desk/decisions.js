// A conversation's approvals, unknown outcomes and follow-ups. A card that has been settled stays, and says how.

import { readList } from "../api.js";
import { APPROVAL, EFFECT, FOLLOW_UP } from "../cards/questions.js";
import { Ticket } from "../cards/ticket.js";
import { writtenSince } from "../cards/waiting_messages.js";
import { h } from "../dom.js";
import { steadily } from "../live.js";

export function decisions(id, { signal, onChange }) {
  const [tickets, element] = [new Map(), h("div.decisions")];
  const stale = new Set(); // Settled tickets whose outcome may have changed since.

  /** An answer can bring up a new question, and settle an earlier card's outcome. */
  function changed(ticket) {
    for (const each of tickets.values()) if (each !== ticket) stale.add(each);
    onChange();
  }

  /** An effect has no summary, but its write has. */
  async function effects(kind, locale, { writes }) {
    const { items } = await readList(kind.path, { ...kind.query, conversation_id: id, order: "longest_wait" });
    const summaryOf = (item) => writes.items?.find((each) => each.idempotency_key === item.idempotency_key)?.summary;
    return items.map((item) => [kind, { ...item, locale, summary: summaryOf(item) }]);
  }

  /** A card is drawn whole, or its buttons would move when the rest arrives. */
  async function show({ approvals, receipts, messages, locale }, history) {
    const hasFailures = receipts.some(({ fate }) => ["may_have_run", "no_effect"].includes(fate));
    const kinds = hasFailures ? [EFFECT, FOLLOW_UP] : [];
    const unsettled = await Promise.all(kinds.map((kind) => effects(kind, locale, history)));
    const staffs = approvals.filter(({ approver }) => approver === "staff").map((item) => [APPROVAL, item]);
    const nameOf = ([kind, item]) => `${kind.title} ${item.id}`; // A follow-up has its unknown outcome's id.
    const open = new Map([...staffs, ...unsettled.flat()].map((each) => [nameOf(each), each]));
    steadily(() => {
      for (const [name, [kind, item]] of open) {
        if (!tickets.has(name)) tickets.set(name, new Ticket(kind, item, { signal, onChange: changed }));
        const ticket = tickets.get(name);
        ticket.update(item);
        ticket.showHistory(history);
        ticket.showMessages(writtenSince(item, messages));
        if (!ticket.element.parentNode) element.append(ticket.element);
      }
    });
    for (const [name, ticket] of tickets) {
      if (ticket.isOpen ? !open.has(name) : stale.has(ticket)) await ticket.check();
      stale.delete(ticket);
    }
    return open.size;
  }
  return { element, show };
}

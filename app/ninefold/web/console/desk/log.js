// A conversation's messages at the desk, and how far the person has read them.

import { listIn } from "../../client/elements.js";
import { parsed, searchedFor } from "../cards/articles.js";
import { endingLine, handlerLine, messageCard } from "../cards/messages.js";
import { receiptCard } from "../cards/receipts.js";
import { badge, button, h } from "../dom.js";

const READING_MS = 1500; // Nobody has read a message that came a moment before their click.
const TOLD_ELSEWHERE = ["handed_off", "pending", "cancelled", "denied"]; // Another line explains these outcomes.

export class Log {
  #list = h("div.messages", { role: "log" });
  #pane = h("div.scrolls", { tabIndex: 0, onscroll: () => this.#markRead() }, this.#list);
  #jump = button("New messages ↓", () => this.toEnd());
  #messages = null; // In the service's order.
  #read = new Set();
  #sent = null;
  #cards = new Map();
  #wasAtEnd = true;
  #top = 0;
  #show;
  element = h("div.log", this.#pane, this.#jump);

  constructor(conversationId, customer) {
    this.#jump.hidden = true;
    this.#show = listIn(this.#list, (item) => {
      if (item.kind !== "message") return eventLine(item);
      return this.#cards.set(item.id, messageCard(conversationId, item, { customer })).get(item.id);
    });
    // A photo that loads, or a box that grows, must not push the last message out of view.
    const observer = new ResizeObserver(() => this.#wasAtEnd && this.toEnd());
    for (const each of [this.#list, this.#pane]) observer.observe(each);
  }

  /** The id of the last message that the person can have read. */
  get lastRead() {
    if (!this.#messages) throw new Error("The messages have not been loaded yet.");
    const ids = this.#messages.map(({ id }) => id);
    return this.#sent && !ids.includes(this.#sent) ? this.#sent : ids.findLast((id) => this.#read.has(id));
  }

  get #unread() {
    return this.#messages?.filter(({ id }) => !this.#read.has(id)) ?? [];
  }

  noteSent(id) {
    this.#read.add((this.#sent = id));
    this.toEnd();
  }

  show({ items, timeline }) {
    const messages = [...timeline.items.filter(({ kind }) => kind === "message"), ...timeline.queued];
    if (!this.#messages) this.#read = new Set(messages.map(({ id }) => id));
    this.#messages = messages;
    this.#show(items);
    if (this.#wasAtEnd) this.toEnd();
    else this.#markRead();
  }

  toEnd() {
    this.#pane.scrollTop = this.#pane.scrollHeight;
    this.#markRead();
  }

  #markRead() {
    const { scrollTop, scrollHeight, clientHeight } = this.#pane;
    if (!clientHeight) return; // On a phone, the details may be in its place.
    // Only scrolling up leaves the end. What has merely grown is followed in a moment.
    this.#wasAtEnd = scrollHeight - scrollTop - clientHeight < 24 || (this.#wasAtEnd && scrollTop >= this.#top);
    this.#top = scrollTop;
    const unread = this.#unread;
    if (this.#wasAtEnd && unread.length) {
      setTimeout(() => (unread.forEach(({ id }) => this.#read.add(id)), this.#signal()), READING_MS);
    }
    this.#signal();
  }

  #signal() {
    for (const [id, card] of this.#cards) card.classList.toggle("new", !this.#read.has(id));
    this.#jump.hidden = this.#wasAtEnd || !this.#unread.length;
  }
}

function eventLine(item) {
  switch (item.kind) {
    case "call":
      return callLine(item);
    case "approval": {
      const { summary, tool, approver } = item.approval;
      const open = approver === "staff" ? "needs staff approval" : "the customer is asked to confirm";
      const mark = item.state === "open" ? badge(approver === "staff" ? "asked" : "waiting", open) : badge(item.state);
      return h("p.event", mark, " ", summary ?? h("code", tool));
    }
    case "receipt":
      return receiptCard(item);
    case "ending":
      return item.status === "cancelled" ? h("p.event", "The agent was stopped.") : endingLine(item);
    case "handler":
      return handlerLine(item);
  }
}

/** A write that was cut off and the retry that was blocked have one outcome, and differ only in their results. */
function callLine(call) {
  const { name, summary, outcome, result } = call;
  if (TOLD_ELSEWHERE.includes(outcome)) return null;
  if (outcome === "ok") return h("p.event", searchedFor(call) ?? ["The agent used ", h("code", name)]);
  const told = String(parsed(result)?.message ?? result).slice(0, 200);
  const why = result && h("small.line", { title: result }, " The agent was told: ", told);
  return h("p.event", badge(outcome), " ", summary ?? searchedFor(call) ?? h("code", name), why);
}

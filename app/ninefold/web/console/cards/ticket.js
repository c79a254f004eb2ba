// A question's card through its life: open, answered here or elsewhere, and followed until its outcome is known.
//
// What the card says always comes from reading the question again, and never from the answer to a click. So it
// is the same whether this person decided, somebody else was first, or the answer was lost on the way.

import { get, post } from "../api.js";
import { badge, fill, h } from "../dom.js";
import { HOLD_MS, holdClicks, poll, steadily } from "../live.js";
import { APPROVAL, EFFECT, questionCard } from "./questions.js";
import { havingRead, isUnread, readWaitingMessages, waitingMessages } from "./waiting_messages.js";
import { readHistory, requestsList, whoseWrites, writesList } from "./writes.js";

const FIRST_PAUSE_MS = 200;

export class Ticket {
  isOpen = true;
  isUnderWay = false; // It has been answered, and its run has not come to rest.
  outcome = h("div.outcome", { role: "status", tabIndex: -1 });
  #shownMessages = new Map(); // By the id of each waiting message on the card, the time from which it counts as read.
  #card;
  #click = {};
  #drawn = new Map();
  #reading = Promise.resolve();
  #following;
  #known = new Set(); // The ids of the writes and requests that the card has shown.
  #view;

  /** `kind` is APPROVAL, EFFECT or FOLLOW_UP. `onChange(ticket)` is told whenever the outcome has changed. */
  constructor(kind, item, { signal, onChange }) {
    Object.assign(this, { kind, item, path: `${kind.path}/${item.id}`, whose: whoseWrites(item) });
    this.#view = { signal, onChange };
    this.#card = questionCard(kind, item, (body) => this.#answer(body));
    this.element = this.#card.element;
    this.#isNew("item", item);
  }

  /** Takes a newer copy of the open question. */
  update(item) {
    this.item = item;
    if (this.isOpen && this.#isNew("item", item)) fill(this.#card.note, this.kind.note(item));
  }

  showHistory({ writes, requests }) {
    const others = requests.items?.filter(({ id }) => id !== this.item.id).map(({ id }) => id);
    if (!this.isOpen || this.kind === EFFECT || !this.#isNew("history", [writes, others])) return;
    for (const { id } of [...(writes.items ?? []), ...(requests.items ?? [])]) this.#known.add(id);
    fill(this.#card.history, requestsList(this.item, requests), writesList(this.whose, writes, this.kind === APPROVAL && this.item));
    if (this.element.isConnected) holdClicks(this.#card.actions);
  }

  /** A click right after a message came was not an answer to it. */
  showMessages(messages) {
    if (!this.isOpen || messages.every(({ id }) => this.#shownMessages.has(id))) return;
    const from = this.element.isConnected ? performance.now() + HOLD_MS : 0;
    this.#shownMessages = new Map(messages.map(({ id }) => [id, this.#shownMessages.get(id) ?? from]));
    fill(this.#card.messages, waitingMessages(this.item, messages));
    if (from) holdClicks(this.#card.actions);
  }

  /** Reads the question again. Reads take turns, so that an older one never replaces a newer one. */
  check() {
    const read = () => get(this.path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    return (this.#reading = this.#reading.then(read, read).then((found) => (this.#show(found), found)));
  }

  async #answer(meant) {
    this.#click.meant = meant;
    const read = [...this.#shownMessages].filter(([, from]) => from <= performance.now()).map(([id]) => id);
    const found = await this.check(); // People who share a key can be told apart only by who was first.
    if (!this.isOpen) return;
    if (meant.approve) await this.#stopIfOutOfDate(found, read);
    this.#click.wasSent = true;
    const headers = { Prefer: "respond-async" };
    const path = this.path + (this.kind.action ?? "");
    const refusal = await post(path, havingRead(meant, found.queued_messages), { headers }).then(
      () => {},
      (error) => error,
    );
    const now = await this.check();
    if (!this.isOpen || !refusal) return;
    if (isUnread(refusal)) await this.#stopIfOutOfDate(now, read);
    throw refusal;
  }

  /** An approval must rest on what is true now: what the customer has said, and what colleagues have paid. */
  async #stopIfOutOfDate(found, read) {
    const history = await readHistory(this.whose);
    // These are read after their number, and compared by id. A card may have been drawn from a list that lagged.
    const messages = found.queued_messages ? await readWaitingMessages(found) : [];
    const isAllRead = messages.filter(({ id }) => read.includes(id)).length >= found.queued_messages;
    const hasNew = ({ items }) =>
      items?.some(({ id, tool }) => tool === found.tool && id !== found.id && !this.#known.has(id));
    const news = [
      !isAllRead && "the customer has written",
      hasNew(history.writes) && `this customer has had another ${found.tool}`,
      hasNew(history.requests) && `this customer has asked for another ${found.tool}`,
    ].find(Boolean);
    if (!news) return;
    this.#click = {};
    steadily(() => (this.update(found), this.showHistory(history), this.showMessages(messages)));
    throw new Error(`Not approved: ${news} since this card was drawn. Read that, and then decide.`);
  }

  #show(found) {
    const { kind } = this;
    if ((found && kind.isOpen(found)) || !this.#isNew("found", found)) return;
    this.isUnderWay = Boolean(found) && kind.isUnderWay(found);
    steadily(() => {
      if (this.isOpen) this.#close();
      fill(this.#card.mark, found ? kind.settledMark(found) : badge("erased"));
      fill(this.#card.note, found && kind.settledNote(found));
      const said = found ? kind.outcome(found, this.#click) : h("p", "Its conversation has been erased.");
      const typed = this.#card.actions.elements?.reason?.value;
      const isUnused = typed && typed !== found?.decision?.reason;
      fill(this.outcome, said, isUnused && h("p.muted.text", `Your reason was not recorded: ${typed}`));
    });
    this.#follow();
    this.#view.onChange(this);
  }

  #close() {
    const { actions } = this.#card;
    const hadFocus = actions.contains(document.activeElement);
    this.isOpen = false;
    this.outcome.style.minHeight = `${actions.offsetHeight}px`;
    this.#card.messages.querySelector(":scope > .warn")?.remove();
    this.#card.history.querySelector(".requests")?.remove();
    actions.replaceWith(this.outcome);
    if (hadFocus) this.outcome.focus({ preventScroll: true });
  }

  #follow() {
    this.#following?.abort();
    if (!this.isUnderWay) return;
    this.#following = new AbortController();
    poll(() => this.check(), AbortSignal.any([this.#view.signal, this.#following.signal]), FIRST_PAUSE_MS);
  }

  #isNew(part, value) {
    const [before, now] = [this.#drawn.get(part), JSON.stringify(value)];
    this.#drawn.set(part, now);
    return now !== before;
  }
}

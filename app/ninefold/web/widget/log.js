// The conversation on the screen: its items, the answer that is being written, and what can be done about the last run.

import { h, listIn } from "../client/elements.js";
import { withOneCardEach } from "./approvals.js";
import { button, icon, setText } from "./controls.js";
import { askedIn, bubble, drawItem, failureWord, notice } from "./items.js";
import { asIfWhole } from "./markdown.js";

const isNews = ({ kind, author }) => kind !== "call" && author !== "user";

export class Log {
  isAtEnd = true;
  #view;
  #parts;
  #lists;
  #draft = "";
  #timeline;
  #lastSeen; // The last item that was news when the end was in view.
  #top = 0;
  #feedback; // What the user had said of this conversation's runs before it was opened.

  constructor(view) {
    const { words } = (this.#view = view);
    const parts = (this.#parts = {
      disclosure: h("p.disclosure", { part: "disclosure", dir: "auto" }),
      greeting: h("p.greeting", { part: "greeting" }, words.greeting),
      log: h("div.list", { role: "log", ariaLabel: words.conversation }),
      actions: h("div.list", { ariaLive: "polite" }),
      draft: h("div.list", { ariaHidden: "true" }), // A screen reader gets the whole message, and not each word.
      waiting: h("div.list", { ariaLive: "polite" }),
    });
    const onscroll = () => this.#onScroll();
    const group = { tabIndex: 0, role: "group", ariaLabel: words.conversation, onscroll };
    this.scroller = h("div.scroller", group, Object.values(parts));
    parts.jump = button([icon("down"), words.newMessages], () => (this.goToEnd(), view.focus()), ".primary.jump");
    this.element = h("div.pane", this.scroller, parts.jump);
    // A photo arrives after its message, and the form grows with its text.
    const resizing = new ResizeObserver(() => this.#keepAtEnd());
    for (const each of [parts.log, this.scroller]) resizing.observe(each);
    this.#lists = {
      log: listIn(parts.log, (item) => drawItem(item, view)),
      waiting: listIn(parts.waiting, (item) => drawItem(item, view)),
      actions: listIn(parts.actions, (run) => this.#actionsFor(run)),
    };
  }

  goToEnd() {
    this.isAtEnd = true;
    this.#view.update();
  }

  /** An element that was out of the document has forgotten how far it was scrolled. */
  restoreScrolling() {
    this.scroller.scrollTop = this.#top;
  }

  update() {
    const [{ chat, words, offers, disclosure }, parts] = [this.#view, this.#parts];
    const { timeline } = chat;
    // Our own wording serves only if a message must be shown before the agent's is known.
    setText(parts.disclosure, offers.disclosure ?? timeline.run?.disclosure ?? (chat.items.length ? disclosure : ""));
    parts.disclosure.classList.toggle("pinned", timeline.handler === "agent"); // It is not true of staff.
    if (this.#timeline !== timeline) [this.#timeline, this.#feedback, this.isAtEnd] = [timeline, null, true];
    // It goes live only after the history has been drawn, which must not be read out.
    if (!chat.isLoaded && !chat.outbox.items.length && !timeline.lastId) parts.log.ariaLive = "off";
    else if (chat.isLoaded && parts.log.ariaLive === "off") setTimeout(() => (parts.log.ariaLive = "polite"), 100);
    const shown = withOneCardEach(timeline.inOrderOfSending);
    this.#lists.log(shown);
    this.#lists.waiting(chat.outbox.items);
    this.#showProgress(chat);
    const isAtRest = timeline.run && !timeline.isRunning && timeline.handler === "agent" && !chat.waiting.length;
    const isLastWord = timeline.items.findLast(({ isLate }) => !isLate)?.run_id === timeline.run?.run_id;
    this.#lists.actions(chat.isLoaded && isAtRest && isLastWord ? [timeline.run] : []);
    if (this.#draft !== timeline.draft) {
      const text = asIfWhole((this.#draft = timeline.draft));
      parts.draft.replaceChildren(...(text.trim() ? [bubble("agent", text, words)] : []));
    }
    parts.greeting.hidden = !chat.isLoaded || chat.items.length > 0;
    const last = shown.findLast(isNews);
    if (this.isAtEnd) this.#lastSeen = last;
    parts.jump.hidden = this.#lastSeen === last;
    this.#keepAtEnd();
  }

  /** It is too late to cancel once all has gone. */
  #showProgress({ outbox, uploaded }) {
    const upload = outbox.next?.files && this.#parts.waiting.querySelector(".upload");
    if (upload) [upload.firstChild.value, upload.lastChild.hidden] = [uploaded, uploaded === 1];
  }

  /** Only scrolling up leaves the end. The event of the widget's own scrolling may come after the list has grown. */
  #onScroll() {
    const [{ scrollHeight, scrollTop, clientHeight }, wasAtEnd] = [this.scroller, this.isAtEnd];
    this.isAtEnd = scrollHeight - scrollTop - clientHeight < 40 || (wasAtEnd && scrollTop >= this.#top);
    this.#top = scrollTop;
    if (this.isAtEnd && !wasAtEnd) this.#view.update();
  }

  #keepAtEnd() {
    if (!this.isAtEnd || !this.scroller.isConnected) return;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#top = this.scroller.scrollTop;
  }

  #actionsFor(run) {
    const { chat, words, attempt, edit, focus } = this.#view;
    if (run.status === "completed") return this.#feedbackOn(run);
    const offer = (...buttons) => h("div.actions.centred", buttons);
    const again = offer(button(words.tryAgain, () => attempt(() => chat.resume())));
    if (run.run_id === chat.timeline.withdrawnRunId) return null;
    if (run.status === "cancelled") return h("div.list", notice(words.stopped), again);
    if (run.status !== "failed") return null;
    const word = failureWord(run, chat.timeline);
    if (!word || word === "failed") return again;
    // The same message would fail again.
    const text = askedIn(run, chat.timeline).map(({ content }) => content).join("\n").trim();
    const withoutFiles = word === "fileRefused" && button(words.sendWithoutFiles, () => (chat.send(text), focus()));
    return text && offer(withoutFiles, button(words.edit, () => edit(text)));
  }

  #feedbackOn({ run_id }) {
    const { chat, words, attempt } = this.#view;
    let hasChosen = false;
    const show = (good) => choices.forEach((each, index) => (each.ariaPressed = String(good === (index === 0))));
    const give = (good) => () =>
      attempt(() => chat.giveFeedback(run_id, good).then(() => ((hasChosen = true), show(good))), { keepsFocus: true });
    const choices = [button(words.good, give(true), ".quiet"), button(words.bad, give(false), ".quiet")];
    show();
    this.#feedback ??= chat.connection.get(`/conversations/${chat.id}`).then(({ feedback }) => feedback, () => []);
    this.#feedback.then((all) => hasChosen || show(all.find((each) => each.run_id === run_id)?.good));
    return h("div.actions.feedback", { part: "feedback", role: "group", ariaLabel: words.feedback }, choices);
  }
}

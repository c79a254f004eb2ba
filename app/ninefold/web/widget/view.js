// The widget's parts, and keeping them in step with the chat.

import { h, listIn } from "../client/elements.js";
import { bubble, button, drawItem } from "./items.js";
import { isSignedOut } from "./visitor.js";

export class View {
  #parts = {};
  #lists;
  #draft = "";
  #staysAtEnd = true;
  #covered = null; // While the chat is covered: where its focus and its scrolling were.

  /**
   * `field` is the textarea. It outlives a view, so that what was typed is kept. `hasDropped` says that it was not,
   * because the user has changed.
   */
  constructor({ chat, choice, picker, visitor, hasDropped }, words, field) {
    Object.assign(this, { chat, choice, picker, visitor, hasDropped, words, field });
    const { title, conversation, message, placeholder } = words;
    const parts = Object.assign(this.#parts, {
      greeting: h("p.notice", { part: "greeting" }, words.greeting),
      log: h("div.list", { role: "log", ariaLabel: conversation }),
      actions: h("div.list"),
      draft: h("div.list", { ariaHidden: "true" }), // A screen reader gets the whole message, and not each word.
      waiting: h("div.list", { ariaLive: "polite" }),
      status: h("p.status", { role: "status", part: "status" }),
      restart: button(words.newConversation, () => (choice.startNew(chat), this.focus()), ".quiet"),
      back: button(words.otherConversation, () => (choice.goBack(chat), this.focus()), ".quiet"),
    });
    const onscroll = ({ target }) => {
      this.#staysAtEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 60;
    };
    parts.scroller = h("div.scroller", { tabIndex: 0, role: "group", ariaLabel: conversation, onscroll });
    parts.scroller.append(parts.greeting, parts.log, parts.actions, parts.draft, parts.waiting);
    new ResizeObserver(() => this.#keepAtEnd()).observe(parts.log); // A photo arrives after its message.
    Object.assign(field, { ariaLabel: message, placeholder, onkeydown: (event) => this.#onKey(event) });
    field.onpaste = ({ clipboardData }) => clipboardData.getData("text") || picker.add([...clipboardData.files]);
    const [chosen, attach] = picker.draw(words);
    const onsubmit = (event) => (event.preventDefault(), this.#send());
    const header = (...buttons) => h("header", { part: "header" }, h("h2", title), buttons);
    parts.cover = [header(), h("div.scroller"), parts.status];
    parts.chat = [
      header(parts.back, parts.restart),
      parts.scroller,
      parts.status,
      chosen,
      h("form", { part: "composer", onsubmit }, attach, field, h("button.primary", { part: "button send" }, words.send)),
    ];
    this.element = h("section.frame", { part: "frame", ariaLabel: title }, parts.chat);
    this.#lists = {
      log: listIn(parts.log, (item) => drawItem(item, this)),
      waiting: listIn(parts.waiting, (item) => drawItem(item, this)),
      actions: listIn(parts.actions, (run) => this.#actionsFor(run)),
    };
  }

  get hasFocus() {
    return Boolean(this.#covered?.focused ?? this.element.getRootNode().activeElement);
  }

  focus = () => {
    if (this.#covered) this.#covered.focused = this.field;
    else this.field.focus({ preventScroll: true });
  };

  edit = (text, files = []) => {
    this.picker.replace([...files, ...this.picker.files]);
    this.field.value = [text, this.field.value].filter(Boolean).join("\n");
    this.focus();
  };

  update() {
    const [{ chat, words }, parts, { timeline }] = [this, this.#parts, this.chat];
    this.#cover(this.visitor.isInDoubt);
    this.#lists.log(timeline.inOrderOfSending);
    // It goes live only after the history has been drawn, which must not be read out.
    if (!chat.isLoaded && !chat.outbox.items.length && !timeline.lastId) parts.log.ariaLive = "off";
    else if (chat.isLoaded && parts.log.ariaLive === "off") setTimeout(() => (parts.log.ariaLive = "polite"), 100);
    this.#lists.waiting(chat.outbox.items);
    const isAtRest = timeline.run && !timeline.isRunning && timeline.handler === "agent" && !chat.waiting.length;
    const isLastWord = timeline.items.at(-1)?.run_id === timeline.run?.run_id;
    this.#lists.actions(isAtRest && isLastWord ? [timeline.run] : []);
    if (this.#draft !== timeline.draft) {
      this.#draft = timeline.draft;
      parts.draft.replaceChildren(...(this.#draft.trim() ? [bubble("agent", this.#draft, words)] : []));
    }
    parts.greeting.hidden = !chat.isLoaded || chat.items.length > 0;
    // A message that is on its way belongs to the conversation that it was typed in.
    parts.restart.disabled = parts.back.disabled = Boolean(chat.outbox.next);
    [parts.restart.hidden, parts.back.hidden] = [!chat.id, !this.choice.previous];
    const status = this.#status();
    if (parts.status.textContent !== status) parts.status.textContent = status;
    this.#keepAtEnd();
  }

  /** A covered chat is out of the document, so that neither a style nor a screen reader can reach it. */
  #cover(isCovered) {
    if (isCovered === Boolean(this.#covered)) return;
    const [{ scroller, cover, chat }, before] = [this.#parts, this.#covered];
    this.#covered = isCovered ? { focused: this.element.getRootNode().activeElement, top: scroller.scrollTop } : null;
    this.element.replaceChildren(...(isCovered ? cover : chat));
    if (isCovered) return;
    scroller.scrollTop = before.top;
    if (document.activeElement === document.body) before.focused?.focus({ preventScroll: true });
  }

  #keepAtEnd() {
    if (this.#staysAtEnd) this.#parts.scroller.scrollTop = this.#parts.scroller.scrollHeight;
  }

  #status() {
    const [{ chat, visitor, words }, { timeline }] = [this, this.chat];
    const trouble = visitor.isInDoubt || !visitor.owner ? visitor.trouble : chat.trouble;
    if (trouble) return isSignedOut(trouble) ? words.signedOut : words.offline;
    if (visitor.isInDoubt || (!chat.isLoaded && !chat.items.length)) return words.connecting;
    if (this.hasDropped) return words.signInChanged;
    if (timeline.queued.length && timeline.openApproval?.approval.approver === "user") return words.chooseFirst;
    return timeline.isRunning ? words.working : "";
  }

  #actionsFor({ run_id, status }) {
    const { chat, words } = this;
    if (status === "failed") {
      const resume = () => (this.focus(), chat.resume().catch(() => {})); // If it fails, the button is still there.
      return h("div.actions.centred", button(words.tryAgain, resume));
    }
    const give = (good) => async () => {
      const isStored = await chat.giveFeedback(run_id, good).then(Boolean, () => false);
      if (isStored) choices.forEach((each, index) => (each.ariaPressed = String(good === (index === 0))));
    };
    const choices = [button(words.good, give(true), ".quiet"), button(words.bad, give(false), ".quiet")];
    for (const each of choices) each.ariaPressed = "false";
    const group = { part: "feedback", role: "group", ariaLabel: words.feedback };
    return status === "completed" && h("div.actions.feedback", group, choices);
  }

  #onKey(event) {
    // Enter also confirms a character in an input method, where Safari tells only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    this.#send();
  }

  async #send() {
    if (this.visitor.owner === null) return this.visitor.check();
    this.hasDropped = false;
    const text = this.field.value.trim();
    this.field.value = "";
    await this.picker.reading;
    const files = this.picker.files.length ? this.picker.files : undefined;
    if (text || files) this.chat.send(text.toWellFormed?.() ?? text, files);
    this.picker.replace([]);
    this.#staysAtEnd = true;
    this.focus();
  }
}

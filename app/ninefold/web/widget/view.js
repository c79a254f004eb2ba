// The widget's parts, and keeping them in step with the chat.

import { h } from "../client/elements.js";
import { Composer } from "./composer.js";
import { button, icon, setText } from "./controls.js";
import { refusalWord } from "./items.js";
import { Log } from "./log.js";
import { Menu } from "./menu.js";
import { isSignedOut } from "./visitor.js";

export class View {
  #parts;
  #screen; // Which of them are in the frame: cover, menu or chat.
  #focused = null; // While the chat is covered: where its focus was.
  #stopping = null; // The run that the user has asked to stop.
  #problem = null; // The word for why the last button did nothing.

  /**
   * `given` has the `chat`, `conversations`, `picker` and `visitor`, what the agent `offers`, and `keepDraft()`.
   * `field` is the textarea. It outlives a view, so that what was typed is kept. `given.hasDropped` says that it was
   * not, because the user has changed.
   */
  constructor(given, language, field) {
    const { chat, picker, words, lang } = Object.assign(this, given, language, { field });
    const askForPerson = () => this.attempt(() => chat.askForStaff(words.wantsPerson));
    const parts = (this.#parts = {
      log: new Log(this),
      menu: new Menu(this),
      composer: new Composer(this),
      header: h("header", { part: "header" }),
      title: h("h2", words.title),
      status: h("p.status", { role: "status", part: "status" }),
      stop: button([icon("stop"), words.stop], () => this.#stop(), ".quiet"),
      person: button([icon("person"), words.askForPerson], askForPerson, ".quiet"),
      bar: h("div.bar"),
    });
    const ondragover = (event) => void (event.dataTransfer.types.includes("Files") && event.preventDefault());
    const ondrop = (event) => (ondragover(event), picker.add([...event.dataTransfer.files]));
    this.element = h("section.frame", { part: "frame", lang, ariaLabel: words.title, ondragover, ondrop });
  }

  get hasFocus() {
    return Boolean(this.#focused ?? this.element.getRootNode().activeElement);
  }

  focus = () => {
    if (this.#screen === "cover") this.#focused = this.field;
    else this.field.focus({ preventScroll: true });
  };

  edit = (text, files) => this.#parts.composer.edit(text, files);

  /** Makes a button's request, and says so if it fails. The button may go, so the focus leaves it. */
  attempt = async (request, { keepsFocus = false } = {}) => {
    if (!keepsFocus) this.focus();
    this.#problem = null;
    await request().catch(({ problem, status }) => {
      [this.#problem, this.#stopping] = [refusalWord({ code: problem?.code, status }) ?? "notReached", null];
    });
    this.update();
  };

  timeOf = (timestamp) => {
    const style = { dateStyle: "medium", timeStyle: "short" };
    try {
      return new Date(timestamp).toLocaleString(this.locale, style);
    } catch {
      return new Date(timestamp).toLocaleString(undefined, style); // The page's `lang` is not well formed.
    }
  };

  /** Says whether the key has been used up. */
  onKey(event) {
    const { menu, composer } = this.#parts;
    if (this.element.getRootNode().activeElement === this.field) composer.onKey(event);
    if (event.key !== "Escape" || this.#screen !== "menu") return false;
    menu.setOpen(false);
    return true;
  }

  onSent() {
    [this.hasDropped, this.#problem] = [false, null];
    this.#parts.log.goToEnd();
    this.focus();
  }

  update() {
    const [{ chat, visitor }, { log, menu, status, stop, person }, { timeline }] = [this, this.#parts, this.chat];
    this.#show(visitor.isInDoubt ? "cover" : menu.isOpen ? "menu" : "chat");
    log.update();
    if (this.#screen === "chat" && chat.isLoaded && log.isAtEnd) this.conversations.noteSeen(timeline);
    menu.update();
    const isWithAgent = chat.isLoaded && timeline.handler === "agent";
    stop.hidden = !isWithAgent || !timeline.isRunning || this.#isStopping;
    person.hidden = !isWithAgent || !this.offers.person || (!chat.id && chat.waiting.length > 0);
    const word = this.#status();
    setText(status, word ? this.words[word] : "");
    status.className = `status ${word === this.#problem ? "bad" : (word ?? "")}`;
  }

  /** A covered chat is out of the document, so that neither a style nor a screen reader can reach it. */
  #show(screen) {
    const [{ header, title, menu, log, bar, status, stop, person, composer }, before] = [this.#parts, this.#screen];
    if (screen === before) return;
    if (screen === "cover") this.#focused = this.element.getRootNode().activeElement;
    this.#screen = screen;
    header.replaceChildren(...(screen === "cover" ? [title] : [menu.toggle, title, menu.restart]));
    bar.replaceChildren(status, ...(screen === "chat" ? [h("div", stop, person)] : []));
    const middle = { cover: [h("div.scroller")], menu: [menu.element], chat: [menu.banner, log.element] }[screen];
    this.element.replaceChildren(header, ...middle, bar, ...(screen === "chat" ? composer.elements : []));
    log.restoreScrolling();
    if (before !== "cover") return;
    if (document.activeElement === document.body) this.#focused?.focus({ preventScroll: true });
    this.#focused = null;
  }

  get #isStopping() {
    const { run, isRunning, openApproval } = this.chat.timeline;
    return Boolean(isRunning || openApproval) && this.#stopping === (run?.run_id ?? this.chat.id);
  }

  #stop() {
    this.#stopping = this.chat.timeline.run?.run_id ?? this.chat.id;
    this.attempt(() => this.chat.stop());
    this.update();
  }

  #status() {
    const [{ chat, visitor }, { timeline }] = [this, this.chat];
    const trouble = visitor.isInDoubt || !visitor.owner ? visitor.trouble : chat.trouble;
    if (trouble) return isSignedOut(trouble) ? "signedOut" : "offline";
    if (visitor.isInDoubt || (!chat.isLoaded && !chat.items.length)) return "connecting";
    if (this.#screen === "menu") return this.conversations.hasFailed ? "offline" : undefined;
    if (this.hasDropped) return "signInChanged";
    if (this.#problem) return this.#problem;
    if (this.#isStopping) return "stopping";
    if (timeline.queued.length && timeline.openApproval?.approval.approver === "user") return "chooseFirst";
    return timeline.isRunning ? "working" : undefined;
  }
}

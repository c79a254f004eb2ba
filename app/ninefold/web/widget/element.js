// <ninefold-chat url="…" token-url="/token" agent="…">.

import { Chat } from "../client/chat.js";
import { Connection } from "../client/connection.js";
import { h } from "../client/elements.js";
import { keepInTab, keptInTab } from "../client/storage.js";
import { Conversations } from "./conversations.js";
import { Picker } from "./picker.js";
import { tellOtherWindows, watchPresence } from "./presence.js";
import STYLE from "./style.css";
import { View } from "./view.js";
import { Visitor } from "./visitor.js";
import { languageFor } from "./words.js";

const SERVED_FROM = document.currentScript?.src.replace(/\/[^/]*$/, "") ?? "";

const LAST_LOCALE = "ninefold-chat locale";

const newField = () => h("textarea", { part: "input", rows: 1, dir: "auto", enterKeyHint: "send" });

class NinefoldChat extends HTMLElement {
  static observedAttributes = ["url", "token-url", "agent", "on-busy", "words"];
  #field = newField();
  #visitor = new Visitor({
    url: () => this.getAttribute("token-url") ?? "/token",
    onOtherUser: () => this.#forgetUser(),
    onChange: () => this.#view && this.#update(),
  });
  #watching;
  #closing;
  #words;
  #parts;
  #view;
  #drawnIn; // The view's locale.
  #told = keptInTab(LAST_LOCALE); // The locale that the service last named.

  constructor() {
    super();
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
    if (Object.hasOwn(this, "words")) {
      this.#words = this.words; // It was set before this script had loaded.
      delete this.words;
    }
  }

  get words() {
    return this.#language.words;
  }

  set words(words) {
    this.#words = typeof words === "string" ? JSON.parse(words) : words;
    if (this.#view) this.#redraw();
  }

  /** Until a token or the service has named one, the page's language is the best guess. */
  get #locale() {
    return this.#visitor.locale ?? this.#told ?? (this.closest("[lang]")?.lang || "en");
  }

  get #language() {
    let own;
    try {
      own = JSON.parse(this.getAttribute("words") ?? "{}");
    } catch (error) {
      console.error(`ninefold-chat: the attribute "words" is not JSON. ${error.message}`);
    }
    return languageFor(this.#locale, { ...own, ...this.#words }, this.closest("[lang]")?.lang || navigator.language);
  }

  /** For the page to call when somebody has signed in or out. The chat is covered until `token-url` has answered. */
  refreshUser() {
    tellOtherWindows();
    if (this.isConnected) this.#visitor.refresh();
  }

  connectedCallback() {
    tellOtherWindows();
    const { signal } = (this.#watching = new AbortController());
    watchPresence(this, this.#visitor, signal);
    // The window hears a key first. The element itself is for a page that hides it in a closed shadow root.
    for (const target of [window, this]) {
      for (const name of ["keydown", "keypress", "keyup"]) {
        target.addEventListener(name, (event) => this.#onKey(event), { capture: true, signal });
      }
    }
    this.#restart();
  }

  disconnectedCallback() {
    this.#watching.abort();
    this.#closing.abort();
    this.#visitor.doubt();
  }

  attributeChangedCallback(name, before, after) {
    if (!this.#view || before === after) return;
    if (name === "words") this.#redraw();
    else if (this.isConnected) {
      this.#visitor.refresh();
      this.#restart();
    }
  }

  /** To a page's shortcuts this element does not look like a field, so they get only the keys that a dialog needs. */
  #onKey(event) {
    if (!event.composedPath().includes(this)) return;
    const isUsed = event.type === "keydown" && this.#view.onKey(event);
    if (isUsed || !/^(Escape|Tab|F\d+)$/.test(event.key)) event.stopImmediatePropagation();
  }

  /** Nobody can tell who typed what is still unsent, so it is sent for neither user. */
  #forgetUser() {
    const { chat, picker, hasFocus, hasDropped } = this.#view;
    const isUnsent = ({ state }) => state !== "stored";
    const hasTyped = Boolean(this.#field.value || picker.files.length || chat.outbox.items.some(isUnsent));
    chat.outbox.remove(() => true);
    this.#field = newField(); // The old one's undo history has the text too.
    if (!this.isConnected) return;
    this.#restart({ hasDropped: hasTyped || hasDropped });
    if (hasFocus) this.#view.focus();
  }

  #restart({ hasDropped = false } = {}) {
    this.#closing?.abort();
    const { signal } = (this.#closing = new AbortController());
    const [url, agent] = [this.getAttribute("url") ?? SERVED_FROM, this.getAttribute("agent") || undefined];
    const visitor = this.#visitor;
    let owner, reported, hasAsked, askedIn;
    const connection = new Connection(url, async (refused) => {
      signal.throwIfAborted();
      const token = await visitor.token(refused);
      signal.throwIfAborted(); // The token may be the next user's.
      if (!owner) {
        owner = visitor.owner;
        this.#field.value ||= keptInTab(`${name()} draft`) ?? "";
        keepDraft();
      }
      return token;
    });
    const name = () => `ninefold-chat ${url} ${agent} ${owner}`;
    const onChange = () => signal.aborted || this.#update();
    const conversations = new Conversations(connection, { agent, name, onChange, signal });
    const picker = new Picker();
    const offers = { person: false, disclosure: null };
    const keepDraft = () => owner && !signal.aborted && keepInTab(`${name()} draft`, this.#field.value || null);
    // Each token may have another locale. After a failure, a later change asks again.
    const askForLanguage = async () => {
      if (!visitor.owner || visitor.isInDoubt || askedIn === visitor.locale) return;
      const asked = (askedIn = visitor.locale);
      const given = await connection.get("/language", { agent }).catch(() => (askedIn = undefined));
      if (!given || signal.aborted || asked !== visitor.locale) return;
      [this.#told, offers.disclosure] = [given.locale, given.disclosure];
      keepInTab(LAST_LOCALE, given.locale);
      onChange();
    };
    // After a failure, the next change asks again.
    const askForOffers = () =>
      Promise.all([
        connection.get("/attachment-limits", { agent }).then((limits) => picker.setLimits(limits)),
        connection.get("/handoff-options", { agent }).then((given) => (offers.person = given.may_ask_for_staff)),
      ]).then(onChange, ({ status }) => (hasAsked = status === 404));
    const chat = new Chat(connection, {
      find: () => conversations.find(),
      confirmUser: () => visitor.confirm(),
      keepId: (id) => conversations.keep(id),
      opening: () => ({ agent }),
      storageName: () => `${name()} unsent`,
      onBusy: this.getAttribute("on-busy") || undefined,
      onChange: () => {
        // The customer is told in plain words. The cause is for whoever set the page up.
        const cause = (chat.trouble ?? chat.outbox.items.findLast((each) => each.error)?.error)?.message;
        if (cause && cause !== reported) console.warn(`ninefold-chat: ${cause}`);
        reported = cause;
        if (chat.isLoaded && !hasAsked) hasAsked = askForOffers();
        this.#view.update();
      },
      signal,
    });
    this.#draw({ chat, conversations, picker, visitor, offers, keepDraft, askForLanguage, hasDropped });
  }

  #draw(parts) {
    [this.#parts, this.#drawnIn] = [parts, this.#locale];
    this.#view = new View(parts, this.#language, this.#field);
    this.shadowRoot.replaceChildren(this.#view.element);
    this.#view.update();
  }

  #redraw() {
    const { hasDropped, hasFocus } = this.#view;
    this.#draw({ ...this.#parts, hasDropped });
    if (hasFocus) this.#view.focus();
  }

  #update() {
    this.#parts.askForLanguage();
    if (this.#drawnIn === this.#locale) this.#view.update();
    else this.#redraw();
  }
}

if (!customElements.get("ninefold-chat")) customElements.define("ninefold-chat", NinefoldChat);

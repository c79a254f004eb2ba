// <ninefold-chat url="…" token-url="/token" agent="…">.

import { Chat } from "../client/chat.js";
import { Connection } from "../client/connection.js";
import { h } from "../client/elements.js";
import { Choice } from "./choice.js";
import { Picker } from "./picker.js";
import STYLE from "./style.css";
import { ownerOf, tokensFrom } from "./tokens.js";
import { View } from "./view.js";
import { WORDS } from "./words.js";

const SERVED_FROM = document.currentScript?.src.replace(/\/[^/]*$/, "") ?? "";

class NinefoldChat extends HTMLElement {
  static observedAttributes = ["url", "token-url", "agent", "on-busy", "words"];
  #field = h("textarea", { part: "input", rows: 1, dir: "auto", enterKeyHint: "send" });
  #closing;
  #words;
  #view;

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
    try {
      return { ...WORDS, ...JSON.parse(this.getAttribute("words") ?? "{}"), ...this.#words };
    } catch (error) {
      console.error(`ninefold-chat: the attribute "words" is not JSON. ${error.message}`);
      return { ...WORDS, ...this.#words };
    }
  }

  set words(words) {
    this.#words = typeof words === "string" ? JSON.parse(words) : words;
    if (this.#view) this.#draw(this.#view);
  }

  connectedCallback() {
    this.#restart();
  }

  disconnectedCallback() {
    this.#closing?.abort();
  }

  attributeChangedCallback(name, before, after) {
    if (!this.#view || before === after) return;
    if (name === "words") this.#draw(this.#view);
    else if (this.isConnected) this.#restart();
  }

  #restart() {
    this.#closing?.abort();
    const { signal } = (this.#closing = new AbortController());
    const [url, agent] = [this.getAttribute("url") ?? SERVED_FROM, this.getAttribute("agent") || undefined];
    const tokens = tokensFrom(this.getAttribute("token-url") ?? "/token", () => {
      this.#field.value = "";
      if (!signal.aborted) this.#restart();
    });
    let owner, reported;
    const connection = new Connection(url, async (refused) => {
      const token = await tokens(refused);
      owner = ownerOf(token);
      return token;
    });
    const name = () => `ninefold-chat ${url} ${agent} ${owner}`;
    const choice = new Choice(connection, agent, name);
    const picker = new Picker(connection, agent);
    const chat = new Chat(connection, {
      find: () => choice.find(),
      keepId: (id) => choice.keep(id),
      opening: () => ({ agent }),
      storageName: () => `${name()} unsent`,
      onBusy: this.getAttribute("on-busy") || undefined,
      onChange: () => {
        // The customer is told in plain words. The cause is for whoever set the page up.
        const cause = (chat.trouble ?? chat.outbox.items.findLast((each) => each.error)?.error)?.message;
        if (cause && cause !== reported) console.warn(`ninefold-chat: ${cause}`);
        reported = cause;
        if (chat.isLoaded) picker.askForLimits();
        this.#view.update();
      },
      signal,
    });
    this.#draw({ chat, choice, picker });
  }

  #draw(parts) {
    this.#view = new View(parts, this.words, this.#field);
    this.shadowRoot.replaceChildren(this.#view.element);
    this.#view.update();
  }
}

if (!customElements.get("ninefold-chat")) customElements.define("ninefold-chat", NinefoldChat);

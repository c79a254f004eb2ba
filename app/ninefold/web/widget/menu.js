// The list of the user's conversations, and the controls that lead from one to another.

import { h } from "../client/elements.js";
import { button, iconButton, setText } from "./controls.js";
import { isUnsettled } from "./conversations.js";

export class Menu {
  isOpen = false;
  #view;
  #drawn;
  #count = h("span.badge");
  #rows = h("ul");

  constructor(view) {
    const { words, conversations } = (this.#view = view);
    this.toggle = iconButton("list", words.conversations, () => this.setOpen(!this.isOpen));
    this.toggle.append(this.#count);
    this.restart = button(words.newConversation, () => this.#switchTo(null), ".quiet");
    this.banner = button("", () => this.#switchTo(this.#pressing.id), ".banner");
    this.more = button(words.showMore, () => conversations.showMore(), ".quiet");
    this.element = h("nav.scroller", { part: "conversations", ariaLabel: words.conversations }, this.#rows, this.more);
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    if (isOpen) this.#view.conversations.refresh();
    this.#view.update();
    this.toggle.focus();
  }

  update() {
    const { chat, conversations, words } = this.#view;
    const { rows, others, hasMore } = conversations;
    const news = others.filter((row) => conversations.hasNews(row)).length;
    setText(this.#count, news ? String(news) : "");
    Object.assign(this.toggle, {
      hidden: !this.isOpen && !chat.id && !rows.length,
      ariaExpanded: String(this.isOpen),
      ariaDescription: news ? words.news : null,
    });
    const pressing = this.#pressing;
    this.banner.hidden = this.isOpen || !pressing;
    this.banner.classList.toggle("news", news > 0);
    setText(this.banner, pressing ? [words.otherConversation, this.#labelsOf(pressing)[0]].filter(Boolean).join(" · ") : "");
    [this.restart.hidden, this.more.hidden] = [!chat.id && !this.isOpen, !hasMore];
    if (this.isOpen) this.#drawRows();
    else this.#rows.replaceChildren((this.#drawn = ""));
    // A message that is on its way belongs to the conversation that it was typed in.
    for (const each of [this.restart, this.banner, ...this.#rows.querySelectorAll("button")]) {
      each.disabled = Boolean(chat.outbox.next);
    }
  }

  /** The other conversation that the user is most likely to want. */
  get #pressing() {
    const { conversations } = this.#view;
    return conversations.others.find((row) => conversations.hasNews(row)) ?? conversations.others.find(isUnsettled);
  }

  #labelsOf(row) {
    const { conversations, words } = this.#view;
    const state = row.handler === "staff" ? words.isWithStaff : row.status === "awaiting_approval" && words.isWaiting;
    return [conversations.hasNews(row) && words.news, state].filter(Boolean);
  }

  #drawRows() {
    const { chat, conversations, words, timeOf } = this.#view;
    const wanted = JSON.stringify(conversations.rows.map((row) => [row.id, row.updated_at, this.#labelsOf(row)]));
    if (wanted === this.#drawn) return;
    this.#drawn = wanted;
    const focused = this.#rows.querySelector(":focus")?.value;
    const draw = (row) => {
      const lines = [
        h("span.line", { dir: "auto" }, row.preview.text || words.untitled),
        h("span.state", [...this.#labelsOf(row), timeOf(row.updated_at)].join(" · ")),
      ];
      const element = button(lines, () => this.#switchTo(row.id), conversations.hasNews(row) ? ".news" : "");
      return Object.assign(element, { value: row.id, ariaCurrent: String(row.id === chat.id) });
    };
    const buttons = conversations.rows.map(draw);
    this.#rows.replaceChildren(...buttons.map((each) => h("li", each)));
    buttons.find(({ value }) => value === focused)?.focus();
  }

  #switchTo(id) {
    const { chat, focus } = this.#view;
    this.isOpen = false;
    if (id !== chat.id) chat.switchTo(id);
    this.#view.update();
    focus();
  }
}

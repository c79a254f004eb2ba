// The form in which the user writes, with the files that they have chosen.

import { h } from "../client/elements.js";

export class Composer {
  #view;

  constructor(view) {
    const { field, picker, words, keepDraft } = (this.#view = view);
    Object.assign(field, { ariaLabel: words.message, placeholder: words.placeholder, oninput: keepDraft });
    field.onpaste = ({ clipboardData }) => clipboardData.getData("text") || picker.add([...clipboardData.files]);
    const [chosen, attach] = picker.draw(words);
    const onsubmit = (event) => (event.preventDefault(), this.#send());
    const send = h("button.primary", { part: "button send" }, words.send);
    this.elements = [chosen, h("form", { part: "composer", onsubmit }, attach, field, send)];
  }

  edit(text, files = []) {
    const { field, picker, keepDraft, focus } = this.#view;
    picker.replace([...files, ...picker.files]);
    field.value = [text, field.value].filter(Boolean).join("\n");
    keepDraft();
    focus();
  }

  onKey(event) {
    // Enter also confirms a character in an input method, where Safari tells only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    this.#send();
  }

  async #send() {
    const { chat, field, picker, visitor, keepDraft } = this.#view;
    if (visitor.owner === null) return visitor.check();
    const text = field.value.trim();
    field.value = "";
    picker.dismissProblems();
    await picker.reading;
    const files = picker.files.length ? picker.files : undefined;
    picker.replace([]);
    if (text || files) chat.send(text.toWellFormed?.() ?? text, files);
    keepDraft();
    this.#view.onSent();
  }
}

// The files that the user has chosen for their next message. It is hidden unless the agent takes attachments.

import { h } from "../client/elements.js";
import { button, iconButton } from "./controls.js";
import { asPart, examine, fileChip } from "./files.js";

export class Picker {
  files = []; // Each has a `name`, a `size`, the `part` that is posted, and perhaps a `thumbnail`.
  reading = Promise.resolve(); // It settles when the files that were chosen have been read.
  #unread = 0;
  #limits = { media_types: [] };
  #problems = []; // Each has the `name` of a file that was not taken, and the `word` that says why.
  #words;
  #button;
  #list = h("div.chosen", { part: "attachments" });
  #input = h("input", { type: "file", multiple: true, hidden: true, onchange: () => this.add([...this.#input.files]) });

  /** Gives the list of chosen files, and the controls that add to it. */
  draw(words) {
    this.#words = words;
    this.#button = Object.assign(iconButton("clip", words.attach, () => this.#input.click()), { part: "button attach" });
    this.#update();
    return [this.#list, [this.#input, this.#button]];
  }

  setLimits(limits) {
    this.#limits = limits;
    this.#update();
  }

  add(chosen) {
    this.#input.value = "";
    if (!this.#limits.media_types.length || !chosen.length) return;
    this.#unread++;
    this.dismissProblems();
    this.reading = this.reading.then(async () => {
      for (const file of chosen) {
        const word = await this.#take(file).catch(() => "fileNotRead");
        if (word) this.#problems.push({ name: file.name, word });
      }
      this.#unread--;
      this.#update();
    });
  }

  replace(files) {
    this.files = files;
    this.#update();
  }

  dismissProblems() {
    this.#problems = [];
    this.#update();
  }

  /** Gives the word for why it did not. */
  async #take(file) {
    const { media_types, max_files, max_bytes } = this.#limits;
    if (!file.size) return "fileNotRead";
    if (this.files.length >= max_files) return "tooManyFiles";
    const [{ blob, thumbnail }, { name }] = [await examine(file), file];
    if (!media_types.includes(blob.type)) return "fileNotTaken";
    if (this.files.reduce((sum, each) => sum + each.size, blob.size) > max_bytes) return "filesTooLarge";
    const part = await asPart(blob, name);
    this.files.push({ name, size: blob.size, part, thumbnail });
  }

  #update() {
    const [words, types] = [this.#words, this.#limits.media_types];
    [this.#input.accept, this.#button.hidden] = [types.join(), !types.length];
    const chip = (file) => {
      const remove = () => (this.replace(this.files.filter((each) => each !== file)), this.#button.focus());
      return fileChip(file, iconButton("cross", `${words.remove} ${file.name}`, remove));
    };
    const problems = this.#problems.map(({ name, word }) => h("p.state.bad", `${name}: ${words[word]}`));
    const dismiss = button(words.dismiss, () => (this.dismissProblems(), this.#button.focus()), ".quiet");
    this.#list.replaceChildren(
      ...this.files.map(chip),
      ...(this.#unread ? [h("p.state", words.preparing)] : []),
      ...(problems.length ? [h("div.problems", h("div", { role: "alert" }, problems), dismiss)] : []),
    );
  }
}

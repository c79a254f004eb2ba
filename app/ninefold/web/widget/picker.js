// The files that the user has chosen for their next message. It is hidden unless the agent takes attachments.

import { read } from "../client/connection.js";
import { h } from "../client/elements.js";
import { button } from "./items.js";

const asPart = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onerror: reject });
    reader.onload = () =>
      resolve(
        file.type.startsWith("image/")
          ? { type: "image_url", image_url: reader.result }
          : { type: "document_url", document_url: reader.result, document_name: file.name },
      );
    reader.readAsDataURL(file);
  });

export class Picker {
  files = []; // Each has a `name`, a `size` and the `part` that is posted.
  reading = Promise.resolve(); // It settles when the files that were chosen have been read.
  #limits = null;
  #asking;
  #problem; // The `name` of a file that was not taken, and the `word` that says why.
  #words;
  #list = h("div.chosen", { part: "attachments" });
  #input = h("input", { type: "file", multiple: true, hidden: true, onchange: () => this.add([...this.#input.files]) });
  #button = h("button.attach", { type: "button", part: "button attach", onclick: () => this.#input.click() }, "+");

  constructor(connection, agent) {
    Object.assign(this, { connection, agent });
  }

  /** Gives the list of chosen files, and the controls that add to it. */
  draw(words) {
    this.#words = words;
    this.#button.ariaLabel = this.#button.title = words.attach;
    this.#update();
    return [this.#list, [this.#input, this.#button]];
  }

  /** Asks once what the agent takes. After a failure, the next call asks again. */
  askForLimits() {
    const query = new URLSearchParams(this.agent ? { agent: this.agent } : {});
    this.#asking ??= read(this.connection.request(`/attachment-limits?${query}`)).then(
      (limits) => ((this.#limits = limits), this.#update()),
      () => (this.#asking = null),
    );
  }

  add(chosen) {
    this.#input.value = "";
    if (!this.#limits?.media_types.length || !chosen.length) return;
    this.reading = this.reading.then(async () => {
      this.#problem = null;
      for (const file of chosen) {
        const problem = this.#objection(file);
        const part = !problem && (await asPart(file).catch(() => null));
        if (part) this.files.push({ name: file.name, size: file.size, part });
        else this.#problem = { name: file.name, word: problem ?? "fileNotTaken" };
      }
      this.#update();
    });
  }

  replace(files) {
    [this.files, this.#problem] = [files, null];
    this.#update();
  }

  #objection({ type, size }) {
    const { media_types, max_files, max_bytes } = this.#limits;
    if (!media_types.includes(type) || !size) return "fileNotTaken";
    if (this.files.length >= max_files) return "tooManyFiles";
    return this.files.reduce((sum, each) => sum + each.size, size) > max_bytes ? "filesTooLarge" : null;
  }

  #update() {
    const [words, types] = [this.#words, this.#limits?.media_types ?? []];
    [this.#input.accept, this.#button.hidden] = [types.join(), !types.length];
    const chip = (file) => {
      const remove = () => (this.replace(this.files.filter((each) => each !== file)), this.#button.focus());
      return Object.assign(button(`${file.name} ×`, remove, ".quiet"), { ariaLabel: `${words.remove} ${file.name}` });
    };
    const { name, word } = this.#problem ?? {};
    const problem = word ? [h("p.state.bad", { role: "alert" }, `${name}: ${words[word]}`)] : [];
    this.#list.replaceChildren(...this.files.map(chip), ...problem);
  }
}

// One replay. It belongs to the sign-in and not to a view, so it goes on when the person looks at something else.

import { post } from "./api.js";
import { session } from "./session.js";

export class ReplayJob {
  steps = [];
  total = null; // How many steps a rerun has, once it has begun.
  report = null; // The whole answer, if it came.
  error = null;
  isUnderWay = true;
  #cancelling = new AbortController();

  /** `basis` is all that its verdict rests on. `onChange()` is told of every change. */
  constructor(conversationId, body, basis, onChange) {
    Object.assign(this, { path: `/conversations/${conversationId}/replay`, body, basis, onChange });
    this.#run();
  }

  get isCancelled() {
    return this.#cancelling.signal.aborted;
  }

  /** The service stops when its client hangs up. */
  cancel() {
    this.#cancelling.abort();
  }

  async #run() {
    const signal = AbortSignal.any([this.#cancelling.signal, session.ending.signal]);
    try {
      this.report = await (this.body.mode === "rerun" ? this.#stream(signal) : post(this.path, this.body, { signal }));
      this.steps = this.report.steps;
    } catch (error) {
      if (!signal.aborted) this.error = error;
    }
    this.isUnderWay = false;
    this.onChange();
  }

  async #stream(signal) {
    for await (const { name, data } of session.connection.events(this.path, { body: this.body, signal })) {
      if (name === "replay.finished") return data;
      if (name === "replay.failed") throw new Error(data.detail);
      if (name === "replay.started") this.total = data.total;
      if (name === "replay.step") this.steps.push(data);
      if (name) this.onChange();
    }
    throw new Error("The answer was cut off.");
  }
}

// The user's messages, from when they are typed until the conversation shows them. A reload keeps them.
//
// Each has a `state`: sending, retrying, failed or stored. Its `client_id` is also its Idempotency-Key, so it
// can be sent any number of times. One that changes is replaced.

import { mayPass } from "./connection.js";
import { keepInTab, keptInTab } from "./storage.js";

export const PATIENCE_MS = 120_000; // After that, a message is sent again only if the user says so.

export const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("-");

/** Files do not fit in a tab's storage. After a reload, the user is asked to attach them again. */
const withoutFiles = ({ files, ...item }) =>
  files ? { ...item, request: null, state: "failed", hasLostFiles: true } : item;

const fresh = () => ({ state: "sending", since: Date.now(), error: null });

export class Outbox {
  items = [];
  #name;

  /** Takes up what an earlier page left under this name. */
  restore(name) {
    const left = keptInTab(name) ?? [];
    const isStale = (item) => Date.now() - item.since > PATIENCE_MS;
    this.items.unshift(...left.map((item) => (isStale(item) ? { ...item, state: "failed" } : item)));
    this.keepAs(name);
  }

  keepAs(name) {
    if (this.#name) keepInTab(this.#name, null);
    this.#name = name;
    this.#save();
  }

  /** If the last message was posted in vain, it may have arrived, so typing it again sends that one again. */
  add(content, more = {}) {
    const last = this.items.at(-1);
    if (last?.request && last.error && last.content === content && !last.files && !more.files) return this.renew(last);
    this.items.push({ kind: "message", author: "user", content, ...more, client_id: newId(), ...fresh() });
    this.#save();
  }

  /** A first message that was refused is put together again, since its sender may have corrected what it opens with. */
  renew(message) {
    const wasRefused = message.request?.path === "/conversations" && !mayPass(message.error ?? {});
    this.change(message, { ...fresh(), ...(wasRefused && { request: null }) });
  }

  get next() {
    return this.items.find(({ state }) => state === "sending" || state === "retrying");
  }

  change({ client_id }, changes) {
    this.items = this.items.map((item) => (item.client_id === client_id ? { ...item, ...changes } : item));
    this.#save();
  }

  remove(isGone) {
    if (!this.items.some(isGone)) return;
    this.items = this.items.filter((item) => !isGone(item));
    this.#save();
  }

  #save() {
    const unsent = this.items.filter(({ state }) => state !== "stored").map(withoutFiles);
    if (this.#name) keepInTab(this.#name, unsent.length ? unsent : null);
  }
}

// Which of its user's conversations the widget shows.

import { read, SILENCE_MS } from "../client/connection.js";
import { keepInTab, keptInTab } from "../client/storage.js";

const isUnsettled = ({ handler, status }) => handler === "staff" || ["running", "awaiting_approval"].includes(status);

/** A tab remembers its conversation, and the `previous` one if the user left it while it was unsettled. */
export class Choice {
  /** `name()` is the same for one user and agent. */
  constructor(connection, agent, name) {
    Object.assign(this, { connection, agent, name });
  }

  /** A new tab takes the conversation in which something is still to come, or else the one that was used last. */
  async find() {
    const kept = keptInTab(this.name());
    if (kept) return kept.id;
    const query = new URLSearchParams({ limit: 20, ...(this.agent && { agent: this.agent }) });
    const listing = this.connection.request(`/conversations?${query}`, { signal: AbortSignal.timeout(SILENCE_MS) });
    const latestFirst = (await read(listing)).items.sort((a, b) => (a.updated_at < b.updated_at ? 1 : -1));
    return (latestFirst.find(isUnsettled) ?? latestFirst[0])?.id ?? null;
  }

  get previous() {
    return keptInTab(this.name())?.previous;
  }

  /** A tab that has never had a conversation keeps nothing, so that `find` looks again. */
  keep(id) {
    const kept = keptInTab(this.name());
    if (id || kept) keepInTab(this.name(), { ...kept, id });
  }

  startNew(chat) {
    const { handler, isRunning, openApproval } = chat.timeline;
    this.#switch(chat, null, handler === "staff" || isRunning || openApproval ? chat.id : this.previous);
  }

  goBack(chat) {
    this.#switch(chat, this.previous, chat.id);
  }

  #switch(chat, id, previous) {
    keepInTab(this.name(), { id, previous });
    chat.switchTo(id);
  }
}

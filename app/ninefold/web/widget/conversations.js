// The user's conversations: which one a tab shows, and which of the others have news.

import { keepInBrowser, keepInTab, keptInBrowser, keptInTab } from "../client/storage.js";

const PAGE = 20;
const SOON_MS = 5_000; // While something is still to come in another conversation.
const LATER_MS = 15_000;
const RECENT_MS = 30 * 86_400_000;
const SEEN = "ninefold-chat seen"; // By conversation: the `mark` of what was seen, and its last change `at` that time.
const MOST_SEEN = 200;

export const isUnsettled = ({ handler, status }) => handler === "staff" || ["running", "awaiting_approval"].includes(status);

/** It changes when the user is told something, and holds no text. */
function markOf(messages, receipts) {
  const told = messages.filter(({ author }) => author !== "user");
  return [told.length, ...receipts.map(({ fate }) => fate).sort()].join();
}

function keepSeen(id, seen) {
  const others = Object.entries(keptInBrowser(SEEN) ?? {}).filter(([each]) => each !== id);
  keepInBrowser(SEEN, Object.fromEntries([...others.slice(-MOST_SEEN), [id, seen]]));
}

export class Conversations {
  rows = []; // As the service lists them, the last used first. One with news has a `mark`.
  hasMore = false;
  hasFailed = false;
  #connection;
  #options;
  #shownId = null;
  #seenHere = new Map(); // It serves where the browser keeps nothing.
  #pages = 1;
  #requests = 0;
  #timer;

  /** `name()` is the same for one user and agent. */
  constructor(connection, options) {
    [this.#connection, this.#options] = [connection, options];
    document.addEventListener("visibilitychange", () => this.#requests && this.refresh(), { signal: options.signal });
  }

  /** A new tab takes the conversation in which something is still to come, or else the one that was used last. */
  async find() {
    const kept = keptInTab(this.#options.name());
    if (kept) return kept.id;
    const { rows } = await this.#list();
    return (rows.find(isUnsettled) ?? rows[0])?.id ?? null;
  }

  /** A tab that has never had a conversation keeps nothing, so that `find` looks again. */
  keep(id) {
    const name = this.#options.name();
    if (id || this.#shownId || keptInTab(name)) keepInTab(name, { id });
    this.#shownId = id;
    this.refresh();
  }

  get others() {
    return this.rows.filter(({ id }) => id !== this.#shownId);
  }

  hasNews({ id, mark }) {
    return mark !== undefined && mark !== this.#seen(id)?.mark;
  }

  /** The user has the end of the shown conversation before them. */
  noteSeen({ items, queued }) {
    const ofKind = (wanted) => [...items, ...queued].filter(({ kind }) => kind === wanted);
    const [id, mark] = [this.#shownId, markOf(ofKind("message"), ofKind("receipt"))];
    if (!id || this.#seenHere.get(id)?.mark === mark) return;
    this.#keepSeen(id, { mark });
    this.rows = this.rows.map((row) => (row.id === id ? { ...row, mark: undefined, isChecked: false } : row));
  }

  showMore() {
    this.#pages++;
    this.refresh();
  }

  async refresh() {
    const [{ signal, onChange }, number] = [this.#options, ++this.#requests];
    clearTimeout(this.#timer);
    if (signal.aborted || document.hidden) return;
    const listed = await this.#listWithNews().catch(() => null);
    if (number !== this.#requests) return;
    Object.assign(this, listed, { hasFailed: !listed });
    onChange();
    if (listed && !this.others.length) return; // The shown conversation has its stream.
    this.#timer = setTimeout(() => this.refresh(), this.others.some(isUnsettled) ? SOON_MS : LATER_MS);
  }

  async #list() {
    const [rows, query] = [[], { agent: this.#options.agent, limit: PAGE, preview: true }];
    do {
      const page = await this.#connection.get("/conversations", query);
      rows.push(...page.items);
      query.cursor = page.next;
    } while (query.cursor && rows.length < this.#pages * PAGE);
    return { rows: rows.sort((a, b) => (a.updated_at < b.updated_at ? 1 : -1)), hasMore: Boolean(query.cursor) };
  }

  async #listWithNews() {
    const { rows, hasMore } = await this.#list();
    const checked = [];
    for (const row of rows) checked.push(row.id === this.#shownId ? row : await this.#check(row));
    return { rows: checked, hasMore };
  }

  /** Only a conversation that has changed is read. In one that is new to this browser, staff's last word is news. */
  async #check(row) {
    const { id, updated_at: at } = row;
    const before = this.rows.find((each) => each.id === id && each.updated_at === at && each.isChecked);
    if (before) return before;
    const seen = this.#seen(id);
    if (seen ? seen.at === at : Date.now() - Date.parse(at) > RECENT_MS) return row;
    const { messages, receipts = [] } = await this.#connection.get(`/conversations/${id}`);
    const mark = markOf(messages, receipts);
    if (seen ? this.#seen(id)?.mark === mark : messages.at(-1)?.author !== "staff") this.#keepSeen(id, { mark, at });
    return { ...row, mark, isChecked: true };
  }

  #seen(id) {
    return keptInBrowser(SEEN)?.[id] ?? this.#seenHere.get(id);
  }

  #keepSeen(id, seen) {
    this.#seenHere.set(id, seen);
    keepSeen(id, seen);
  }
}

// What a conversation's events amount to. It makes no request and draws nothing.
//
// Each of `items` has a `kind`: message, call, approval, receipt, ending or handler. One that changes is replaced.
// A receipt has its write's `id`, `tool`, `summary` and `fate`. It `isLate` if that was settled after the call.

const isUsers = ({ kind, author }) => kind === "message" && author === "user";
const timeOf = (item) => Date.parse(item.created_at ?? item.approval?.created_at ?? item.started_at);

export class Timeline {
  items = [];
  queued = []; // Messages that the service holds until the run has ended.
  lastId = 0; // Event 0 is only the start of the first run.
  lastIdBeforeText = 0; // A late receipt has an id too, and may come in the middle of a text.
  run = null; // The last one, as it last stood.
  withdrawnRunId = null; // The last run that ended because the request that it waited for was withdrawn.
  isRunning = false;
  handler = "agent";
  #messageIds = new Set();
  #lastAgentId = 0;
  #drafts = new Map(); // By stream: the text of the open step, and the id of the event before it.

  /** The answer that is being written. Two streams may carry it, and either may be ahead. */
  get draft() {
    const live = [...this.#drafts.values()].filter(({ after }) => after >= this.#lastAgentId);
    return live.reduce((longest, { text }) => (text.length > longest.length ? text : longest), "");
  }

  /** A message that waited joins the log late. It is shown before all that was said after it was sent. */
  get inOrderOfSending() {
    const shown = [];
    for (const item of [...this.items, ...this.queued]) {
      let place = shown.length;
      for (let at = place - 1; isUsers(item) && at >= 0 && !isUsers(shown[at]); at--) {
        if (timeOf(shown[at]) > timeOf(item)) place = at;
      }
      shown.splice(place, 0, item);
    }
    return shown;
  }

  has(clientId) {
    return [...this.items, ...this.queued].some((item) => item.client_id === clientId);
  }

  addText(stream, after, { name, data }) {
    const draft = this.#drafts.get(stream);
    if (name === "text.reset") this.#drafts.delete(stream);
    if (name !== "text.delta") return;
    this.#drafts.set(stream, { after, text: (draft?.after === after ? draft.text : "") + data.text });
  }

  add({ name, data, id }) {
    if (name === "message.queued" && !this.#messageIds.has(data.id)) {
      this.#messageIds.add(data.id);
      this.queued.push({ kind: "message", ...data });
    }
    if (name === "receipt") return this.#addReceipt(data, id);
    if (!(id > this.lastId)) return;
    this.lastId = this.lastIdBeforeText = id;
    if (name !== "run.started" && data.author !== "user") this.#lastAgentId = id;
    if (data.tool_calls) this.run = data;
    if (data.run_id) this.isRunning = (data.status ?? "running") === "running";
    switch (name) {
      case "message":
        this.#messageIds.add(data.id);
        this.queued = this.queued.filter((each) => each.id !== data.id);
        return this.items.push({ kind: "message", ...data });
      case "tool.finished":
        // A pending approval stays open, while its run ends and the conversation goes on.
        this.#change(this.openApproval?.approval.id, data.outcome === "pending" ? { isPending: true } : { state: "withdrawn" });
        return this.items.push({ kind: "call", ...data });
      case "approval.requested": {
        const [approval] = data.approvals;
        const isFree = ({ id }) => !this.items.some((item) => item.state === "open" && item.receiptId === id);
        const isIts = (item) => item.fate === "waiting" && item.tool === approval.tool && isFree(item);
        return this.items.push({ kind: "approval", approval, state: "open", receiptId: this.items.findLast(isIts)?.id });
      }
      case "approval.decided":
        return this.#change(data.approval_id, { state: data.expired ? "expired" : data.approve ? "approved" : "refused" });
      case "approval.withdrawn":
        if (this.openApproval?.approval.id === data.approval_id) this.withdrawnRunId = this.run.run_id;
        return this.#change(data.approval_id, { state: "withdrawn" });
      case "run.finished":
        if (data.status === "completed") return;
        // If the failure led to a handoff, that is the last word.
        return this.items.splice(this.items.length - data.handed_off, 0, { kind: "ending", ...data });
      case "handoff.started":
      case "handoff.ended":
        this.handler = name === "handoff.started" ? "staff" : "agent";
        return this.items.push({ kind: "handler", handler: this.handler, ...data });
    }
  }

  /** The one that the run waits for. */
  get openApproval() {
    return this.items.findLast((item) => item.state === "open" && !item.isPending);
  }

  /** One with an event id is late, and moves to the end, where people look. The others may come twice. */
  #addReceipt(data, id) {
    if (id <= this.lastId) return;
    if (id) this.lastId = id;
    const at = this.items.findIndex((item) => item.kind === "receipt" && item.id === data.id);
    const before = this.items[at];
    if (before?.fate === data.fate) return;
    const receipt = { ...data, kind: "receipt", isLate: Boolean(id) };
    const moves = id || before?.fate === "waiting"; // That one stood before its approval.
    if (before && !moves) return void (this.items[at] = receipt);
    if (before) this.items.splice(at, 1);
    this.items.push(receipt);
  }

  #change(approvalId, changes) {
    const at = this.items.findIndex(({ kind, approval }) => kind === "approval" && approval.id === approvalId);
    if (at >= 0) this.items[at] = { ...this.items[at], ...changes };
  }
}

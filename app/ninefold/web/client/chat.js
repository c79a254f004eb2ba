// One conversation in a browser, for the widget and for the console's chat.
//
// All that is shown comes from one stream, `follow=true`, which is read from the first event and resumed by
// `Last-Event-ID`. So a reload, a second tab and a lost connection all take the same path. A request that
// starts a run is read only for the text that is being written. Every request can be repeated safely.

import { mayPass, pause } from "./connection.js";
import { Outbox, PATIENCE_MS } from "./outbox.js";
import { Timeline } from "./timeline.js";

const ATTEMPTS = 5; // For a button, after which the choice is offered again.

export class Chat {
  id = null;
  timeline = new Timeline();
  outbox = new Outbox();
  isLoaded = false; // It has caught up with the conversation.
  trouble = null; // Why it is not connected.
  uploaded = 0; // How much of the next message's files has gone, from 0 to 1.
  #connection;
  #options;
  #following = new AbortController();
  #opened;
  #drawing;
  #isSending = false;
  #attempt = new AbortController(); // At sending the next message.
  #confirming; // It was asked after the last message was typed, and after the last failure.

  /**
   * Without an `id`, `find()` gives the conversation to go on with, if any. `opening()` gives the fields of a new
   * one. `storageName(id)` names the place for unsent messages, once there is a credential. `onBusy` is sent
   * with each message. `onChange()` is told of every change a moment later, and the `signal` closes the chat.
   * `keepId(id)` must store at once which conversation is shown: the outbox forgets a message that is stored, so
   * after a reload only that id leads back to it. `confirmUser()` is awaited before anything is sent. It must
   * throw, or close the chat, unless the same user is still there.
   */
  constructor(connection, options) {
    this.#connection = connection;
    const { signal } = (this.#options = options);
    signal.addEventListener("abort", () => this.#following.abort());
    // A browser opens only six connections to a host, so a hidden tab gives its own up.
    document.addEventListener("visibilitychange", () => this.#follow(), { signal });
    // While this page was in the back/forward cache, another page of the tab may have kept another id.
    addEventListener("pageshow", ({ persisted }) => persisted && this.#opened.then(() => this.#keepId()), { signal });
    this.#opened = this.#open();
  }

  get connection() {
    return this.#connection;
  }

  /** In the order in which they are shown. */
  get items() {
    return [...this.timeline.inOrderOfSending, ...this.outbox.items];
  }

  get waiting() {
    return [...this.timeline.queued, ...this.outbox.items];
  }

  /** Each of `files` has a `name`, and the `part` that is posted. */
  send(content, files) {
    this.#sendAfter(() => this.outbox.add(content, { files }));
  }

  sendAgain(message) {
    this.#sendAfter(() => this.outbox.renew(message));
  }

  /** It also breaks off an upload. A message that has arrived all the same comes back by the stream. */
  discard(message) {
    if (message.client_id === this.outbox.next?.client_id) this.#attempt.abort();
    this.outbox.remove(({ client_id }) => client_id === message.client_id);
    this.#changed();
  }

  /** Without an id, the next message starts a conversation. */
  switchTo(id) {
    this.outbox.remove(({ state }) => state === "stored");
    this.#show(id);
  }

  /** The same decision twice is harmless. If it comes too late, the stream says what became of the approval. */
  decide(approvalId, body) {
    return this.#act(() => this.#post(`/approvals/${approvalId}`, body));
  }

  withdraw(approvalId) {
    return this.#act(() => this.#connection.request(`/approvals/${approvalId}/withdraw`, { body: {} }));
  }

  resume() {
    const [path, key] = [`/conversations/${this.id}/resume`, `resume-${this.timeline.run.run_id}`];
    return this.#act(() => this.#post(path, {}, key));
  }

  stop() {
    const [path, body] = [`/conversations/${this.id}/cancel`, { run_id: this.timeline.run?.run_id }];
    return this.#act(() => this.#connection.request(path, { body }));
  }

  /** Staff can only be given a conversation that exists, so without one `opening` is sent as its first message. */
  async askForStaff(opening) {
    if (!this.id) return this.#sendAfter(() => this.outbox.add(opening, { asksForStaff: true }));
    const path = `/conversations/${this.id}/handoff`;
    return this.#act(() => this.#connection.request(path, { body: {} }));
  }

  async giveFeedback(run_id, good) {
    await this.#confirmUser();
    return this.#connection.request(`/conversations/${this.id}/feedback`, { body: { run_id, good } });
  }

  #sendAfter(changeOutbox) {
    if (this.#options.signal.aborted) return;
    changeOutbox();
    // It asks now, and not when the message's turn comes: that message may be "Wait, don't".
    (this.#confirming = this.#confirmUser()).catch(() => {});
    this.#changed();
    this.#sendAll();
  }

  async #confirmUser() {
    await this.#options.confirmUser?.();
    this.#options.signal.throwIfAborted();
  }

  async #open() {
    const { signal, storageName } = this.#options;
    for (let attempt = 0, isRestored = false; !signal.aborted; attempt++) {
      try {
        await this.#connection.credential();
        if (!isRestored) this.outbox.restore(storageName(this.#options.id ?? null));
        isRestored = true;
        this.#show(this.#options.id ?? (await this.#options.find()));
        return void this.#sendAll();
      } catch (error) {
        this.#setTrouble(error);
        await pause(attempt, error);
      }
    }
  }

  #show(id) {
    Object.assign(this, { id, timeline: new Timeline(), isLoaded: !id, trouble: null });
    this.#keepId();
    this.outbox.keepAs(this.#options.storageName(id));
    this.#changed();
    this.#follow();
  }

  #keepId() {
    if (!this.#options.signal.aborted) this.#options.keepId?.(this.id);
  }

  async #follow() {
    this.#following.abort();
    if (!this.id || document.hidden || this.#options.signal.aborted) return;
    const [{ signal }, { timeline }] = [(this.#following = new AbortController()), this];
    for (let attempt = 0; !signal.aborted; attempt++) {
      const [headers, stream] = [{ "Last-Event-ID": timeline.lastId }, Symbol()];
      try {
        const path = `/conversations/${encodeURIComponent(this.id)}/events?follow=true`;
        for await (const event of this.#connection.events(path, { headers, signal })) {
          if (signal.aborted) return;
          if (!event.name) [this.isLoaded, this.trouble, attempt] = [true, null, 0]; // A keep-alive.
          timeline.addText(stream, timeline.lastIdBeforeText, event);
          timeline.add(event);
          this.outbox.remove(({ client_id }) => timeline.has(client_id));
          this.#changed();
        }
      } catch (error) {
        if (signal.aborted) return;
        if (error.problem?.code === "not_found") return this.#show(null); // It has been erased.
        this.#setTrouble(error);
      } finally {
        timeline.addText(stream, 0, { name: "text.reset" });
      }
      await pause(attempt, this.trouble ?? {});
    }
  }

  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    await this.#opened;
    for (let message, attempt = 0; (message = this.outbox.next) && !this.#options.signal.aborted; ) {
      const ending = (this.#attempt = new AbortController());
      const { signal } = ending;
      this.#options.signal.addEventListener("abort", () => ending.abort());
      try {
        await (this.#confirming ??= this.#confirmUser());
        await this.#deliver(message, signal);
        attempt = 0;
      } catch (error) {
        [this.#confirming, this.uploaded] = [null, 0];
        if (!signal.aborted && this.#noteFailure(message, error)) await pause(attempt++, error, signal);
      }
      this.uploaded = 0;
      this.#changed();
    }
    this.#isSending = false;
  }

  /** Says whether the message is worth another attempt. Files that were too slow once would be so again. */
  #noteFailure(message, error) {
    const { status, problem, retryAfter = 0 } = error;
    const isInTime = Date.now() + retryAfter * 1000 - message.since < PATIENCE_MS;
    const goesOn = mayPass(error) && isInTime && !(message.files && status === 408);
    const said = { message: error.message, status, code: problem?.code, isRefusal: status < 500 };
    if (message.state !== "retrying" || message.error?.code !== said.code || !goesOn) {
      this.outbox.change(message, { state: goesOn ? "retrying" : "failed", error: said });
    }
    this.#changed();
    return goesOn;
  }

  /** Makes one attempt, or changes the request so that the next may work. */
  async #deliver(message, signal) {
    const { client_id, files, request } = message;
    if (!request) {
      const id = this.id ?? (await this.#options.find()); // Another tab may have begun one meanwhile.
      const texts = message.content ? [{ type: "text", text: message.content }] : [];
      const content = files ? [...texts, ...files.map(({ part }) => part)] : message.content;
      const body = { messages: [{ role: "user", content }], client_id };
      const [path, more] = id
        ? [`/conversations/${encodeURIComponent(id)}/messages`, { on_busy: this.#options.onBusy }]
        : ["/conversations", this.#options.opening()];
      return this.outbox.change(message, { request: { path, body: { ...body, ...more } } });
    }
    let id;
    try {
      const onProgress = files && ((share) => ((this.uploaded = share), this.#changed()));
      id = await this.#post(request.path, request.body, client_id, { signal, onProgress });
    } catch (error) {
      const { code, conversation_id } = error.problem ?? {};
      if (code === "conversation_busy" && !request.body.on_busy) {
        return this.outbox.change(message, { request: { ...request, body: { ...request.body, on_busy: "queue" } } });
      }
      // Under this key, only an earlier form of this very request can have been stored.
      if (code === "idempotency_key_reused") id = this.id;
      else if (code === "request_in_progress") id = conversation_id;
      else {
        // It was not stored, so a later attempt may go to another conversation.
        if (["not_found", "conversation_too_large"].includes(code)) {
          this.outbox.change(message, { request: null });
        }
        throw error;
      }
    }
    this.outbox.change(message, { state: "stored", error: null });
    if (id !== this.id) this.#show(id);
    if (message.asksForStaff) this.askForStaff().catch(() => {}); // If it fails, the agent has still read the wish.
  }

  async #act(request) {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#confirmUser();
        return await request();
      } catch (error) {
        if (error.status === 409 && !["conversation_busy", "unread_messages"].includes(error.problem.code)) return;
        const isHopeless = !mayPass(error) || error.problem?.code === "quota_exceeded";
        if (isHopeless || attempt === ATTEMPTS || this.#options.signal.aborted) throw error;
        await pause(attempt - 1, error);
      }
    }
  }

  /** Gives the conversation's id as soon as the request is stored, and reads its text in the background. */
  async #post(path, body, key, more) {
    const headers = key && { "Idempotency-Key": key };
    const events = this.#connection.events(path, { body, headers, signal: this.#options.signal, ...more });
    const { value: first } = await events.next();
    if (!first?.data) throw new Error("The answer was cut off.");
    this.#readText(events, first);
    return first.data.conversation_id;
  }

  async #readText(events, first) {
    const stream = Symbol();
    const add = (after, event) => {
      if (this.id === first.data.conversation_id) this.timeline.addText(stream, after, event);
      this.#changed();
    };
    let after = first.id;
    try {
      for await (const event of events) if (event.name !== "receipt") add((after = event.id ?? after), event);
    } catch {
      add(after, { name: "text.reset" }); // The whole message comes by the other stream.
    }
  }

  #setTrouble(error) {
    this.trouble = error;
    this.#changed();
  }

  /** A burst of events is drawn once. */
  #changed() {
    this.#drawing ??= setTimeout(() => {
      this.#drawing = null;
      if (!this.#options.signal.aborted) this.#options.onChange();
    });
  }
}

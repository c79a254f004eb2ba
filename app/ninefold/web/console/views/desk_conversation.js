// One conversation at the desk: staff read it as it goes on, answer, take it over and give it back.

import { Chat } from "../../client/chat.js";
import { listIn } from "../../client/elements.js";
import { newId } from "../../client/outbox.js";
import { get, post } from "../api.js";
import { searchedFor } from "../cards/articles.js";
import { endingLine, handlerLine, messageCard, whyHandedOff } from "../cards/messages.js";
import { receiptCard } from "../cards/receipts.js";
import { readWrites, whoseWrites, writesList } from "../cards/writes.js";
import { badge, dotted, field, fill, form, h, link, submit } from "../dom.js";
import { holdClicks, poll, showTrouble } from "../live.js";
import { draft, may, session, storageName } from "../session.js";

export async function deskConversation({ id, signal }) {
  const path = `/conversations/${id}`;
  const stored = await get(path);
  const whose = whoseWrites({ user: stored.user, conversation_id: id });
  const [log, state] = [h("div", { role: "log" }), h("div")];
  const writes = h("div");
  const warning = h("p.warn", { hidden: true }, "If you write or take over, the open approval is withdrawn.");
  const end = may("staff") ? composer(path) : h("p.muted", "This key may only read.");
  const showLog = listIn(log, (item) => draw(id, item));
  let [handler, shownWrites, shownCount] = [stored.handler, null, 0];

  /** They change in the customer's other conversations too, of which this one's stream says nothing. */
  async function showWrites() {
    const page = await readWrites(whose);
    if (shownWrites !== (shownWrites = JSON.stringify(page))) fill(writes, writesList(whose, page));
  }

  function update() {
    end.hidden = state.hidden = !client.id;
    if (!client.id) return fill(log, h("p.empty", "This conversation has been erased."));
    const { items, timeline, trouble, isLoaded } = client;
    const isAtEnd = !shownCount || end.getBoundingClientRect().top < innerHeight;
    showTrouble(trouble);
    if (!isLoaded) return;
    showLog(items);
    if (timeline.handler !== handler) {
      handler = timeline.handler;
      fill(holdClicks(state), standing(path, handler, items.findLast(({ kind }) => kind === "handler")));
    }
    warning.hidden = !(timeline.openApproval && may("staff"));
    if (isAtEnd && items.length > shownCount) end.scrollIntoView({ block: "nearest" });
    shownCount = items.length;
  }

  await showWrites();
  // A look that succeeds clears the bar, which must stay while the stream is in trouble.
  poll(() => showWrites().then(() => client.trouble && Promise.reject(client.trouble)), signal);
  fill(state, standing(path, handler, stored.handoff));
  const client = new Chat(session.connection, { id, storageName: () => storageName("desk"), onChange: update, signal });
  return [
    h("div.row", h("h1", stored.user ?? "Conversation"), h("span.end", link(path, {}, "Timeline"))),
    h("p.muted", dotted(h("code", id), stored.agent)),
    h("div.desk", h("div", log, warning, end), h("aside.card", state, writes)),
  ];
}

/** Who has the conversation, and the button that changes it. */
function standing(path, handler, handoff) {
  const [action, title, said] =
    handler === "staff"
      ? ["release", "Release to the agent", "The agent answers what is still open."]
      : ["handoff", "Take over", "This stops whatever the agent is doing."];
  return [
    h("h3", handler === "staff" ? "With staff" : "With the agent"),
    handler === "staff" && h("p", whyHandedOff(handoff)),
    may("staff") && form(() => post(`${path}/${action}`, {}), h("button", title), h("small", said)),
  ];
}

/** An answer keeps its Idempotency-Key until it is known to be stored, so sending it again does not double it. */
function composer(path) {
  const kept = draft(`answer ${path}`);
  let { text = "", attempt = null } = kept.get() ?? {};
  const box = h("textarea", { name: "content", rows: 3, required: true, maxLength: 20_000, value: text });
  const keep = () => kept.set({ text: box.value, attempt });

  async function send() {
    const content = box.value.trim();
    if (!content) return;
    if (attempt?.content !== content) attempt = { content, key: newId() };
    keep();
    await post(`${path}/staff-messages`, { content }, { headers: { "Idempotency-Key": attempt.key } });
    const typed = box.value.trimStart(); // The person may have typed on meanwhile.
    [box.value, attempt] = [typed.startsWith(content) ? typed.slice(content.length).trimStart() : typed, null];
    keep();
    box.focus({ preventScroll: true });
  }

  const element = form(send, field("Answer to the customer", box), submit("Send"), h("small", "or press Ctrl+Enter"));
  box.oninput = keep;
  box.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) element.requestSubmit();
  };
  return element;
}

/** A write that was cut off and the retry that was blocked have one outcome, and differ only in these words. */
const whyItFailed = ({ outcome, result }) =>
  !["ok", "handed_off"].includes(outcome) && result && h("small.line", { title: result }, " ", result.slice(0, 200));

function draw(id, item) {
  switch (item.kind) {
    case "message":
      return messageCard(id, item);
    case "call": {
      const what = item.summary ?? searchedFor(item) ?? h("code", item.name);
      return h("p.event", badge(item.outcome), " ", what, whyItFailed(item));
    }
    case "approval": {
      const { summary, tool, approver } = item.approval;
      const what = summary ?? h("code", tool);
      if (item.state !== "open") return h("p.event", badge(item.state), " ", what);
      return h("p.event", link("/inbox", {}, badge("awaiting_approval", `needs ${approver} approval`)), " ", what);
    }
    case "receipt":
      return receiptCard(item);
    case "ending":
      return endingLine(item);
    case "handler":
      return handlerLine(item);
  }
}

// Talks to an agent as a user would, with its real tools.

import { Chat } from "../../client/chat.js";
import { listIn } from "../../client/elements.js";
import { agents, get, usualAgent } from "../api.js";
import { callBlock } from "../cards/calls.js";
import { endingLine, handlerLine, messageCard } from "../cards/messages.js";
import { APPROVAL, OWN_APPROVAL, questionCard } from "../cards/questions.js";
import { receiptCard } from "../cards/receipts.js";
import { havingRead, isUnread } from "../cards/waiting_messages.js";
import { address, button, failure, field, form, h, link, select, submit } from "../dom.js";
import { holdClicks } from "../live.js";
import { draft, session, storageName } from "../session.js";

const putInAddress = (id) => history.replaceState(history.state, "", address("/chat", id ? { id } : {}));

/** The navigation leads back to it. */
export const lastChat = () => draft("last chat");

/** In any other conversation, the person in the chat is not the customer. */
const begunHere = (id) => draft(`began ${id}`);

export async function chat({ query, signal }) {
  // A reload may have taken the address before the id was in it, so this entry of the history keeps the id too.
  const kept = draft(`chat of ${history.state.entry}`);
  const wanted = query.id ?? kept.get();
  putInAddress(wanted);
  const last = lastChat();
  last.set(null); // It may have been erased.
  const known = await agents();
  const names = known.map(({ name }) => name);
  if (!names.length) return [h("h1", "Chat"), h("p.empty", "This tenant has no agents.")];
  const usual = usualAgent(known)?.name;
  const stored = wanted && (await get(`/conversations/${encodeURIComponent(wanted)}`));
  const typedIn = (id) => draft(`typed in chat ${id ?? "new"}`);
  const typed = typedIn(stored?.id).get() ?? {};
  const agent = select(
    "agent",
    stored ? [...new Set([...names, stored.agent])] : names,
    stored?.agent ?? typed.agent ?? usual,
  );
  const place = storageName("chat");
  const user = h("input", { placeholder: "optional", value: (stored || typed).user ?? "" });
  const message = h("input", {
    name: "content",
    required: true,
    autofocus: true,
    autocomplete: "off",
    value: typed.text ?? "",
  });
  const [log, writing, waiting, links] = [h("div"), h("p.card.text"), h("div"), h("span.end.row")];
  const empty = h("p.empty", "The tools are real: what you ask for here is carried out.");
  const disclosure = h("p.muted", { dir: "auto" }, stored?.disclosure);
  const status = h("p.muted", { role: "status" });
  const [showLog, showWaiting] = [log, waiting].map((list) => listIn(list, (item) => draw(item, client)));
  let shownId = null;

  const client = new Chat(session.connection, {
    id: stored?.id,
    find: () => null,
    keepId,
    opening: () => ({ agent: agent.value, user: user.value.trim() || null }),
    storageName: (id) => `${place} ${id}`,
    onChange: update,
    signal,
  });

  function keepId(id) {
    kept.set(id);
    last.set(id);
    if (!id || id === stored?.id) return;
    begunHere(id).set(true);
    typedIn(null).set(null);
    keepTyped();
  }

  function keepTyped() {
    typedIn(client.id).set({ agent: agent.value, user: user.value, text: message.value });
  }

  /** The first message may have been sent before a reload, or before the fields were changed. */
  async function showParties(id) {
    const begun = await get(`/conversations/${id}`);
    if (id !== client.id) return;
    [agent.value, user.value] = [begun.agent, begun.user ?? ""];
    disclosure.textContent = begun.disclosure;
  }

  function update() {
    const { id, timeline, trouble } = client;
    if (id !== shownId) {
      shownId = id;
      putInAddress(id);
      agent.disabled = user.disabled = Boolean(id);
      const shown = id ? [link(`/conversations/${id}`, {}, "Timeline"), link("/chat", {}, "New chat")] : [];
      links.replaceChildren(...shown);
      if (id && id !== stored?.id) showParties(id).catch(() => {});
    }
    const isAtEnd = message.getBoundingClientRect().top < innerHeight;
    showLog(timeline.inOrderOfSending);
    showWaiting(client.outbox.items);
    [writing.textContent, writing.hidden] = [timeline.draft, !timeline.draft];
    if (client.items.length) empty.remove();
    status.textContent = trouble ? `${trouble.message} Trying again…` : timeline.isRunning ? "Running…" : "";
    if (isAtEnd) message.scrollIntoView({ block: "nearest" });
  }

  function send({ content }) {
    if (content.trim()) client.send(content);
    message.value = "";
    keepTyped();
  }

  writing.hidden = true;
  agent.oninput = user.oninput = message.oninput = keepTyped;
  return [
    h("div.row", h("h1", "Chat"), links),
    h("div.row", field("Agent", agent), field("As user", user)),
    disclosure,
    h("div", { role: "log" }, empty, log, writing, waiting),
    status,
    form(send, field("Message", message), submit("Send")),
  ];
}

function draw(item, client) {
  switch (item.kind) {
    case "message":
      return drawMessage(item, client);
    case "call":
      return h("div.card", callBlock(item));
    case "approval":
      if (item.state !== "open") return h("p.muted", h("code", item.approval.tool), `: ${item.state}.`);
      return drawApproval(item, client);
    case "receipt":
      return receiptCard(item);
    case "ending":
      return endingLine(item);
    case "handler":
      return handlerLine(item);
  }
}

/** The card needs no copy of the waiting messages, since the chat shows them beside it. */
function drawApproval(item, client) {
  const { approval } = item;
  function writtenSince() {
    const { items, queued } = client.timeline;
    return [...items.slice(items.indexOf(item)), ...queued].filter(({ author }) => author === "user").length;
  }
  const decide = (body) =>
    client.decide(approval.id, havingRead(body, writtenSince())).catch((error) => {
      throw isUnread(error) ? new Error("Not approved: the customer has written. Read that, and then decide.") : error;
    });
  const card = questionCard(begunHere(client.id).get() ? OWN_APPROVAL : APPROVAL, approval, decide);
  holdClicks(card.actions);
  return card.element;
}

function drawMessage(item, client) {
  const card = messageCard(item.conversation_id, item, { isPlain: true });
  if (item.error) card.append(failure(item.error));
  if (item.state === "retrying") card.append(h("p.muted", "Trying again…"));
  if (item.state === "failed") {
    const again = button("Send again", () => client.sendAgain(item));
    card.append(
      h(
        "div.row",
        again,
        button("Discard", () => client.discard(item)),
      ),
    );
  }
  return card;
}

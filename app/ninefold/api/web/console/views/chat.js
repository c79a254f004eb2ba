import { Chat } from "../../client/chat.js";
import { listIn } from "../../client/elements.js";
import { agents, attachmentsOf, connection, get, session } from "../api.js";
import { badge, code, failure, field, form, h, link, messageCard, select, submit } from "../dom.js";
import { approvalCard } from "./inbox.js";

export async function chat({ query, signal }) {
  const known = await agents();
  const names = known.map(({ name }) => name);
  const usual = names.find((name) => !known.some(({ canary }) => canary?.agent === name));
  if (!names.length) return [h("h1", "Chat"), h("p.empty", "This tenant has no agents.")];
  const stored = query.id && (await get(`/conversations/${encodeURIComponent(query.id)}`));
  const agent = select("agent", names, stored?.agent ?? usual);
  const user = h("input", { placeholder: "optional", value: stored?.user ?? "" });
  const message = h("input", { name: "content", required: true, autofocus: true, autocomplete: "off" });
  const [log, draft, waiting, links] = [h("div"), h("p.card.text"), h("div"), h("span.end.row")];
  const empty = h("p.empty", "The tools are real: what you ask for here is carried out.");
  const status = h("p.muted", { role: "status" });
  const [showLog, showWaiting] = [log, waiting].map((list) => listIn(list, (item) => draw(item, client)));
  let shownId = null;

  const client = new Chat(connection, {
    id: stored?.id,
    find: () => null,
    opening: () => ({ agent: agent.value, user: user.value.trim() || null }),
    storageName: (id) => `ninefold-console ${session.key?.slice(-6)} ${id}`,
    onChange: update,
    signal,
  });

  function update() {
    const { id, timeline, trouble } = client;
    if (id !== shownId) {
      shownId = id;
      history.replaceState(null, "", link("/chat", id ? { id } : {}).hash);
      agent.disabled = user.disabled = Boolean(id);
      const shown = id ? [link(`/conversations/${id}`, {}, "Timeline"), link("/chat", {}, "New chat")] : [];
      links.replaceChildren(...shown);
    }
    const isAtEnd = message.getBoundingClientRect().top < innerHeight;
    showLog(timeline.items);
    showWaiting(client.waiting);
    [draft.textContent, draft.hidden] = [timeline.draft, !timeline.draft];
    if (client.items.length) empty.remove();
    status.textContent = trouble ? `${trouble.message} Trying again…` : timeline.isRunning ? "Running…" : "";
    if (isAtEnd) message.scrollIntoView({ block: "nearest" });
  }

  function send({ content }) {
    if (content.trim()) client.send(content);
    message.value = "";
  }

  draft.hidden = true;
  return [
    h("div.row", h("h1", "Chat"), links),
    h("div.row", field("Agent", agent), field("As user", user)),
    h("div", { role: "log" }, empty, log, draft, waiting),
    status,
    form(send, field("Message", message), submit("Send")),
  ];
}

function draw(item, client) {
  switch (item.kind) {
    case "message":
      return drawMessage(item, client);
    case "call":
      return callBlock(item);
    case "approval":
      if (item.state !== "open") return h("p.muted", h("code", item.approval.tool), `: ${item.state}.`);
      // It needs no warning of queued messages, since they are shown right below it.
      return approvalCard({ ...item.approval, queued_messages: 0 }, (_, body) => client.decide(item.approval.id, body).then(() => {}));
    case "ending":
      return h("p", badge(item.code ?? item.status), " ", item.detail);
    case "handler":
      if (item.handler === "agent") return h("p.muted", "Staff gave the conversation back.");
      return h("p", badge("with_staff"), " ", item.reason ?? item.code);
  }
}

function drawMessage(item, client) {
  const card = messageCard(item, attachmentsOf(item.conversation_id, item.attachments));
  if (item.error) card.append(failure(item.error));
  if (item.state === "retrying") card.append(h("p.muted", "Trying again…"));
  if (item.state === "failed") {
    const again = h("button", { onclick: () => client.send(item.content) }, "Send again");
    card.append(h("div.row", again, h("button", { onclick: () => client.discard(item) }, "Discard")));
  }
  return card;
}

function callBlock({ name, outcome, recoveries, result, arguments: given }) {
  return h(
    "div.card",
    h(
      "div.row",
      h("code", h("strong", name)),
      badge(outcome),
      recoveries.map((each) => badge(each)),
    ),
    h("div.pair", code(JSON.stringify(given)), code(result)),
  );
}

import { agents, events, get } from "../api.js";
import { badge, code, field, form, h, link, select, submit } from "../dom.js";
import { approvalCard } from "./inbox.js";

export async function chat({ query }) {
  const names = (await agents()).map(({ name }) => name);
  if (!names.length) return [h("h1", "Chat"), h("p.empty", "This tenant has no agents.")];
  const [agent, user] = [select("agent", names), h("input", { placeholder: "optional" })];
  const message = h("input", { name: "content", required: true, autofocus: true, autocomplete: "off" });
  const log = h(
    "div",
    { role: "log" },
    h("p.empty", "The tools are real: what you ask for here is carried out."),
  );
  const links = h("span.end.row");
  const composer = form(send, field("Message", message), submit("Send"));
  let id;

  function add(element) {
    log.querySelector(".empty")?.remove();
    log.append(element);
    message.scrollIntoView({ block: "nearest" });
    return element;
  }

  function begin(conversationId) {
    id = conversationId;
    if (log.isConnected) history.replaceState(null, "", link("/chat", { id }).hash);
    agent.disabled = user.disabled = true;
    links.replaceChildren(link(`/conversations/${id}`, {}, "Timeline"), link("/chat", {}, "New chat"));
  }

  function restore(stored) {
    begin(stored.id);
    [agent.value, user.value] = [stored.agent, stored.user];
    for (const { role, content } of stored.messages)
      add(h(role === "user" ? "p.card.user.text" : "p.card.text", content));
    for (const approval of stored.runs.at(-1).approvals) add(approvalCard(approval, follow));
  }

  async function follow(path, body, onAccepted) {
    let reply;
    composer.querySelector("[role=alert]")?.remove();
    for await (const [name, data] of events(path, body)) {
      if (name === "run.started") onAccepted(data);
      if (name === "text.delta") (reply ??= add(h("p.card.text"))).append(data.text);
      if (name === "text.reset" || name === "message") reply = reply?.remove();
      if (name === "message") add(h("p.card.text", data.content));
      if (name === "tool.finished") add(callBlock(data));
      if (name === "approval.requested") return void add(approvalCard(data.approvals[0], follow));
      if (name === "run.finished")
        return void (
          data.status !== "completed" && add(h("p", badge(data.code ?? data.status), " ", data.detail))
        );
    }
    throw new Error("The stream ended early. The run goes on: see its timeline.");
  }

  function send({ content }) {
    const opening = id ? {} : { agent: agent.value, user: user.value.trim() || null };
    return follow(
      id ? `/conversations/${id}/messages` : "/conversations",
      { ...opening, messages: [{ role: "user", content }] },
      (run) => {
        begin(run.conversation_id);
        add(h("p.card.user.text", content));
        message.value = "";
      },
    );
  }

  if (query.id) restore(await get(`/conversations/${encodeURIComponent(query.id)}`));
  return [
    h("div.row", h("h1", "Chat"), links),
    h("div.row", field("Agent", agent), field("As user", user)),
    log,
    composer,
  ];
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

import { agents, paged } from "../api.js";
import { badge, cells, field, form, h, link, select, submit, table, time } from "../dom.js";

const STATUSES = ["running", "awaiting_approval", "completed", "failed", "cancelled"];
const TYPED = { user: "User", code: "Failure code", tool: "Tool", tool_code: "Call outcome" };

export async function conversations({ query, refresh }) {
  const isFiltered = Object.keys(query).length > 0;
  const listing = table(["Conversation", "Status", "Agent", "User", "Started"], []);
  const nothing = isFiltered
    ? "No conversation matches these filters."
    : "No conversations yet. Start one in Chat.";
  const [known, { isEmpty, footer }] = await Promise.all([
    agents(),
    paged("/conversations", query, listing.tBodies[0], row, nothing),
  ]);
  const apply = (values) => {
    const given = Object.entries({ ...query, ...values }).map(([name, value]) => [name, value.trim()]);
    const { hash } = link(
      "/conversations",
      given.filter(([, value]) => value),
    );
    if (hash === location.hash) refresh();
    else location.hash = hash;
  };
  return [
    h("h1", "Conversations"),
    form(
      apply,
      field("Status", select("status", [["", "Any"], ...STATUSES], query.status)),
      field("With", select("handler", [["", "Anyone"], "agent", "staff"], query.handler)),
      field("Agent", select("agent", [["", "Any"], ...known.map((agent) => agent.name)], query.agent)),
      Object.entries(TYPED).map(([name, title]) =>
        field(title, h("input", { name, value: query[name] ?? "" })),
      ),
      submit("Filter"),
    ),
    isFiltered &&
      h(
        "p.muted",
        query.since && ["Changed since ", time(query.since), ". "],
        link("/conversations", {}, "Clear filters"),
      ),
    !isEmpty && listing,
    footer,
  ];
}

function row({ id, status, handler, agent, user, created_at }) {
  return cells(
    link(`/conversations/${id}`, {}, h("code", id)),
    [badge(status), handler === "staff" && badge("with_staff")],
    agent,
    user ?? "—",
    time(created_at),
  );
}

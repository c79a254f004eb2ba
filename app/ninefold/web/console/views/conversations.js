// The list of conversations. Its filters are in the address.

import { agents, get, readList } from "../api.js";
import { channelBadge } from "../cards/messages.js";
import { address, badge, cells, field, fill, form, h, link, select, submit, table } from "../dom.js";
import { count, sum, time } from "../format.js";
import { may } from "../session.js";

const PATH = "/conversations";
const STATUSES = ["running", "awaiting_approval", "completed", "failed", "cancelled"];
const OUTCOMES = ["open", "confirmed", "assumed", "handed_off", "unresolved"];
const TYPED = {
  topic: "Topic",
  user: "User",
  code: "Failure code",
  tool: "Tool",
  tool_code: "Call outcome",
  check: "Reply check",
};

export async function conversations({ query, signal, refresh, place, whenShown }) {
  // For the API, `status=failed` is only about the last run. Here it finds a failure that others have followed.
  const { status, ...others } = query;
  const asked = { ...(status === "failed" ? { ...others, any_failed: true } : query), preview: true };
  const isShort = (items) => items.at(-1)?.created_at > (place.oldest ?? "9");
  const [known, first] = await Promise.all([agents(), readList(PATH, asked, isShort)]);
  const listing = table(["Conversation", "Status", "Agent", "User", "Started"], []);
  const [items, total, unit] = [[], h("span"), query.tool || query.tool_code ? "call" : "run"];
  const more = form(async () => add(await get(PATH, { ...asked, cursor: next })), h("button", "Show more"));
  let next;

  function add(page) {
    items.push(...page.items);
    listing.tBodies[0].append(...page.items.map((item) => row(item, unit, query)));
    [next, more.hidden, place.oldest] = [page.next, !page.next, items.at(-1)?.created_at];
    const matches = sum(items.map(({ preview }) => preview.matches));
    const found = [matches > 0 && `${count(matches, unit)} in `, count(items.length, "conversation")];
    fill(total, items.length > 0 && [found, next ? " so far. " : ". "]);
  }

  add(first);
  whenShown(() => keepPlace([...listing.tBodies[0].rows], place, signal));
  const isFiltered = Object.keys(query).length > 0;
  const none = `No conversations yet.${may("owner") ? " Start one in Chat." : ""}`;
  return [
    h("h1", "Conversations"),
    filters(query, known, refresh),
    isFiltered && h("p.muted", total, otherFilters(query, unit), link(PATH, {}, "Clear filters")),
    items.length ? listing : h("p.empty", isFiltered ? "No conversation matches these filters." : none),
    more,
  ];
}

/** Newer conversations push the rows down, so the place is that of a row, and not a distance from the top. */
function keepPlace(rows, place, signal) {
  const top = (row) => row.getBoundingClientRect().top;
  const known = rows.find(({ id }) => id === place.row?.id);
  if (known) scrollBy(0, top(known) - place.row.top);
  signal.addEventListener("abort", () => {
    const seen = scrollY > 0 && [...document.querySelectorAll("tbody tr")].find((row) => top(row) >= 0);
    place.row = seen ? { id: seen.id, top: top(seen) } : null;
  });
}

function filters(query, known, refresh) {
  function apply({ action: _, ...values }) {
    const given = Object.entries({ ...query, ...values }).map(([name, value]) => [name, value.trim()]);
    const hash = address(
      PATH,
      given.filter(([, value]) => value),
    );
    if (hash === location.hash) refresh();
    else location.hash = hash;
  }
  const names = new Set([...known.map(({ name }) => name), query.agent].filter(Boolean));
  const element = form(
    apply,
    field(
      "Search",
      h("input", {
        name: "q",
        value: query.q ?? "",
        maxLength: 200,
        placeholder: "Words, a customer or a conversation's id",
      }),
    ),
    field("Outcome", select("outcome", [["", "Any"], ...OUTCOMES], query.outcome)),
    field("Status", select("status", [["", "Any"], ...STATUSES], query.status)),
    field("With", select("handler", [["", "Anyone"], "agent", "staff"], query.handler)),
    field("Agent", select("agent", [["", "Any"], ...names], query.agent)),
    field("Feedback", select("feedback", [["", "Any"], "good", "bad"], query.feedback)),
    Object.entries(TYPED).map(([name, title]) => field(title, h("input", { name, value: query[name] ?? "" }))),
    submit("Filter"),
  );
  element.classList.add("filters");
  return element;
}

/** Those that have no field. */
const otherFilters = (
  { since, ended_since, variant, started_since, started_until, last_variant, channel, had },
  unit,
) => [
  started_since && `Started since ${started_since}${started_until ? ` and before ${started_until}` : ""}, UTC. `,
  since && ["Changed since ", time(since), ". "],
  ended_since && [`Only ${unit}s that ended since `, time(ended_since), ". "],
  variant && `Served by ${variant}. `,
  last_variant && `Last served by ${last_variant}. `,
  channel && `Channel: ${channel}. `,
  had && `Had a ${had.replaceAll("_", " ")}. `,
];

function row(
  { id, status, handler, agent, user, channel, created_at, preview, outcome, topic },
  unit,
  { feedback, check },
) {
  const [path, { text, run_id: run, code, matches }] = [`${PATH}/${id}`, preview];
  const marks = [
    badge(status),
    handler === "staff" && badge("with_staff"),
    outcome && outcome !== "open" && badge(outcome),
    topic && h("small", topic, " "),
    channelBadge({ channel, user }),
    code && link(path, { run }, badge(code)),
    matches > 1 && h("small", count(matches, unit)),
  ];
  const opening = link(path, matches ? { run } : check ? { check } : feedback ? { feedback } : {}, h("code", id));
  const element = cells([opening, h("div.line", text)], marks, agent, user ?? "—", time(created_at));
  return Object.assign(element, { id });
}

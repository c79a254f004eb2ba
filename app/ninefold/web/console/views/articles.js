// The tenant's help centre: its articles, what the agent would find in them, and the questions that they leave open.

import { agents, definitions, get, readList, remove } from "../api.js";
import { articleLink, SEARCH_TOOL } from "../cards/articles.js";
import { address, button, cells, dotted, failure, field, form, h, link, submit, table } from "../dom.js";
import { count, time } from "../format.js";
import { holdClicks } from "../live.js";
import { may } from "../session.js";

export const dismissGap = (query) => remove(`/knowledge-gaps?${new URLSearchParams({ query })}`);

export async function articles(given) {
  const { query, refresh, notice } = given;
  const [warning, shown] = await Promise.all([toolWarning(), query.q ? found(query.q).catch(failure) : listed(given)]);
  const box = h("input", { name: "q", maxLength: 1000, placeholder: "As a customer would ask it", value: query.q ?? "" });
  function ask() {
    const hash = address("/articles", box.value.trim() ? { q: box.value.trim() } : {});
    if (hash === location.hash) refresh();
    else location.hash = hash;
  }
  const links = [link("/articles/gaps", {}, "Gaps"), may("owner") && link("/articles/edit", {}, "Add an article")];
  return [
    h("div.row", h("h1", "Articles"), h("span.end.row", links)),
    warning,
    notice && h("p.card.notice", { role: "status" }, notice),
    form(ask, field("Try a question", box), submit("Search")),
    shown,
  ];
}

async function toolWarning() {
  const all = [...definitions(await agents()).values()];
  if (all.some(({ tools }) => tools.some(({ name }) => name === SEARCH_TOOL))) return null;
  return h("p.card.warn", "No agent can search these articles: ", h("code", "knowledge = true"), " is missing from the agent's configuration.");
}

/** As many pages of a list as the person has asked for, and the button that adds one. */
async function pages(path, { place, refresh }) {
  const { items, next } = await readList(path, {}, ({ length }) => length < place.wanted);
  return [items, next && button("Show more", () => ((place.wanted = items.length + 1), refresh()))];
}

async function listed(given) {
  const [items, more] = await pages("/articles", given);
  const row = (each) => cells(articleLink(each), h("code", each.id), each.language, time(each.updated_at));
  if (items.length) return [table(["Article", "Id", "Language", "Changed"], items.map(row)), more];
  const how = [may("owner") ? "Add one here" : "An owner can add one here", ", or load a folder with "];
  return h("p.empty", "No articles yet. ", how, h("code", "ninefold articles sync FOLDER"), ".");
}

async function found(q) {
  const { items, degraded } = await get("/articles", { q });
  const card = (each) => h("article.card", h("h3", articleLink(each)), h("p.text", { dir: "auto" }, each.passages.join("\n\n")));
  const write = may("owner") && link("/articles/edit", { gap: q }, "Write an article");
  return [
    h("div.row", h("h2", "What the agent would find"), h("span.end", link("/articles", {}, "All articles"))),
    degraded && h("p.warn", "The search by meaning has failed, so this is only what the search by words finds."),
    items.length ? items.map(card) : h("p.empty", "Nothing was found. The agent would have no article for this. ", write),
  ];
}

export async function gaps(given) {
  const { refresh, notice } = given;
  const [warning, [items, more]] = await Promise.all([toolWarning(), pages("/knowledge-gaps", given)]);
  const none = "No gaps. When no article answers a customer's question, it is listed here, so that you can write one.";
  return [
    h("div.row", h("h1", "Gaps"), h("span.end", link("/articles", {}, "All articles"))),
    h("p.muted", "Searches that found nothing, or nothing that the reply used. The most frequent come first."),
    warning,
    notice && h("p.card.notice", { role: "status" }, notice),
    items.length ? items.map((gap) => gapCard(gap, refresh)) : h("p.empty", none),
    more,
  ];
}

function gapCard({ query, count: times, conversation_ids, last_asked_at }, refresh) {
  const dismiss = () => dismissGap(query).then(() => refresh("Dismissed. It comes back if it goes unanswered again."));
  const conversations = conversation_ids.map((id, index) =>
    Object.assign(link(`/conversations/${id}`, {}, index + 1), { ariaLabel: `Conversation ${index + 1}` }),
  );
  return h(
    "article.card",
    h("div.row", h("h3", h("bdi", query)), h("small.end", `Asked ${count(times, "time")}, last on `, time(last_asked_at))),
    h("p.muted", "Conversations, newest first: ", dotted(...conversations)),
    h(
      "div.row",
      link("/articles", { q: query }, "Try it"),
      may("owner") && link("/articles/edit", { gap: query }, "Write an article"),
      may("owner") && holdClicks(form(dismiss, h("button", "Dismiss"))),
    ),
  );
}

// Articles in a conversation: a reply's sources, and what a search showed the model.

import { webLink } from "../../client/elements.js";
import { dotted, folded, h, link } from "../dom.js";

export const SEARCH_TOOL = "search_articles";

export const articleLink = ({ id, title }) => link("/articles/read", { id }, h("bdi", title));

export function sourcesLine(sources) {
  const source = (each) => h("span", articleLink(each), webLink(each.url) && [" (", webLink(each.url, "web page"), ")"]);
  return sources?.length > 0 && h("p.sources", "Sources: ", dotted(...sources.map(source)));
}

export function parsed(value) {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return null;
  }
}

/** Gives null for any other call. */
export function searchedFor(call) {
  const query = call.name === SEARCH_TOOL && parsed(call.arguments)?.query;
  return typeof query === "string" ? ["Searched the articles for ", h("q", h("bdi", query))] : null;
}

/** Gives null for a call that failed, and for a user's own tool that only has the same name. */
export function searchBlock(call) {
  const asked = searchedFor(call);
  const shown = asked && call.outcome === "ok" && parsed(call.result);
  if (!shown) return null;
  const found = shown.result === null ? [] : Object.values(shown);
  if (!found.every((each) => Array.isArray(each?.snippets))) return null;
  const passages = ({ title, snippets }) => folded(String(title), h("p.text", { dir: "auto" }, snippets.join("\n\n")));
  return [h("p", asked, found.length ? ", and found:" : ", and found nothing."), found.map(passages)];
}

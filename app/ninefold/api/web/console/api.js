// The public API. The key is kept only for as long as the tab is.

import { attachmentList } from "../client/attachments.js";
import { Connection, read } from "../client/connection.js";
import { form, h } from "./dom.js";

export const session = {
  get key() {
    return sessionStorage.getItem("ninefold-key");
  },
  change(key) {
    if (key) sessionStorage.setItem("ninefold-key", key);
    else sessionStorage.removeItem("ninefold-key");
    dispatchEvent(new Event("hashchange"));
  },
};

/** A key that the service refuses has been revoked, so the tab signs out. */
export const connection = new Connection("..", (refused) => {
  if (refused && refused === session.key) session.change(null);
  return session.key;
});

export const get = (path, query) => read(connection.request(`${path}?${new URLSearchParams(query)}`));
export const post = (path, body) => read(connection.request(path, { body }));
/** A run that fails after a decision is no fault of the decision, so this gives the run either way. */
export const decide = (path, body) =>
  post(path, body).catch((error) => (error.problem?.tool_calls ? error.problem : Promise.reject(error)));

export const attachmentsOf = (conversationId, attachments) =>
  attachmentList(connection, conversationId, attachments, { photo: "Photo", document: "Document" });

export const agents = async () => (await get("/agents", { limit: 1000 })).items;

/** Draws a list's first page into `into`, and gives a button that adds the next, or the empty state. */
export async function paged(path, query, into, draw, emptyText) {
  let page = await get(path, query);
  if (!page.items.length) return { isEmpty: true, footer: h("p.empty", emptyText) };
  const add = () => {
    into.append(...page.items.map(draw));
    footer.hidden = !page.next;
  };
  const footer = form(
    async () => {
      page = await get(path, { ...query, cursor: page.next });
      add();
    },
    h("button", "Show more"),
  );
  add();
  return { isEmpty: false, footer };
}

// The public API. Signing out ends every request that is under way.

import { read } from "../client/connection.js";
import { session } from "./session.js";

const READ_MS = 60_000; // A report may wait ten seconds for its turn, and then take thirty.

export function get(path, query) {
  const signal = AbortSignal.any([session.ending.signal, AbortSignal.timeout(READ_MS)]);
  return read(session.connection.request(query ? `${path}?${new URLSearchParams(query)}` : path, { signal }));
}

export const post = (path, body, options) =>
  read(session.connection.request(path, { body, signal: session.ending.signal, ...options }));
export const put = (path, body) => post(path, body, { method: "PUT" });
export const remove = (path) => session.connection.request(path, { method: "DELETE", signal: session.ending.signal });

/** Reads a list from its start, and goes on to the next page for as long as `wantsMore(items)` is true. */
export async function readList(path, query = {}, wantsMore = () => true) {
  let { items, next } = await get(path, query);
  while (next && wantsMore(items)) {
    const page = await get(path, { ...query, cursor: next });
    [items, next] = [[...items, ...page.items], page.next];
  }
  return { items, next };
}

export const agents = async () => (await readList("/agents", { limit: 1000 })).items;

/** The first of these agents that is not another's canary. */
export const usualAgent = (known) => known.find(({ name }) => !known.some(({ canary }) => canary?.agent === name));

export const instructionsOf = (agent) => `/agents/${encodeURIComponent(agent)}/instructions`;

/** A browser would resolve "." and "..", even encoded, and so send the request to another route. */
export function articleAt(id) {
  if (/^\.{0,2}$/.test(id)) throw new Error('An article\'s id cannot be empty, "." or "..".');
  return `/articles/${encodeURIComponent(id)}`;
}

/** Gives null if there is no such article. */
export const findArticle = (id) =>
  get(articleAt(id)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

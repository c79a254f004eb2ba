// The public API. Signing out ends every request that is under way.

import { read } from "../client/connection.js";
import { connectionFor, session } from "./session.js";

const READ_MS = 60_000; // A report may wait ten seconds for its turn, and then take thirty.

/** `where()` gives the connection for a request, and the signal that ends it. */
function requests(where) {
  function get(path, query) {
    const [connection, ending] = where();
    const signal = AbortSignal.any([ending, AbortSignal.timeout(READ_MS)]);
    return read(connection.request(query ? `${path}?${new URLSearchParams(query)}` : path, { signal }));
  }

  function send(path, options) {
    const [connection, signal] = where();
    return connection.request(path, { signal, ...options });
  }

  /** Reads a list from its start, and goes on to the next page for as long as `wantsMore(items)` is true. */
  async function readList(path, query = {}, wantsMore = () => true) {
    let { items, next } = await get(path, query);
    while (next && wantsMore(items)) {
      const page = await get(path, { ...query, cursor: next });
      [items, next] = [[...items, ...page.items], page.next];
    }
    return { items, next };
  }

  const post = (path, body, options) => read(send(path, { body, ...options }));
  const put = (path, body) => post(path, body, { method: "PUT" });
  return { get, post, put, readList, remove: (path) => send(path, { method: "DELETE" }) };
}

/** For the current tenant. A change of tenant ends these too. */
export const { get, post, put, remove, readList } = requests(() => [session.connection, session.ending.signal]);

/** The same five, for any tenant of whoever is signed in. */
export function apiFor(tenant) {
  const where = [connectionFor(tenant), session.signedIn.signal];
  return requests(() => where);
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

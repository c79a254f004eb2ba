// The public API. Signing out ends every request that is under way.

import { read } from "../client/connection.js";
import { connectionFor, session } from "./session.js";

const ANSWER_MS = 60_000; // A report may wait ten seconds for its turn, and then take thirty.

/** `where()` gives the connection for a request, and the signal that ends it. */
function requests(where) {
  const inTime = () => AbortSignal.any([where()[1], AbortSignal.timeout(ANSWER_MS)]);
  const get = (path, query) => read(send(query ? `${path}?${new URLSearchParams(query)}` : path, { signal: inTime() }));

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
  const put = (path, body) => post(path, body, { method: "PUT", signal: inTime() });
  return { get, post, put, readList, remove: (path) => send(path, { method: "DELETE", signal: inTime() }) };
}

/** For the current tenant. A change of tenant ends these too. */
export const { get, post, put, remove, readList } = requests(() => [session.connection, session.ending.signal]);

/** The same five, for any tenant of whoever is signed in. */
export function apiFor(tenant) {
  const where = [connectionFor(tenant), session.signedIn.signal];
  return requests(() => where);
}

/**
 * Waits for a change. If no clear answer comes, it may have been made all the same, so `find()` looks for it. Finding
 * nothing proves nothing, since the request may still be on its way.
 */
export async function evenIfUnanswered(changing, find) {
  try {
    return await changing;
  } catch (error) {
    if (error.status < 500 && error.status !== 408) throw error;
    const found = await find().catch(() => null);
    if (found) return found;
    throw new Error(`${error.message} It is not known whether this went through. You can safely try again.`);
  }
}

export const agents = async () => (await readList("/agents", { limit: 1000 })).items;

/** The first of these agents that is not another's canary. */
export const usualAgent = (known) => known.find(({ name }) => !known.some(({ canary }) => canary?.agent === name));

/** These agents and their canaries, by name, for a conversation of the agent `own`. A canary `servesAs` its agent. */
export function definitions(known, own) {
  const canaries = known.flatMap(({ name, canary }) => (canary ? { ...canary.definition, servesAs: name } : []));
  // Of those with one name, the last stays.
  const all = [...canaries, ...known, ...canaries.filter(({ servesAs }) => servesAs === own)];
  return new Map(all.map((each) => [each.name, each]));
}

export const instructionsOf = (agent) => `/agents/${encodeURIComponent(agent)}/instructions`;

/** A browser would resolve "." and "..", even encoded, and so send the request to another route. */
export function articleAt(id) {
  if (/^\.{0,2}$/.test(id)) throw new Error('An article\'s id cannot be empty, "." or "..".');
  return `/articles/${encodeURIComponent(id)}`;
}

/** Gives null if there is no such article. */
export const findArticle = async (id) =>
  get(articleAt(id)).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

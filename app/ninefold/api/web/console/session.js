// Who is signed in, and all that is kept for them. Nothing of it outlasts the key's sign-in or the tab.

import { Connection } from "../client/connection.js";
import { keepInTab, keptInTab } from "../client/storage.js";

const KEY = "ninefold-key";
const PREFIX = "ninefold-console ";
const ROLES = ["viewer", "staff", "owner"];

/** A key that the service refuses has been revoked or has expired, so the tab signs out. */
class KeyConnection extends Connection {
  async request(...given) {
    try {
      return await super.request(...given);
    } catch (error) {
      if (error.status === 401 && session.connection === this) changeKey(null, error.message);
      throw error;
    }
  }
}

function begin(key, reason) {
  const connection = new KeyConnection("..", () => key);
  return { key, reason, connection, me: null, memory: new Map(), ending: new AbortController() };
}

export let session = begin(sessionStorage.getItem(KEY));

/** Without a key it signs out, and `reason` says why. */
export function changeKey(key, reason) {
  session.ending.abort();
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  session = begin(key, reason);
  dispatchEvent(new Event("hashchange"));
}

/** Whether the key has at least this role. */
export const may = (role) => ROLES.indexOf(session.me?.role) >= ROLES.indexOf(role);

/** An object that is the same for this name until the page is reloaded. */
export function remembered(name) {
  if (!session.memory.has(name)) session.memory.set(name, {});
  return session.memory.get(name);
}

export const storageName = (name) => `${PREFIX}${session.me.key_id} ${name}`;

/** What a person has typed or begun. It outlasts a reload too, and `set(null)` forgets it. */
export function draft(name) {
  const [own, place] = [session, storageName(name)];
  return { get: () => keptInTab(place), set: (value) => own === session && keepInTab(place, value) };
}

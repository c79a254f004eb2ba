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

function begin(reason) {
  const key = sessionStorage.getItem(KEY);
  const connection = new KeyConnection("..", () => key);
  return { key, reason, connection, me: null, memory: new Map(), ending: new AbortController() };
}

export let session = begin();

function beginAgain(reason) {
  session.ending.abort();
  session = begin(reason);
  dispatchEvent(new Event("hashchange"));
}

// While this page was in the back/forward cache, another page of the tab may have signed out or changed the key.
addEventListener("pageshow", () => sessionStorage.getItem(KEY) !== session.key && beginAgain());

/** Without a key it signs out, and `reason` says why. */
export function changeKey(key, reason) {
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  beginAgain(reason);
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

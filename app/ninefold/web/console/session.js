// Who is signed in, with a key or as a person, and all that is kept for them. Nothing of it outlasts the tab.

import { Connection, read } from "../client/connection.js";
import { forgetInTab, keepInTab, keptInTab } from "../client/storage.js";
import { asAnybody, askAfresh, returning, signInOffer } from "./sign_in_provider.js";

const KEY = "ninefold-key";
const PREFIX = "ninefold-console ";
const LAST = `${PREFIX}last`; // The person and the tenant that this tab last showed.
const ROLES = ["viewer", "staff", "owner"];

/** A credential that the service refuses has been revoked or has expired, so the tab signs out. */
class ConsoleConnection extends Connection {
  constructor({ key, signedIn }, headers) {
    super("..", () => key);
    Object.assign(this, { signedIn, headers: key ? {} : headers });
  }

  async request(path, options = {}) {
    try {
      return await super.request(path, { ...options, headers: { ...this.headers, ...options.headers } });
    } catch (error) {
      if (error.status === 401 && session.signedIn === this.signedIn) changeKey(null, error.message);
      throw error;
    }
  }
}

// Tabs share the cookie. Naming the person keeps this one from acting as somebody who has since signed in elsewhere.
const connect = (own, person, tenant) =>
  new ConsoleConnection(own, { "Ninefold-Person": person, ...(tenant && { "Ninefold-Tenant": tenant }) });

/** The part of a session that a change of tenant replaces. */
function inTenant(own, me) {
  const connection = connect(own, me?.key_id, me?.tenant);
  return { ...own, me, connection, memory: new Map(), ending: new AbortController() };
}

function begin(reason) {
  const key = sessionStorage.getItem(KEY);
  return inTenant({ key, reason, signedIn: new AbortController(), sharedMemory: new Map() }, null);
}

export let session = begin();

function beginAgain(reason) {
  session.ending.abort();
  session.signedIn.abort();
  session = begin(reason);
  dispatchEvent(new Event("hashchange"));
}

// While this page was in the back/forward cache, another page of the tab may have signed out or changed the key.
addEventListener("pageshow", ({ persisted }) => {
  if (sessionStorage.getItem(KEY) !== session.key || (persisted && !session.key)) beginAgain();
});

const forgetAll = () => forgetInTab((name) => name.startsWith(PREFIX));

/** Without a key it signs the tab out, and `reason` says why. */
export function changeKey(key, reason) {
  // A person whose sign-in has only expired finds their drafts again. `identify` forgets them for anybody else.
  if (key || session.key || !reason) forgetAll();
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  beginAgain(reason);
}

export async function signOut() {
  if (session.me?.kind === "person") {
    await session.connection.request("/sign-out", { method: "POST" });
    askAfresh();
  }
  changeKey(null);
}

const finishing = returning?.catch((error) => (session.refusal = error));

/** Gives `GET /me`, or null if nobody is signed in. */
async function identify(own) {
  if (own.key) return own.connection.get("/me");
  await finishing;
  // A tab that was refused or signed out says why, and does not pass to whoever has the cookie now.
  if (own.refusal || own.reason || !(await signInOffer())) return null;
  const me = await read(asAnybody("/me")).catch((error) => (error.status === 401 ? null : Promise.reject(error)));
  if (me && keptInTab(LAST)?.person !== me.key_id) forgetAll();
  return me;
}

/** Makes this tenant the current one, or else the tab's last. It gives false if nobody is signed in. */
export async function enter(wanted) {
  const own = session;
  const me = own.me ?? (await identify(own));
  if (!me || session.signedIn !== own.signedIn) return false;
  const find = (id) => me.tenants.find((each) => each.id === id);
  const { id: tenant, role } = find(wanted) ?? find(keptInTab(LAST)?.tenant) ?? find(me.tenant);
  if (!session.me) {
    Object.assign(session, { me: { ...me, tenant, role }, connection: connect(own, me.key_id, tenant) });
  } else if (session.me.tenant !== tenant) {
    session.ending.abort(); // What a view has begun must not go on in another tenant.
    session = inTenant(session, { ...me, tenant, role });
  }
  if (me.kind === "person") keepInTab(LAST, { person: me.key_id, tenant });
  if (wanted && wanted !== tenant) {
    throw new Error(`${me.kind === "key" ? "This key has" : "You have"} no role in the tenant ${wanted}.`);
  }
  return true;
}

/** For any tenant of whoever is signed in, whichever is the current one. */
export const connectionFor = (tenant) => connect(session, session.me.key_id, tenant);

/** Whether whoever is signed in has at least this role, in the current tenant or in another. */
export function may(role, tenant = session.me?.tenant) {
  return ROLES.indexOf(session.me?.tenants.find(({ id }) => id === tenant)?.role) >= ROLES.indexOf(role);
}

function objectIn(memory, name) {
  if (!memory.has(name)) memory.set(name, {});
  return memory.get(name);
}

/** An object that is the same for this name until the page is reloaded, or the tenant changes. */
export const remembered = (name) => objectIn(session.memory, name);
export const rememberedAcrossTenants = (name) => objectIn(session.sharedMemory, name);

export const storageName = (name) => `${PREFIX}${session.me.key_id} ${session.me.tenant} ${name}`;

/** What a person has typed or begun. It outlasts a reload too, and `set(null)` forgets it. */
export function draft(name) {
  const [own, place] = [session.signedIn, storageName(name)];
  return { get: () => keptInTab(place), set: (value) => own === session.signedIn && keepInTab(place, value) };
}

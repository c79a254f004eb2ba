// What people are called. A key's id means nothing to a colleague, so it is never a name.

import { session } from "./session.js";

const UNNAMED = "an unnamed key";

/** Where a key has no name, the service stores its id in the name's place. */
const real = (name) => (/^(key|person)_[0-9a-f]{16,}$/.test(name) ? null : name);

export const customerName = (user) => user ?? "Anonymous customer";

export const nameOf = ({ id, name }) => real(name) ?? ((id ?? name) === session.me.key_id ? "you" : UNNAMED);

/** `by` is whatever the caller said, so a key with another name is named as well. */
export function actorName({ by, key_id, key_name }) {
  const name = nameOf({ id: key_id ?? by, name: real(by) ?? key_name });
  return key_name && key_name !== name ? `${name}, with the key ${key_name}` : name;
}

/** Whoever resolved an unknown outcome. */
export const resolverName = ({ resolved_by: by, key_id, key_name }) => actorName({ by, key_id, key_name });

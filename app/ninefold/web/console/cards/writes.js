// A customer's earlier writes, by which staff judge a new one.

import { get } from "../api.js";
import { badge, dotted, h, link } from "../dom.js";
import { time } from "../format.js";
import { fateInShort } from "./fates.js";

const MOST = 10;
const RESOLVED = { happened: ["ok", "happened"], not_happened: ["cancelled", "did not happen"] };

/** A conversation without a user has only its own writes. */
export const whoseWrites = ({ user, conversation_id }) => (user === null ? { conversation_id } : { user });

/** It never fails, because a card without them is better than no card. `writesList` shows the error. */
export const readWrites = (whose) => get("/writes", { ...whose, limit: MOST }).catch((error) => ({ error }));

export function writesList(whose, { items, next, error }) {
  const where = whose.user ? "of this customer" : "in this conversation";
  if (error) return h("p.warn", `The earlier writes ${where} could not be read. ${error.message}`);
  if (!items.length) return h("p.muted", `No earlier writes ${where}.`);
  return h(
    "div.writes",
    h("small", `Earlier writes ${where}`, next && `: the last ${MOST}, and there are more`),
    h("ul", items.map(line)),
  );
}

function line({ conversation_id, tool, summary, arguments: given, outcome, state, fate, created_at }) {
  const mark = RESOLVED[state] ?? [outcome ?? "running"];
  const what = summary ?? h("code", `${tool} ${JSON.stringify(given)}`);
  const when = h("small", link(`/conversations/${conversation_id}`, {}, time(created_at)));
  return h("li", badge(...mark), " ", dotted(what, fateInShort({ fate }), when));
}

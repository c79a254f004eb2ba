// A customer's earlier writes and open requests, by which staff judge a new one.

import { get, readList } from "../api.js";
import { badge, dotted, h, link } from "../dom.js";
import { moment } from "../format.js";
import { fateInShort } from "./fates.js";

const MOST = 10;
const RESOLVED = { happened: ["ok", "happened"], not_happened: ["cancelled", "did not happen"] };

/** A conversation without a user has only its own writes. */
export const whoseWrites = ({ user, conversation_id }) => (user === null ? { conversation_id } : { user });

/** It never fails, because a card without them is better than no card. The lists show the error. */
export async function readHistory(whose) {
  const reads = [
    get("/writes", { ...whose, limit: MOST }),
    readList("/approvals", { ...whose, order: "longest_wait" }),
  ];
  const [writes, requests] = await Promise.all(reads.map((each) => each.catch(({ message }) => ({ error: message }))));
  return { writes, requests };
}

const whatOf = ({ summary, tool, arguments: given }) => summary ?? h("code", `${tool} ${JSON.stringify(given)}`);

/** One that made the same call as `own` is marked. */
export function writesList(whose, { items, next, error }, own) {
  const where = whose.user ? "of this customer" : "in this conversation";
  if (error) return h("p.warn", `The earlier writes ${where} could not be read. ${error}`);
  if (!items.length) return h("p.muted", `No earlier writes ${where}.`);
  return h(
    "div.writes",
    h("small", `Earlier writes ${where}`, next && `: the last ${MOST}, and there are more`),
    h("ul", items.map((each) => writeLine(each, own))),
  );
}

function writeLine(write, own) {
  const { conversation_id, outcome, state, fate, created_at } = write;
  const when = h("small", link(`/conversations/${conversation_id}`, {}, moment(created_at)));
  return h(
    "li",
    badge(...(RESOLVED[state] ?? [outcome ?? "running"])),
    " ",
    own && ifSame(write, own),
    dotted(whatOf(write), fateInShort({ fate }), when),
  );
}

const sorted = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value);
const callOf = ({ tool, arguments: given }) => JSON.stringify([tool, given], sorted);
const ifSame = (other, own) => callOf(other) === callOf(own) && [badge("asked", "the same request"), " "];

/** The customer's open requests other than `own`. One that asks for the same call is marked. */
export function requestsList(own, { items, error }) {
  if (error) return h("p.warn", `The customer's other open requests could not be read. ${error}`);
  const line = (other) => {
    const isHere = other.conversation_id === own.conversation_id;
    const where = isHere
      ? "in this conversation"
      : link(`/desk/${other.conversation_id}`, {}, "in another conversation");
    const whose = other.approver === "user" && "for the customer to confirm";
    return h("li", ifSame(other, own), dotted(whatOf(other), whose, where, h("small", moment(other.created_at))));
  };
  const others = items.filter(({ id }) => id !== own.id);
  return others.length > 0 && h("div.requests", h("small", "This customer also has open"), h("ul", others.map(line)));
}

// What people and the agent said, and who had the conversation.

import { attachmentList } from "../../client/attachments.js";
import { badge, dotted, h } from "../dom.js";
import { time } from "../format.js";
import { session } from "../session.js";
import { sourcesLine } from "./articles.js";

const AUTHORS = { user: "User", agent: "Agent", staff: "Staff", service: "The service, in the agent's name" };
const CAUSES = {
  model: "Handed off by the model",
  tool: "Handed off by a tool",
  rule: "Handed off by a reply rule",
  code: "Handed off after a failure",
  user: "Handed off by the user",
  staff: "Handed off by staff",
};

/** A plain card, as in a chat, has no time and names only staff. */
export function messageCard(conversationId, message, { isPlain = false } = {}) {
  const { author, content, queued, key_name, created_at, attachments, sources } = message;
  return h(
    `article.card.${author}`,
    h(
      "div.row",
      (!isPlain || author === "staff") && h("h3", AUTHORS[author]),
      queued && badge("queued"),
      !isPlain && h("small.end", dotted(key_name, time(created_at))),
    ),
    h("div.text", content),
    sourcesLine(sources),
    attachmentList(session.connection, conversationId, attachments, { photo: "Photo", document: "Document" }),
  );
}

export const whyHandedOff = ({ cause, code, reason }) => dotted(CAUSES[cause], code, reason);

export function handlerLine(change) {
  const at = change.created_at ?? change.started_at;
  const when = h("small", dotted(change.key_id && change.cause !== "user" && change.key_id, at && time(at)));
  if (change.handler === "agent") return h("p.event", "Staff gave the conversation back. ", when);
  return h("p.event", badge("with_staff"), " ", whyHandedOff(change), " ", when);
}

export const endingLine = ({ code, status, detail }) => h("p.event", badge(code ?? status), " ", detail);

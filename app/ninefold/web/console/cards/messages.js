// What people and the agent said, and who had the conversation.

import { attachmentList } from "../../client/attachments.js";
import { badge, dotted, h } from "../dom.js";
import { moment, time } from "../format.js";
import { actorName } from "../names.js";
import { session } from "../session.js";
import { sourcesLine } from "./articles.js";

const AUTHORS = { user: "User", agent: "Agent", staff: "Staff", service: "The service, in the agent's name" };
const MEDIA = { email: "E-mail", sms: "SMS", whatsapp: "WhatsApp" };
const CAUSES = {
  model: "Handed off by the model",
  tool: "Handed off by a tool",
  rule: "Handed off by a reply rule",
  code: "Handed off after a failure",
  user: "Handed off by the user",
  staff: "Handed off by staff",
};

/** A plain card, as in a chat, has no time and names only staff. Given the `customer`'s name, it is the desk's. */
export function messageCard(conversationId, message, { isPlain = false, customer } = {}) {
  const { author, content, queued, by, key_name, created_at, attachments, sources } = message;
  const writer = (author === "staff" ? (by ?? key_name) : author === "user" && customer) || AUTHORS[author];
  return h(
    `article.card.${author}`,
    h(
      "div.row",
      (!isPlain || author === "staff") && h("h3", writer),
      queued && !customer && badge("queued"),
      !isPlain && h("small.end", dotted(key_name !== writer && key_name, (customer ? moment : time)(created_at))),
    ),
    h("div.text", { dir: "auto" }, content),
    sourcesLine(sources),
    attachmentList(session.connection, conversationId, attachments, { photo: "Photo", document: "Document" }),
  );
}

export const whyHandedOff = ({ cause, code, reason }) => dotted(CAUSES[cause], code, reason);

export const channelBadge = ({ channel, user }) =>
  channel && badge("waiting", `${MEDIA[user.split(":")[0]]} · ${channel}`);

/** The messages that a channel could not deliver. They look sent in the conversation itself. */
export const undeliveredCards = (items = []) =>
  items.map(({ text, error, created_at }) =>
    h(
      "article.card",
      h(
        "div.row",
        h("h3", error.startsWith("no_answer") ? "May not have arrived" : "Not delivered"),
        badge("failed", error),
        h("small.end", moment(created_at)),
      ),
      h("div.text", { dir: "auto" }, text),
    ),
  );

export function handlerLine(change) {
  const at = change.created_at ?? change.started_at;
  const when = h("small", dotted(change.key_id && change.cause !== "user" && actorName(change), at && moment(at)));
  if (change.handler === "agent") return h("p.event", "Staff gave the conversation back. ", when);
  return h("p.event", whyHandedOff(change), " · ", when);
}

export const endingLine = ({ code, status, detail }) => h("p.event", badge(code ?? status), " ", detail);

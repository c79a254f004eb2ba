// What a customer has written while an approval is open. Whoever approves must have read it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { customerName } from "../names.js";
import { messageCard } from "./messages.js";

export const writtenSince = ({ queued_messages }, messages) =>
  queued_messages ? messages.filter(({ author }) => author === "user").slice(-queued_messages) : [];

/** If they cannot be read, none is shown, and so the service refuses the approval. */
export const readWaitingMessages = (approval) =>
  get(`/conversations/${approval.conversation_id}`).then(({ messages }) => writtenSince(approval, messages), () => []);

export const waitingMessages = ({ conversation_id, user }, messages) => [
  h("p.warn", "The customer has written since. Read this before you decide."),
  messages.map((message) => messageCard(conversation_id, message, { customer: customerName(user) })),
];

/** A decision that says how many of the waiting messages its maker was shown. */
export const havingRead = (decision, count) => (count ? { ...decision, messages_read: count } : decision);

export const isUnread = (error) => error?.problem?.code === "unread_messages";

// What a customer has written while an approval is open. Whoever approves must have read it.

import { get } from "../api.js";
import { h } from "../dom.js";
import { messageCard } from "./messages.js";

/** If they cannot be read, none is shown, and so the service refuses the approval. */
export const readWaitingMessages = ({ conversation_id }) =>
  get(`/conversations/${conversation_id}`).then(({ messages }) => messages.filter(({ queued }) => queued), () => []);

export const waitingMessages = ({ conversation_id }, messages) => [
  h("p.warn", "The customer has written since. Read this before you decide."),
  messages.map((message) => messageCard(conversation_id, message)),
];

/** A decision that says how many of the waiting messages its maker was shown. */
export const havingRead = (decision, count) => (count ? { ...decision, messages_read: count } : decision);

export const isUnread = (error) => error?.problem?.code === "unread_messages";

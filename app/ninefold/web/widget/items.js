// Draws one item of a conversation for the customer. Calls, codes and errors are for developers, and are left out.

import { attachmentList } from "../client/attachments.js";
import { h, webLink } from "../client/elements.js";
import { drawApproval, drawReceipt } from "./approvals.js";
import { button } from "./controls.js";
import { fileChip } from "./files.js";
import { markdown, plainText } from "./markdown.js";

// The word for each refusal of a request, by its code or its status.
const REFUSALS = {
  conversation_too_large: "conversationFull",
  user_storage_full: "storageFull",
  quota_exceeded: "overLimit",
  agent_not_allowed: "unavailable",
  unknown_agent: "unavailable",
  408: "tooSlow",
  413: "tooLong",
  429: "tooFast",
};

export const refusalWord = ({ code, status }) => REFUSALS[code] ?? REFUSALS[status];

export function bubble(author, text, words, attachments) {
  const content = text && (author === "user" ? plainText(text.trim()) : markdown(text, words));
  return h(
    `div.message.${author}`,
    { part: `message ${author}` },
    h("span.author", words[author]),
    attachments,
    text && h("div.bubble", { part: `bubble ${author}-bubble` }, content),
  );
}

export const notice = (text) => h("p.notice", { part: "notice" }, text);

/** `view` has the `chat`, the `words`, `focus()`, and `edit(text, files)`, which puts a message back in the form. */
export function drawItem(item, view) {
  if (item.kind === "message") return drawMessage(item, view);
  if (item.kind === "approval") return drawApproval(item, view);
  if (item.kind === "receipt") return drawReceipt(item, view);
  if (item.kind === "handler") return notice(view.words[item.handler === "staff" ? "withStaff" : "withAgent"]);
  const word = item.kind === "ending" && item.status === "failed" && failureWord(item, view.chat.timeline);
  return word && notice(view.words[word]);
}

/** The messages that a run was to answer. */
export const askedIn = ({ run_id }, { items }) => items.filter((item) => item.author === "user" && item.run_id === run_id);

/** Why a run failed. There is no word for it if the service has apologised in a message. */
export function failureWord(run, timeline) {
  const { code, reply } = run;
  if (reply && ["reply_withheld", "leaked_tool_call"].includes(code)) return null;
  const hasFiles = askedIn(run, timeline).some(({ attachments }) => attachments?.length);
  if (hasFiles && ["provider_rejected", "filtered_reply", "context_overflow"].includes(code)) return "fileRefused";
  return { filtered_reply: "rephrase", context_overflow: "tooMuch" }[code] ?? "failed";
}

function drawMessage(message, view) {
  const [{ chat, words }, { files, created_at }] = [view, message];
  const attachments = files
    ? h("div.attachments", files.map((file) => fileChip(file)))
    : attachmentList(chat.connection, message.conversation_id, message.attachments, words);
  const element = bubble(message.author, message.content, words, attachments);
  if (message.sources?.length) element.append(drawSources(message.sources, words));
  if (created_at) element.title = view.timeOf(created_at);
  if (message.queued && message.author === "user") element.append(h("p.state", words.queued));
  else if (message.state && message.state !== "stored") element.append(...drawUnsent(message, view).filter(Boolean));
  return element;
}

function drawSources(sources, words) {
  const items = sources.map(({ title, url }) => h("li", { dir: "auto" }, webLink(url, title) ?? title));
  return h("div.sources", { part: "sources" }, words.sources, h("ul", items));
}

function drawUnsent(message, { chat, words, focus, edit }) {
  const { state, error, files, hasLostFiles } = message;
  const discard = button(words.discard, () => (chat.discard(message), focus()), ".quiet");
  const takeBack = () => (chat.discard(message), edit(message.content, files));
  const reason = error && refusalWord(error);
  if (state === "failed") {
    const again = () => (chat.sendAgain(message), focus());
    // A message that may have arrived after all must keep its key, so it cannot be edited.
    const mayEdit = error?.isRefusal || !message.request;
    const actions = [!hasLostFiles && button(words.tryAgain, again), mayEdit && button(words.edit, takeBack), discard];
    return [h("p.state.bad", { role: "alert" }, words[unsentWord(message, reason)]), h("div.actions", actions)];
  }
  const progress = h("progress", { ariaLabel: words.uploading, value: 0 });
  return [
    reason && h("p.state.bad", { role: "alert" }, words[reason]),
    h(`p.state.${state}`, words[state]),
    files ? h("div.upload", progress, button(words.cancel, takeBack, ".quiet")) : state === "retrying" && discard,
  ];
}

function unsentWord({ error, files, hasLostFiles }, reason) {
  if (hasLostFiles) return "attachAgain";
  if (files && reason === "tooLong") return "filesTooLarge";
  if (files && error?.code === "invalid_history") return "fileNotTaken";
  return reason ?? (error?.isRefusal ? "notSent" : "timedOut");
}

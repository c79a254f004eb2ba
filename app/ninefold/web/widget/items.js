// Draws one item of a conversation for the customer. Calls, codes and errors are for developers, and are left out.

import { attachmentList } from "../client/attachments.js";
import { h } from "../client/elements.js";

export const button = (title, onclick, look = "") => h(`button${look}`, { type: "button", part: "button", onclick }, title);

export function bubble(author, text, words, attachments) {
  const paragraphs = text.trim().split(/\n\s*\n/);
  return h(
    `div.message.${author}`,
    { part: `message ${author}` },
    h("span.author", words[author]),
    attachments,
    text &&
      h(
        "div.bubble",
        { part: `bubble ${author}-bubble` },
        paragraphs.map((each) => h("p", { dir: "auto" }, each)),
      ),
  );
}

/** `view` has the `chat`, the `words`, `focus()`, and `edit(text, files)`, which puts a message back in the form. */
export function drawItem(item, view) {
  const notice = (text) => h("p.notice", { part: "notice" }, text);
  if (item.kind === "message") return drawMessage(item, view);
  if (item.kind === "approval") return drawApproval(item, view);
  if (item.kind === "handler") return notice(view.words[item.handler === "staff" ? "withStaff" : "withAgent"]);
  return item.kind === "ending" && item.status === "failed" && notice(view.words.failed);
}

function drawMessage(message, { chat, words, focus, edit }) {
  const { files, hasLostFiles } = message;
  const attachments = files
    ? h("p.state", files.map(({ name }) => name).join(", "))
    : attachmentList(chat.connection, message.conversation_id, message.attachments, words);
  const element = bubble(message.author, message.content, words, attachments);
  const state = message.queued && message.author === "user" ? "queued" : message.state;
  if (state === "failed") {
    const reasons = {
      body_too_large: "tooLong",
      conversation_too_large: "conversationFull",
      user_storage_full: "storageFull",
    };
    if (files) Object.assign(reasons, { body_too_large: "filesTooLarge", invalid_history: "fileNotTaken" });
    const reason = hasLostFiles ? "attachAgain" : (reasons[message.error?.code] ?? "notSent");
    const again = () => (chat.send(message.content, files), focus());
    const change = () => (chat.discard(message), edit(message.content, files));
    element.append(
      h("p.state.bad", { role: "alert" }, words[reason]),
      // A message that may have arrived after all must keep its key, so it cannot be edited.
      h(
        "div.actions",
        !hasLostFiles && button(words.tryAgain, again),
        (message.error?.isFinal || hasLostFiles) && button(words.edit, change),
      ),
    );
  } else if (state === "queued" || state === "retrying" || state === "sending") {
    element.append(h(`p.state.${state}`, words[state]));
  }
  return element;
}

function drawApproval({ approval, state }, { chat, words, focus }) {
  const card = (...children) => h(`div.approval.${state}`, { part: "approval" }, children);
  if (state !== "open") return card(describe(approval), h("p.state", words[state]));
  if (approval.approver !== "user") return card(describe(approval), h("p", words.waitingForStaff));
  const problem = h("p.state.bad", { role: "alert" });
  const decide = (approve) => async () => {
    focus();
    problem.textContent = "";
    for (const each of choices) each.disabled = true;
    await chat.decide(approval.id, { approve }).catch(() => {
      problem.textContent = words.notAnswered;
      for (const each of choices) each.disabled = false;
    });
  };
  const choices = [button(words.yes, decide(true), ".primary"), button(words.no, decide(false))];
  const question = card(h("p", words.confirm), describe(approval), h("div.actions", choices), problem);
  return Object.assign(question, { role: "group", ariaLabel: words.confirm });
}

/** The tool's summary. Without one, the call is spelt out, so that nobody approves what they cannot see. */
function describe({ summary, tool, arguments: given }) {
  if (!summary && !given) return "";
  const details = summary ? "" : spell(given);
  const text = summary ?? `${plainName(tool).replace(/^./, (first) => first.toUpperCase())}${details && ` (${details})`}.`;
  return h("p.summary", { dir: "auto" }, text);
}

const plainName = (name) => name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_-]+/g, " ").toLowerCase();

function spell(value, isInner) {
  if (value === null || typeof value !== "object") return String(value);
  if (JSON.isRawJSON?.(value)) return value.rawJSON;
  const parts = Array.isArray(value)
    ? value.map((each) => spell(each, true))
    : Object.entries(value)
        .filter(([, each]) => each !== null)
        .map(([name, each]) => `${plainName(name)}: ${spell(each, true)}`);
  return isInner ? `(${parts.join(", ")})` : parts.join(", ");
}

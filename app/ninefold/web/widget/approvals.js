// Draws what the service itself says of a write: the question before it, and the receipt of what became of it.
// Both stand outside any bubble, where no Markdown can put anything.

import { h } from "../client/elements.js";
import { button, icon } from "./controls.js";

const FATES = {
  waiting: ["receiptWaiting", "clock"],
  under_way: ["receiptUnderWay", "clock"],
  done: ["receiptDone", "tick"],
  fell_back: ["receiptFellBack", "warning"],
  not_run: ["receiptNotRun", "cross"],
  no_effect: ["receiptNoEffect", "cross"],
  may_have_run: ["receiptMayHaveRun", "warning"],
};

/** A write has one card: its approval while that is open, and then its receipt. */
export function withOneCardEach(items) {
  const hasReceipt = new Set(items.filter(({ kind }) => kind === "receipt").map(({ id }) => id));
  const asked = new Set(items.filter(({ state }) => state === "open").map(({ receiptId }) => receiptId));
  return items.filter(({ kind, id, state, receiptId }) =>
    kind === "receipt" ? !asked.has(id) : state === "open" || !hasReceipt.has(receiptId),
  );
}

export function drawReceipt(receipt, { chat, words }) {
  const { id, fate, isLate } = receipt;
  const [word, sign] = FATES[fate] ?? FATES.may_have_run;
  const { approval, state } = chat.timeline.items.findLast(({ receiptId }) => receiptId === id) ?? {};
  // Under a write that failed, "Approved" would mislead.
  const decision = (state !== "approved" || ["clock", "tick"].includes(sign)) && words[state];
  const remarks = [words.receipt, isLate && words.receiptUpdate, decision];
  return h(
    `div.receipt.${sign}`,
    { part: `receipt ${fate}`, role: "group", ariaLabel: words.receipt },
    icon(sign),
    h(
      "div",
      describe({ ...approval, ...receipt }, true),
      h("p.fate", words[word]),
      h("p.remarks", remarks.filter(Boolean).join(" · ")),
    ),
  );
}

export function drawApproval({ approval, state, receiptId }, { chat, words, focus }) {
  const card = (...children) => h(`div.approval.${state}`, { part: "approval" }, children);
  if (state !== "open") return card(describe(approval), h("p.state", words[state]));
  const problem = h("p.state.bad", { role: "alert" });
  const answer = (send) => async () => {
    focus();
    problem.textContent = "";
    for (const each of choices) each.disabled = true;
    await send().catch(() => {
      problem.textContent = words.notAnswered;
      for (const each of choices) each.disabled = false;
    });
  };
  const decide = (approve) => answer(() => chat.decide(approval.id, { approve }));
  const isForStaff = approval.approver !== "user";
  const choices = isForStaff
    ? [button(words.withdraw, answer(() => chat.withdraw(approval.id)))]
    : [button(words.yes, decide(true), ".primary"), button(words.no, decide(false))];
  if (isForStaff) return card(describe(approval, receiptId), h("p", words.waitingForStaff), h("div.actions", choices), problem);
  const question = card(h("p", words.confirm), describe(approval), h("div.actions", choices), problem);
  return Object.assign(question, { role: "group", ariaLabel: words.confirm });
}

/** The tool's summary. Without one, the call is spelt out, so that nobody approves what they cannot see. */
function describe({ summary, tool, arguments: given }, isWrite) {
  if (!summary && !given && !isWrite) return "";
  const details = summary ? "" : spell(given ?? {});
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

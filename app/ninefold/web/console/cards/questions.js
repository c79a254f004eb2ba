// What waits for a person, which is an approval, an unknown outcome or a follow-up: how each is asked, and answered.

import { badge, choice, code, dotted, field, form, h, link, submit } from "../dom.js";
import { time, wait } from "../format.js";
import { draft, may, session } from "../session.js";
import { fateInFull } from "./fates.js";

const NAMELESS = "console"; // Who decides, if the key has no name.

/** `act(body)` sends the answer. The parts are those that change once it has been given. */
export function questionCard(kind, item, act) {
  const where = link(`/conversations/${item.conversation_id}`, {}, "conversation");
  const mark = h("span.row", kind.mark(item), h("small", "waiting for ", wait(item.created_at)));
  const [note, writes, messages] = [h("div", kind.note(item)), h("div"), h("div")];
  const actions = may("staff")
    ? form((values) => act(kind.body(values)), kind.controls(item))
    : h("p.muted", "This key may only read.");
  const element = h(
    "article.card",
    h("div.row", h("h3", h("code", item.tool)), mark, h("small.end", dotted(item.user, time(item.created_at), where))),
    item.summary && h("p.text", h("strong", { lang: item.locale }, item.summary)),
    item.summary && numberFormat(item.locale),
    code(item.arguments),
    note,
    writes,
    messages,
    actions,
  );
  return { element, mark, note, writes, messages, actions };
}

/** A summary is written for the customer, whose "4.990" may be a thousand times the reader's. */
function numberFormat(locale = "en") {
  const example = (1234567.5).toLocaleString(locale);
  return example !== "1,234,567.5" && h("p.warn", `This is in the customer's format (${locale}), where 1234567.5 is ${example}.`);
}

/** Says who answered. `wasSent` is false if the answer had been given before this person's click. */
function verdict(what, { by, key_id, key_name, at, isAsMeant }, { meant, wasSent }) {
  const { me } = session;
  const isOwn = wasSent && isAsMeant && key_id === me.key_id && [me.name, me.key_id].includes(by);
  const said = isOwn ? what[0].toUpperCase() + what.slice(1) : `Already ${what}`;
  const tooLate = meant && !isOwn && " Your click changed nothing.";
  const key = key_name && key_name !== by ? `, with the key ${key_name}` : ""; // `by` is whatever the caller said.
  return h("p", h("strong", `${said} by ${by}${key}.`), tooLate, " ", h("small", time(at)));
}

export const APPROVAL = {
  path: "/approvals",
  mark: ({ approver }) => badge("awaiting_approval", `needs ${approver} approval`),
  note: ({ reason, expires_at }) =>
    h("p", h("span.muted", "When it was asked: "), reason, " ", h("small", "Expires ", time(expires_at))),
  controls({ id }) {
    const onkeydown = (event) => event.key !== "Enter"; // Typing a reason decides nothing.
    const reason = h("input", { name: "reason", maxLength: 2000, placeholder: "optional", onkeydown });
    const kept = draft(`reason ${id}`);
    Object.assign(reason, { value: kept.get() ?? "", oninput: () => kept.set(reason.value) });
    const title = "Reason, which the model reads if you refuse";
    return [field(title, reason), choice("Refuse", "refuse"), submit("Approve", "approve")];
  },
  body: ({ action, reason }) => ({
    approve: action === "approve",
    reason: reason || null,
    by: session.me.name ?? NAMELESS,
  }),
  isOpen: ({ state }) => state === "open",
  isUnderWay: ({ run }) => run.status === "running",
  settledMark: ({ state }) => badge(state),
  settledNote: ({ reason }) => h("p.muted", reason),
  outcome({ state, user, decision, call, run }, click) {
    const next = call.fate === "waiting" && run.approvals[0];
    const fate = next ? h("strong.warn", `Not run yet: it also needs ${next.approver} approval.`) : fateInFull(call);
    return [
      decidedBy(state, user, decision, click),
      decision?.reason && state !== "expired" && h("p.text", `Reason: ${decision.reason}`),
      h("p", fate, " ", call.outcome && badge(call.outcome)),
      state === "approved" && call.result && code(call.result),
      run.code && h("p", "The run then failed: ", badge(run.code)),
      run.reply && h("p.text", h("span.muted", "The agent answered: "), run.reply),
    ];
  },
};

function decidedBy(state, user, decision, click) {
  if (state === "withdrawn") return h("p", h("strong", "Withdrawn: the run ended before anybody decided."));
  if (state === "expired") return h("p", h("strong", "Expired before anybody decided."));
  const { by, key_id, key_name, approve, decided_at: at } = decision;
  const who = !by || by === NAMELESS ? key_id : by === user && !key_name ? `the customer ${by}` : by;
  return verdict(state, { by: who, key_id, key_name, at, isAsMeant: approve === click.meant?.approve }, click);
}

export const EFFECT = {
  path: "/effects",
  mark: () => badge("outcome_unknown"),
  note: ({ idempotency_key, reconcile_tries }) =>
    h(
      "p",
      "This write was cut off, and may have run. Look it up in the tool's own system by its key, ",
      h("code", idempotency_key),
      ".",
      reconcile_tries > 0 && " The tool's own check has not settled it so far.",
    ),
  controls: () => [choice("It happened", "yes"), choice("It did not happen", "no")],
  body: ({ action }) => ({ happened: action === "yes" }),
  isOpen: ({ state }) => state === "unknown",
  isUnderWay: () => false,
  settledMark: () => badge("resolved"),
  settledNote: ({ idempotency_key }) => h("p.muted", "Its key was ", h("code", idempotency_key), "."),
  outcome({ state, resolved_by: by, key_id, key_name, resolved_at: at }, click) {
    const happened = state === "happened";
    return [
      verdict("resolved", { by, key_id, key_name, at, isAsMeant: happened === click.meant?.happened }, click),
      h("p", happened ? "It happened." : "It did not happen, and may be tried again. It is now a follow-up."),
    ];
  },
};

export const FOLLOW_UP = {
  path: "/effects",
  query: { follow_up: true },
  action: "/followed-up",
  mark: () => badge("follow_up", "did not happen"),
  note: ({ conversation_id, resolved_by, resolved_at }) => [
    h("p", "The customer may still be waiting for it. ", link(`/desk/${conversation_id}`, {}, "Open it at the desk")),
    h("p.muted", dotted("Resolved", resolved_by, time(resolved_at))),
  ],
  controls: () => choice("Mark as followed up", "done"),
  body: () => ({}),
  isOpen: ({ needs_follow_up }) => needs_follow_up,
  isUnderWay: () => false,
  settledMark: () => badge("resolved", "followed up"),
  settledNote: () => null,
  outcome: (_, { wasSent }) => h("p", h("strong", wasSent ? "Followed up." : "Somebody else has followed it up.")),
};

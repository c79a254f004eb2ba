// What waits for a person, which is an approval, an unknown outcome or a follow-up: how each is asked, and answered.

import { badge, choice, code, dotted, field, folded, form, h, submit } from "../dom.js";
import { moment, wait } from "../format.js";
import { actorName, nameOf, resolverName } from "../names.js";
import { draft, may, session } from "../session.js";
import { fateInFull } from "./fates.js";

const SAY_IT_YOURSELF = "The agent has said nothing, so the customer sees only the receipt. Tell them the rest yourself.";

/** `act(body)` sends the answer. The parts are those that change once it has been given. */
export function questionCard(kind, item, act) {
  const mark = h("div.row", kind.mark(item), h("small.end", wait(item.created_at)));
  const [note, history, messages] = [h("div", kind.note(item)), h("div"), h("div")];
  const actions = may("staff")
    ? form((values) => act(kind.body(values)), kind.controls(item))
    : h("p.muted", "You may only read.");
  const element = h(
    "article.card.question",
    { ariaLabel: kind.title },
    mark,
    h("h3.text", { lang: item.locale ?? "" }, item.summary ?? item.tool),
    item.summary && numberFormat(item.locale),
    callFacts(item),
    note,
    history,
    messages,
    actions,
  );
  return { element, mark, note, history, messages, actions };
}

/** A text is quoted if it could pass for a number, or hides anything at its ends or between lines. */
function callFacts({ tool, arguments: given }) {
  const isPlain = (value) =>
    typeof value === "string" && /^\p{L}[^\p{C}]*(?<!\s)$/u.test(value) && !/^(true|false|null)$/.test(value);
  const fact = ([name, value]) => [h("dt", name), h("dd", h("bdi", isPlain(value) ? value : JSON.stringify(value)))];
  return h("div.facts", h("code", tool), h("dl", Object.entries(given ?? {}).map(fact)));
}

/** A summary is written for the customer, whose "4.990" may be a thousand times the reader's. */
function numberFormat(locale = "en") {
  const example = (1234567.5).toLocaleString(locale);
  return (
    example !== "1,234,567.5" &&
    h("p.warn", `This is in the customer's format (${locale}), where 1234567.5 is ${example}.`)
  );
}

/** Says who answered. `wasSent` is false if the answer had been given before this person's click. */
function verdict(what, who, { key_id, at, isAsMeant }, { meant, wasSent }) {
  const isOwn = wasSent && isAsMeant && key_id === session.me.key_id;
  const said = isOwn ? what[0].toUpperCase() + what.slice(1) : `Already ${what}`;
  const tooLate = meant && !isOwn && " Your click changed nothing.";
  return h("p", h("strong", `${said} by ${who}.`), tooLate, " ", h("small", moment(at)));
}

function decisionControls({ id }) {
  const onkeydown = (event) => event.key !== "Enter"; // Typing a reason decides nothing.
  const reason = h("input", { name: "reason", maxLength: 2000, placeholder: "optional", onkeydown });
  const kept = draft(`reason ${id}`);
  Object.assign(reason, { value: kept.get() ?? "", oninput: () => kept.set(reason.value) });
  return [field("Reason. The customer may read it", reason), choice("Refuse", "refuse"), submit("Approve", "approve")];
}

/** Consent is the customer's to give. Staff can only pass it on, and must first say that this is what they do. */
function consentControls() {
  const buttons = [choice("Decline for them", "refuse"), choice("Confirm for them", "approve")];
  const enable = (isOn) => buttons.forEach((each) => (each.disabled = !isOn));
  const told = h("input", {
    type: "checkbox",
    onchange: () => enable(told.checked),
    onkeydown: ({ key }) => key !== "Enter",
  });
  enable(false);
  return [h("label.check", told, "The customer has told me their answer"), buttons];
}

export const APPROVAL = {
  title: "Approval",
  path: "/approvals",
  mark: ({ approver }) =>
    approver === "staff"
      ? badge("awaiting_approval", "needs staff approval")
      : badge("waiting", "the customer is asked to confirm"),
  note: ({ reason, expires_at }) => h("p.muted", "When it was asked: ", reason, " Expires ", moment(expires_at), "."),
  controls: (item) => (item.approver === "staff" ? decisionControls(item) : consentControls()),
  body: ({ action, reason }) => ({ approve: action === "approve", reason: reason || null }),
  isOpen: ({ state }) => state === "open",
  isUnderWay: ({ run }) => run.status === "running",
  settledMark: ({ state }) => badge(state),
  settledNote: ({ reason }) => h("p.muted", reason),
  outcome(approval, click) {
    const { state, decision, call, run } = approval;
    const next = call.fate === "waiting" && run.approvals[0];
    const fate = next ? h("strong.warn", `Not run yet: it also needs ${next.approver} approval.`) : fateInFull(call);
    return [
      decidedBy(approval, click),
      decision?.reason && state !== "expired" && h("p.text", `Reason: ${decision.reason}`),
      h("p", fate, " ", call.outcome && badge(call.outcome)),
      state === "approved" &&
        call.result &&
        (call.fate === "done" ? folded("Result", code(call.result)) : code(call.result)),
      run.code && h("p", "The run then failed: ", badge(run.code)),
      run.reply && h("p.text", h("span.muted", "The agent answered: "), run.reply),
      decision && !next && run.status === "completed" && !run.reply && h("p.warn", SAY_IT_YOURSELF),
    ];
  },
};

/** For whoever is the customer, as in a chat of their own. */
export const OWN_APPROVAL = { ...APPROVAL, controls: decisionControls };

function decidedBy({ state, user, decision, withdrawn_by }, click) {
  const withdrawn = withdrawn_by ? `Withdrawn by ${nameOf(withdrawn_by)}` : "Withdrawn";
  if (state === "withdrawn") return h("p", h("strong", `${withdrawn} before anybody decided.`));
  if (state === "expired") return h("p", h("strong", "Expired before anybody decided."));
  const { by, key_id, key_name, approve, decided_at: at } = decision;
  const who = by && by === user && !key_name ? `the customer ${by}` : actorName(decision);
  return verdict(state, who, { key_id, at, isAsMeant: approve === click.meant?.approve }, click);
}

export const EFFECT = {
  title: "Unknown outcome",
  path: "/effects",
  mark: () => badge("outcome_unknown", "unknown outcome"),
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
  outcome(effect, click) {
    const { state, key_id, resolved_at: at } = effect;
    const happened = state === "happened";
    return [
      verdict("resolved", resolverName(effect), { key_id, at, isAsMeant: happened === click.meant?.happened }, click),
      h("p", happened ? "It happened." : "It did not happen, and may be tried again. It is now a follow-up."),
    ];
  },
};

export const FOLLOW_UP = {
  title: "Follow-up",
  path: "/effects",
  query: { follow_up: true },
  action: "/followed-up",
  mark: () => badge("follow_up", "did not happen"),
  note: (effect) => [
    h("p", "The customer may still be waiting for it."),
    h("p.muted", dotted("Resolved", resolverName(effect), moment(effect.resolved_at))),
  ],
  controls: () => choice("Mark as followed up", "done"),
  body: () => ({}),
  isOpen: ({ needs_follow_up }) => needs_follow_up,
  isUnderWay: () => false,
  settledMark: () => badge("resolved", "followed up"),
  settledNote: () => null,
  outcome: (_, { wasSent }) => h("p", h("strong", wasSent ? "Followed up." : "Somebody else has followed it up.")),
};

import { decide, paged, post } from "../api.js";
import { badge, code, dotted, field, form, h, link, time } from "../dom.js";

export async function inbox() {
  const [approvals, effects] = [h("div"), h("div")];

  async function fill(section, path, draw, emptyText) {
    const cards = h("div");
    const { footer } = await paged(path, {}, cards, draw, emptyText);
    section.replaceChildren(cards, footer);
  }
  const fillEffects = () => fill(effects, "/effects", effectCard, "No write has an unknown outcome.");
  const waitingCard = (approval) => approvalCard(approval, decideAndShow);

  async function decideAndShow(path, body) {
    const run = await decide(path, body);
    await fillEffects(); // the write that was just approved may have been cut off
    if (run.code) return h("p", badge(run.code), " ", run.detail);
    return [run.approvals.map(waitingCard), run.reply && h("p.text", run.reply)];
  }

  await Promise.all([
    fill(approvals, "/approvals", waitingCard, "Nothing waits for approval."),
    fillEffects(),
  ]);
  return [h("h1", "Inbox"), h("h2", "Approvals"), approvals, h("h2", "Unknown outcomes"), effects];
}

/** `send(path, body)` posts the decision, and may give something to show for it. */
export function approvalCard(approval, send) {
  const act = async ({ action, reason }) => {
    const approve = action === "approve";
    const outcome = await send(`/approvals/${approval.id}`, {
      approve,
      reason: reason || null,
      by: "console",
    });
    return [approve ? "Approved." : "Refused.", outcome];
  };
  const onkeydown = (event) => event.key !== "Enter"; // typing a reason decides nothing
  return card(
    approval,
    badge("awaiting_approval", `needs ${approval.approver} approval`),
    h(
      "div",
      h("p", approval.reason, " ", h("small", "Expires ", time(approval.expires_at))),
      approval.queued_messages > 0 && h("p.warn", "The customer has written since. Read the conversation first."),
    ),
    act,
    field(
      "Reason, which the model reads if you refuse",
      h("input", { name: "reason", maxLength: 2000, placeholder: "optional", onkeydown }),
    ),
    h("button", { name: "action", value: "refuse" }, "Refuse"),
    h("button.primary", { name: "action", value: "approve" }, "Approve"),
  );
}

function effectCard(effect) {
  const act = async ({ action }) => {
    await post(`/effects/${effect.id}`, { happened: action === "yes" });
    return action === "yes"
      ? "Resolved: it happened."
      : "Resolved: it did not happen, and may be tried again.";
  };
  return card(
    effect,
    badge("outcome_unknown"),
    h(
      "p",
      "This write was cut off. Look it up in the tool's own system by its key, ",
      h("code", effect.idempotency_key),
      ".",
      effect.reconcile_tries > 0 && " The tool's own check has not settled it so far.",
    ),
    act,
    h("button", { name: "action", value: "yes" }, "It happened"),
    h("button", { name: "action", value: "no" }, "It did not happen"),
  );
}

function card(item, mark, note, act, ...controls) {
  const actions = form(
    async (values) => {
      const outcome = h("div", { role: "status", tabIndex: -1 }, await act(values));
      for (const stale of [mark, note]) stale.remove();
      actions.replaceWith(outcome);
      outcome.focus();
    },
    ...controls,
  );
  const where = link(`/conversations/${item.conversation_id}`, {}, "conversation");
  return h(
    "article.card",
    h(
      "div.row",
      h("h3", h("code", item.tool)),
      mark,
      h("small.end", dotted(item.user, time(item.created_at), where)),
    ),
    item.summary && h("p.text", h("strong", item.summary)),
    code(item.arguments),
    note,
    actions,
  );
}

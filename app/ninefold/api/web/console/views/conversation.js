import { agents, attachmentsOf, decide, get, post } from "../api.js";
import { badge, code, count, dotted, duration, folded, form, h, link, messageCard, time, tokens } from "../dom.js";
import { approvalCard } from "./inbox.js";

const RUNS_AT_FIRST = 20;

export async function conversation({ id, query, refresh }) {
  const path = `/conversations/${id}`;
  const [stored, known] = await Promise.all([get(path), agents()]);
  const { agent, user, status, runs, created_at, handoff, messages } = stored;
  const hidden = query.all ? 0 : Math.max(runs.length - RUNS_AT_FIRST, 0);
  const details = await Promise.all(runs.slice(hidden).map((run) => get(`${path}/runs/${run.run_id}`)));
  const tools = known.find(({ name }) => name === agent)?.tools ?? [];
  const cancel = () => post(`${path}/cancel`, { run_id: runs.at(-1).run_id }).then(refresh);
  return [
    h("div.row", h("h1", "Conversation"), badge(status), handoff && badge("with_staff"), h("span.end", link(`${path}/replay`, {}, "Replay"))),
    h(
      "p.muted",
      dotted(h("code", id), agent, user && link("/conversations", { user }, user), time(created_at)),
    ),
    handoff && h("p", dotted(`Handed off by ${handoff.cause}`, handoff.reason ?? handoff.code, time(handoff.started_at))),
    hidden > 0 && h("p", link(path, { all: 1 }, `Show ${count(hidden, "earlier run")}`)),
    details.map((run, index) => runSection(run, hidden + index + 1, tools, refresh)),
    messages.filter((each) => each.queued).map(cardIn(id)),
    ["running", "awaiting_approval"].includes(status) &&
      form(
        cancel,
        h("button", { type: "button", onclick: refresh }, "Refresh"),
        h("button", "Cancel the run"),
      ),
  ];
}

const cardIn = (conversationId) => (message) => messageCard(message, attachmentsOf(conversationId, message.attachments));

function runSection(run, number, tools, refresh) {
  return h(
    "section",
    h(
      "h2.row",
      `Run ${number}`,
      badge(run.status, run.code ?? run.status),
      run.degraded && badge("degraded"),
      run.recoveries > 0 && badge("recovered", `recovered from ${count(run.recoveries, "lost owner")}`),
    ),
    h(
      "p.muted",
      dotted(
        count(run.steps, "step"),
        run.cause,
        duration(run.seconds),
        tokens(run.usage),
        run.messages_left_out > 0 && `${count(run.messages_left_out, "message")} left out`,
      ),
    ),
    run.detail && h("p.bad", run.detail),
    run.input.map((message, index) => inputCard(message, attachmentsOf(run.conversation_id, run.input_attachments?.[index]))),
    run.step_details.map((step) => stepCard(step, tools)),
    run.approvals.map((approval) => approvalCard(approval, (path, body) => decide(path, body).then(refresh))),
    run.handed_off && h("p", badge("handed_off"), " ", run.reply),
    run.messages_after.map(cardIn(run.conversation_id)),
  );
}

function inputCard(message, attachments) {
  const { role, content } = message;
  const text = Array.isArray(content) ? content.map((chunk) => chunk?.text ?? "").join("") : content;
  if (role === "user") return h("article.card.user", h("h3", "User"), h("p.text", text), attachments);
  return h(
    "article.card",
    h("h3", `Imported ${role} message`),
    h("p.text", text),
    folded("Verbatim JSON", code(message)),
  );
}

function stepCard(step, tools) {
  const repairs = Object.keys(step.repairs).join(", ");
  return h(
    "article.card",
    h(
      "div.row",
      h("h3", `Step ${step.step}`),
      step.fault && badge(step.fault),
      h(
        "small.end",
        dotted(step.model, duration(step.seconds), tokens(step.usage), repairs && `repaired: ${repairs}`),
      ),
    ),
    step.text && h("p.text", step.text),
    step.calls.map((call) =>
      callBlock(
        call,
        tools.find(({ name }) => name === call.name),
      ),
    ),
    folded("Verbatim JSON", code(step.message)),
  );
}

function resolution({ state, resolved_by, resolved_at }) {
  if (state === "unknown")
    return h("p.bad", "Not resolved yet. ", link("/inbox", {}, "Resolve it in the inbox"));
  const verdict = state === "happened" ? "it happened" : "it did not happen";
  return h("p.muted", dotted(`Resolved: ${verdict}`, resolved_by, time(resolved_at)));
}

function decision({ approve, by, key_id, key_name, reason, decided_at }) {
  const key = key_name === by ? key_id : (key_name ?? key_id);
  return h("p.muted", dotted(approve ? "Approved" : "Refused", by, key, reason, time(decided_at)));
}

function callBlock(call, tool) {
  const { approvals, unknown_outcome: effect } = call;
  const timing = call.seconds === null ? call.outcome && "refused, not run" : duration(call.seconds);
  return h(
    "div.call",
    h(
      "div.row",
      h("code", h("strong", call.name)),
      badge(call.outcome ?? "waiting"),
      call.recoveries.map((strategy) => badge(strategy)),
      call.over_caps.map((cap) => badge("over_cap", `cap ${cap}`)),
      Object.entries(call.rules)
        .filter(([, verdict]) => verdict !== "allowed")
        .map(([rule, verdict]) => badge(verdict, `rule ${rule}: ${verdict}`)),
      h("small.end", dotted(timing, call.id && h("code", call.id))),
    ),
    h(
      "div.pair",
      h("div", h("small", "Arguments"), code(call.arguments)),
      call.result && h("div", h("small", "Result"), code(call.result)),
    ),
    approvals.filter((each) => each.decided_at).map(decision),
    effect && resolution(effect),
    tool && folded("Today's description", h("p.text", tool.description), code(tool.parameters)),
  );
}

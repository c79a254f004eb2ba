// One run of a timeline: what it was given, its steps, and what people did before the next.

import { badge, code, dotted, folded, h } from "../dom.js";
import { cost, count, duration, textOf, time, tokens } from "../format.js";
import { sourcesLine } from "./articles.js";
import { callBlock } from "./calls.js";
import { handlerLine, messageCard } from "./messages.js";

/** `waiting` has the cards of its open approvals. */
export function runSection(run, number, { agent, tools, feedback, waiting }) {
  const people = [...run.handler_changes, ...run.messages_after];
  people.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  return h(
    "section.run",
    { id: run.run_id },
    h(
      "h2.row",
      `Run ${number}`,
      badge(run.status, run.code ?? run.status),
      run.degraded && badge("degraded"),
      run.recoveries > 0 && badge("recovered", `recovered from ${count(run.recoveries, "lost owner")}`),
      h("small.end", time(run.started_at)),
    ),
    h("p.muted", figures(run, agent)),
    run.detail && h("p.bad", run.detail),
    run.input.map((_, index) => inputCard(run, index, tools)),
    run.summary && summaryCard(run.summary),
    run.step_details.map((step) => stepCard(step, tools)),
    waiting,
    run.reply && run.reply !== run.step_details.at(-1)?.text && serviceCard(run),
    feedback.map(feedbackLine),
    people.map((each) => (each.handler ? handlerLine(each) : messageCard(run.conversation_id, each))),
  );
}

/** The service itself speaks when it withholds a reply, and when it hands off. */
const serviceCard = ({ conversation_id, reply, ended_at }) =>
  messageCard(conversation_id, { author: "service", content: reply, created_at: ended_at });

function figures(run, agent) {
  return dotted(
    count(run.steps, "step"),
    run.cause,
    duration(run.seconds),
    tokens(run.usage),
    cost(run.cost),
    run.variant !== agent && `served by the canary ${run.variant}`,
    run.instructions_version && `instructions version ${run.instructions_version}`,
    run.messages_left_out > 0 && `${count(run.messages_left_out, "message")} left out`,
  );
}

function inputCard({ conversation_id, input, input_details, input_attachments }, index, tools) {
  const [message, { created_at, calls }] = [input[index], input_details[index]];
  const content = textOf(message.content);
  if (message.role === "tool") return null; // It is shown beside its call.
  if (message.role === "user") {
    const attachments = input_attachments?.[index];
    return messageCard(conversation_id, { author: "user", content, created_at, attachments });
  }
  const results = calls.map(({ result_index }) => input[result_index]);
  return h(
    "article.card",
    h("div.row", h("h3", `Imported ${message.role} message`), h("small.end", time(created_at))),
    content && h("p.text", content),
    calls.map((call, position) => callBlock({ ...call, result: textOf(results[position]?.content) ?? "" }, tools)),
    folded("Verbatim JSON", [message, ...results].map(code)),
  );
}

function summaryCard(summary) {
  const facts = [summary.model, summary.model && tokens(summary.usage), cost(summary.cost)];
  return h(
    "article.card",
    h(
      "div.row",
      h("h3", summary.failure ? "Summary failed" : `Summary of ${count(summary.messages, "earlier message")}`),
      summary.failure && badge("failed", summary.failure),
      h("small.end", dotted(...facts)),
    ),
    h("p.text", summary.text ?? "The older turns were left out. The model was still shown the list of writes."),
  );
}

function stepCard(step, tools) {
  const repairs = Object.keys(step.repairs).filter((kind) => kind !== "stopped").join(", ");
  const byModel = [step.model, duration(step.seconds), tokens(step.usage), cost(step.cost)];
  const facts = step.resumed ? ["written by the service, for a request that had waited"] : byModel;
  return h(
    "article.card",
    h(
      "div.row",
      h("h3", `Step ${step.step}`),
      step.fault && !step.stopped_text && badge(step.fault),
      h("small.end", dotted(...facts, repairs && `repaired: ${repairs}`, time(step.created_at))),
    ),
    step.text && h("p.text", step.text),
    sourcesLine(step.sources),
    step.checks.length > 0 && checksBlock(step),
    step.calls.map((call) => callBlock(call, tools)),
    folded("Verbatim JSON", code(step.message)),
  );
}

/** A stream may have shown the sentences before the one that was stopped. They are the step's `text`. */
function checksBlock({ text, stopped_text, checks }) {
  const reason = ({ check, verdict, detail }) => h("p.text", badge(verdict, `${check}: ${verdict}`), " ", detail);
  const reasons = h("div", h("small", "What was found"), checks.map(reason));
  if (stopped_text === null) return h("div.call", h("strong.warn", "Not stopped: a check only observed this text."), reasons);
  return h(
    "div.call.stopped",
    h("strong.bad", `Stopped. The customer was never shown ${text ? "the rest" : "this"}.`),
    h("div.pair", h("div", h("small", "The model wrote"), code(stopped_text.slice(text.length).trim())), reasons),
  );
}

function feedbackLine({ good, comment, by, created_at }) {
  const verdict = good ? "good" : "bad";
  const whose = h("small", dotted(by === "user" ? "from the user" : "from staff", time(created_at)));
  return h("p.event", badge(verdict, `${verdict} feedback`), " ", comment && h("span.text", comment), " ", whose);
}

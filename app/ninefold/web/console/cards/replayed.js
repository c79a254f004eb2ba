// What a replay found: each step under its run, recorded beside replayed.

import { asWritten } from "../../client/json.js";
import { badge, code, dotted, failure, folded, h, link } from "../dom.js";
import { cost, count, textOf, tokens } from "../format.js";

const HEADLINES = {
  verify: ["The store matches what was sent", "The store does not match what was sent"],
  checks: ["Every text passes today's checks", "Today's checks would stop a text"],
};
const PASSING = ["same", "both_answered", "equivalent_reply", "not_recorded", "passed"];
const DRAFTS = { instructions: "edited instructions", tenant_instructions: "a draft of the tenant's text" };

export const needsALook = ({ verdict }) => !PASSING.includes(verdict);

/** `changed` names what is no longer as it was when the replay began. */
export function headline({ steps, total, report, error, isUnderWay, isCancelled, body, basis }, changed) {
  const done = total === null ? "" : `${steps.length} of ${count(total, "step")}`;
  if (isUnderWay) return h("p", `Replaying… ${done}`);
  if (!report) {
    const ending = `${isCancelled ? "Cancelled" : "Stopped"}${done && ` after ${done}`}. This proves nothing.`;
    return [(isCancelled || done) && h("p.warn", ending), error && failure(error)];
  }
  if (!steps.length) return h("p.empty", "This conversation has no step to replay.");
  const { mode, ok, usage, run_with, not_compared = [] } = report;
  const spent = usage && h("small.end", dotted(tokens(usage), cost(report.cost)));
  const found = mode === "rerun" ? rerunFound(steps) : HEADLINES[mode][ok ? 0 : 1];
  const stale = changed.length > 0 && `Out of date: since this replay, there is a change to ${changed.join(" and ")}`;
  const texts = [basis.instructions, basis.tenant].filter(Boolean);
  return [
    h("h2.row", stale ? h("span.warn", stale) : h(ok ? "span.good" : "span.bad", found), spent),
    h("p", tally(report)),
    h("p.muted", run_with ? runWith(run_with) : body.agent && `Run with the agent ${body.agent}.`),
    mode === "rerun" && texts.length > 0 && folded("The text that it was run with", texts.map(code)),
    not_compared.map((sentence) => h("p.warn", sentence)),
  ];
}

/** A step that failed says nothing of what the model would decide, so it is never counted as a change. */
function rerunFound(steps) {
  const failed = steps.filter(({ verdict }) => verdict === "error");
  const changed = steps.filter(needsALook).length - failed.length;
  if (!changed && !failed.length) return "No decision changed";
  const codes = [...new Set(failed.map((each) => each.code))].join(", ");
  const verb = codes === "judge_failed" ? "judged" : "replayed";
  if (failed.length === steps.length) return `No step could be ${verb}: ${codes}`;
  const share = (part) => `${part} of ${count(steps.length, "step")}`;
  const failures = failed.length > 0 && `${share(failed.length)} could not be ${verb}: ${codes}`;
  return [changed && `${share(changed)} changed`, failures].filter(Boolean).join(", and ");
}

function runWith({ agent, model, instructions_version: version, drafts, judge_model }) {
  const texts = [...drafts.map((each) => DRAFTS[each]), version && `version ${version} of the tenant's text`];
  const parts = [`the agent ${agent}`, `the model ${model}`, ...texts, judge_model && `the judge ${judge_model}`];
  return `Run with ${parts.filter(Boolean).join(", ")}.`;
}

function tally({ mode, steps }) {
  const counts = new Map();
  for (const { verdict } of steps) counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  const each = [...counts].map(([verdict, number]) => `${number} ${verdict}`);
  return `${count(steps.length, mode === "checks" ? "text" : "step")}: ${each.join(", ")}.`;
}

/** Only a verify report has `summaries`. Each comes before its run's steps, and that run may have no step. */
export function stepsByRun({ steps, report }, { id, runs }) {
  const summaries = report?.summaries ?? [];
  const inOrder = [...summaries, ...steps].sort((a, b) => a.step - b.step);
  return [...new Set(inOrder.map(({ run_id }) => run_id))].map((run) => {
    const index = runs.findIndex(({ run_id }) => run_id === run);
    const asked = runs[index]?.input.findLast(({ role }) => role === "user");
    const title = link(`/conversations/${id}`, run ? { run } : {}, index < 0 ? "A later run" : `Run ${index + 1}`);
    const its = steps.filter(({ run_id }) => run_id === run);
    return h(
      "section.run",
      h("h2", title),
      asked && h("div.line", "User: ", textOf(asked.content)),
      summaries.filter(({ run_id }) => run_id === run).map((each) => stepCard(each, each.code ? "Checkpoint" : "Summary")),
      its.map((step, at) => stepCard(step, step.text ? `Text ${at + 1}` : titleOf(runs[index], at, its[0]))),
    );
  });
}

/** Steps are numbered within their run, as on the timeline. Imported ones come before a run's own. */
function titleOf(run, at, first) {
  const imported = run?.input.filter(({ role }) => role === "assistant").length ?? 0;
  // A rerun leaves out an imported greeting, and only a first run can have one.
  const number = imported ? first.step + at : at + 1;
  return number <= imported ? `Imported message ${number}` : `Step ${number - imported}`;
}

function stepCard(step, title) {
  const side = (name, decision) => h("div", h("small", name), shown(decision));
  const leftOut = step.not_compared && h("small.end", `Not compared: ${step.not_compared.join(", ")}`);
  const cause = step.code ?? step.check;
  return h(
    needsALook(step) ? "article.card" : "article.card.passing",
    h("div.row", h("h3", title), badge(step.verdict), cause && badge(cause), leftOut),
    step.text && h("p.text", step.text),
    step.detail && h(step.verdict === "equivalent_reply" ? "p.muted" : "p.bad", step.detail),
    step.recorded && h("div.pair", side("Recorded", step.recorded), side("Replayed", step.replayed)),
  );
}

function shown(decision) {
  if (!decision?.calls) return code(decision ?? "—"); // A request's hash, or nothing.
  const calls = decision.calls.map((call) => code(`${call.name} ${asWritten(call.arguments)}`));
  return [decision.text && h("p.text", decision.text), calls];
}

// What a replay found: each step under its run, recorded beside replayed.

import { badge, code, dotted, failure, h, link } from "../dom.js";
import { cost, count, textOf, tokens } from "../format.js";

const HEADLINES = {
  verify: ["The store matches what was sent", "The store does not match what was sent"],
  rerun: ["No decision changed", "A decision changed, or could not be replayed"],
  checks: ["Every text passes today's checks", "Today's checks would stop a text"],
};

export function headline({ steps, total, report, error, isUnderWay, isCancelled }) {
  const done = total === null ? "" : `${steps.length} of ${count(total, "step")}`;
  if (isUnderWay) return h("p", `Replaying… ${done}`);
  if (!report) {
    const ending = `${isCancelled ? "Cancelled" : "Stopped"}${done && ` after ${done}`}. This proves nothing.`;
    return [(isCancelled || done) && h("p.warn", ending), error && failure(error)];
  }
  if (!steps.length) return h("p.empty", "This conversation has no step to replay.");
  const { mode, ok, usage, not_compared = [] } = report;
  const [good, bad] = HEADLINES[mode];
  const spent = usage && h("small.end", dotted(tokens(usage), cost(report.cost)));
  return [
    h("h2.row", ok ? h("span.good", good) : h("span.bad", bad), spent),
    not_compared.map((sentence) => h("p.warn", sentence)),
  ];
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
    "article.card",
    h("div.row", h("h3", title), badge(step.verdict), cause && badge(cause), leftOut),
    step.text && h("p.text", step.text),
    step.detail && h(step.verdict === "equivalent_reply" ? "p.muted" : "p.bad", step.detail),
    step.recorded && h("div.pair", side("Recorded", step.recorded), side("Replayed", step.replayed)),
  );
}

function shown(decision) {
  if (!decision?.calls) return code(decision ?? "—"); // A request's hash, or nothing.
  const calls = decision.calls.map((call) => code(`${call.name} ${JSON.stringify(call.arguments)}`));
  return [decision.text && h("p.text", decision.text), calls];
}

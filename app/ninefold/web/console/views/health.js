// How each agent's runs and calls have gone. Every count leads to a list of exactly what it counted.

import { agents, get } from "../api.js";
import { costSection } from "../cards/cost.js";
import { ledgerSection } from "../cards/ledger.js";
import { badge, cells, dotted, h, link, table } from "../dom.js";
import { amount, count, percent, sum } from "../format.js";

export async function health({ query }) {
  const days = Number(query.days) || 7;
  const since = new Date(Date.now() - days * 86400e3).toISOString();
  const [stats, known, cost] = await Promise.all([get("/stats", { since }), agents(), costSection(days)]);
  const period = (each) =>
    each === days ? h("strong", count(each, "day")) : link("/health", { days: each }, count(each, "day"));
  const section = async (each) => {
    const canary = known.find(({ name }) => name === each.agent)?.canary;
    const costs = each.variants.length ? await costsOfVariants(each.agent, since) : [];
    return [h("h2", each.agent), agentSection(each, { agent: each.agent, ended_since: stats.since }, canary, costs)];
  };
  // A canary's runs count under the agent that it serves.
  const isOnlyCanary = ({ agent, runs }) => !runs && known.some(({ canary }) => canary?.agent === agent);
  const shown = stats.agents.filter((each) => !isOnlyCanary(each));
  return [
    h("div.row", h("h1", "Health"), h("span.end", "Last ", dotted(...[1, 7, 30].map(period)))),
    shown.length ? await Promise.all(shown.map(section)) : h("p.empty", "This tenant has no agents."),
    cost,
    ledgerSection(),
  ];
}

/** Of the conversations that started in the period. The service may run without outcomes. */
const costsOfVariants = (agent, since) =>
  get("/outcomes", { by: "variant", agent, since }).then(
    ({ items }) => items,
    (error) => (error.status === 404 ? [] : Promise.reject(error)),
  );

const to = (filter, ...children) => link("/conversations", filter, ...children);
const total = (counts) => sum(Object.values(counts));

/** A link for each code. `name` is the filter that takes it. */
function codes(counts, filter, name) {
  const one = ([code, number]) => to({ ...filter, [name]: code }, badge(code, `${code} ${number}`));
  return Object.entries(counts).map(one);
}

function agentSection(stats, filter, canary, costs) {
  const { runs, failures, causes, tools, variants } = stats;
  if (!runs && !tools.length) return h("p.empty", "No runs in this period.");
  const toolRow = ({ tool, calls, errors }) =>
    cells(
      to({ ...filter, tool }, h("code", tool)),
      count(calls, "call"),
      `${percent(total(errors), calls)} errors`,
      codes(errors, { ...filter, tool }, "tool_code"),
    );
  const why = `Cut off, in red: ${causes.looping} for making no progress, ${causes.progressing} at the ceiling`;
  tools.sort((a, b) => total(b.errors) - total(a.errors));
  return [
    h(
      "section.card",
      h("div.row", h("h3", "Runs by their number of steps"), h("span.end", to(filter, count(runs, "run")))),
      // Each definition may have a ceiling of its own.
      variants.length ? variants.map((each) => each.runs > 0 && [h("p.muted", each.variant), plot(each)]) : plot(stats),
      h(
        "p.row",
        "Failed runs:",
        total(failures) ? codes(failures, filter, "code") : " none",
        failures.step_limit && h("small", why),
      ),
    ),
    variants.length > 0 &&
      table(
        ["Definition", "Runs", "Steps", "Cost", "Failed runs", "Calls"],
        variants.map((each) => variantRow(each, { ...filter, variant: each.variant }, canary, costs)),
      ),
    tools.length > 0 && table(["Tool", "Calls", "Rate", "Errors by code"], tools.map(toolRow)),
  ];
}

function variantRow({ variant, runs, steps, failures, tools }, filter, canary, costs) {
  const paid = costs.find((each) => each.variant === variant && each.runs && each.cost !== null);
  const side = variant === canary?.agent ? `canary, ${percent(canary.share, 1)} of users` : "an earlier canary";
  const allSteps = sum(Object.entries(steps).map(([length, number]) => length * number));
  const [calls, errors] = [sum(tools.map((each) => each.calls)), Object.create(null)];
  for (const [code, number] of tools.flatMap((each) => Object.entries(each.errors))) {
    errors[code] = (errors[code] ?? 0) + number;
  }
  return cells(
    [h("strong", variant), h("div.muted", variant === filter.agent ? "main" : side)],
    to(filter, count(runs, "run")),
    runs ? `${(allSteps / runs).toFixed(1)} steps a run` : "—",
    paid ? `${amount(paid.cost / paid.runs)} a run` : "—",
    [h("div", `${percent(total(failures), runs)} failed`), codes(failures, filter, "code")],
    [h("div", `${count(calls, "call")}, ${percent(total(errors), calls)} errors`), codes(errors, filter, "tool_code")],
  );
}

function plot({ steps: runsBySteps, cut_off: cutOffBySteps, max_steps: ceiling }) {
  const last = Math.max(ceiling ?? 1, ...Object.keys(runsBySteps));
  const most = Math.max(1, ...Object.values(runsBySteps));
  const column = (steps) => {
    const [runs, cutOff] = [runsBySteps[steps] ?? 0, cutOffBySteps[steps] ?? 0];
    const notes = [steps === ceiling && "the ceiling", cutOff && `${cutOff} cut off`].filter(Boolean);
    const ariaLabel = [`${count(runs, "run")} of ${count(steps, "step")}`, ...notes].join(", ");
    const parts = [runs || "", h("div.bar", cutOff > 0 && h("div.cut", { title: `${cutOff} cut off` })), h("div.tick", steps)];
    const item = h(steps === ceiling ? "li.ceiling" : "li", { ariaLabel }, parts);
    item.style.setProperty("--share", runs / most);
    item.style.setProperty("--cut", cutOff / most);
    return item;
  };
  // Most runs are far below the ceiling, so three or more empty columns in a row become one gap.
  const isEmpty = (steps) => steps > 0 && steps < last && steps !== ceiling && !runsBySteps[steps];
  const isInGap = (steps) => [-2, -1, 0].some((from) => [0, 1, 2].every((next) => isEmpty(steps + from + next)));
  const gap = (steps) => !isInGap(steps - 1) && h("li", { ariaHidden: "true" }, h("div.tick", "…"));
  const all = [...Array(last + 1).keys()].slice(runsBySteps[0] ? 0 : 1);
  return h("ol.plot", all.map((steps) => (isInGap(steps) ? gap(steps) : column(steps))));
}

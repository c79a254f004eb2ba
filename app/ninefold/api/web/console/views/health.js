import { get } from "../api.js";
import { badge, cells, count, dotted, h, link, table } from "../dom.js";

export async function health({ query }) {
  const days = Number(query.days) || 7;
  const { since, agents } = await get("/stats", {
    since: new Date(Date.now() - days * 86400e3).toISOString(),
  });
  const choice = (each) =>
    each === days ? h("strong", count(each, "day")) : link("/health", { days: each }, count(each, "day"));
  return [
    h("div.row", h("h1", "Health"), h("span.end", "Last ", dotted(...[1, 7, 30].map(choice)))),
    agents.length
      ? agents.map((stats) => agentSection(stats, since))
      : h("p.empty", "This tenant has no agents."),
  ];
}

function agentSection({ agent, max_steps, runs, steps, failures, causes, tools }, since) {
  const to = (filter, ...children) => link("/conversations", { agent, ...filter, since }, ...children);
  const codes = (counts, filter) =>
    Object.entries(counts).map(([code, n]) => to(filter(code), badge(code, `${code} ${n}`)));
  const errorsOf = (tool) => Object.values(tool.errors).reduce((sum, n) => sum + n, 0);
  const row = (each) => {
    const { tool, calls, errors } = each;
    const rate = `${Math.round((100 * errorsOf(each)) / calls)}% errors`;
    return cells(
      to({ tool }, h("code", tool)),
      count(calls, "call"),
      rate,
      codes(errors, (tool_code) => ({ tool, tool_code })),
    );
  };
  if (!runs && !tools.length) return [h("h2", agent), h("p.empty", "No runs in this period.")];
  return [
    h("h2", agent),
    h(
      "section.card",
      h("div.row", h("h3", "Runs by their number of steps"), h("span.end", to({}, count(runs, "run")))),
      plot(steps, max_steps),
      h(
        "p.row",
        "Failed runs:",
        Object.keys(failures).length ? codes(failures, (code) => ({ code })) : " none",
        failures.step_limit &&
          h("small", `At the ceiling: ${causes.looping} looping, ${causes.progressing} progressing`),
      ),
    ),
    tools.length > 0 &&
      table(
        ["Tool", "Calls", "Rate", "Errors by code"],
        tools.sort((a, b) => errorsOf(b) - errorsOf(a)).map(row),
      ),
  ];
}

function plot(runsBySteps, ceiling) {
  const last = Math.max(ceiling ?? 1, ...Object.keys(runsBySteps));
  const most = Math.max(1, ...Object.values(runsBySteps));
  const column = (steps) => {
    const runs = runsBySteps[steps] ?? 0;
    const ariaLabel = `${count(runs, "run")} of ${count(steps, "step")}${steps === ceiling ? ", the ceiling" : ""}`;
    const item = h(
      steps === ceiling ? "li.ceiling" : "li",
      { ariaLabel },
      runs || "",
      h("div.bar"),
      h("div.tick", steps),
    );
    item.style.setProperty("--share", runs / most);
    return item;
  };
  return h("ol.plot", [...Array(last + 1).keys()].slice(runsBySteps[0] ? 0 : 1).map(column));
}

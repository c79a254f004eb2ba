import { agents, get, post } from "../api.js";
import { badge, code, field, form, h, link, select, submit, tokens } from "../dom.js";

export async function replay({ id }) {
  const path = `/conversations/${id}`;
  const [conversation, known] = await Promise.all([get(path), agents()]);
  const [model, instructions] = [
    h("input", { name: "model", required: true }),
    h("textarea", { name: "instructions", rows: 4 }),
  ];
  const agent = select(
    "agent",
    known.map(({ name }) => name),
    known.find(({ name }) => name === conversation.runs.at(-1).variant)?.name ?? conversation.agent,
  );
  agent.onchange = () => {
    const chosen = known.find(({ name }) => name === agent.value);
    [model.value, instructions.value] = [chosen?.model ?? "", chosen?.instructions ?? ""];
  };
  agent.onchange();
  const results = h("div", { ariaLive: "polite" }, h("p.empty", "Nothing has been replayed yet."));
  const run = async ({ action: mode, instructions: text, ...changes }) => {
    const isTemplate = known.find(({ name }) => name === changes.agent)?.is_template;
    changes[isTemplate ? "instructions_template" : "instructions"] = text;
    results.replaceChildren(h("p.empty", { role: "status" }, "Replaying…"));
    const body = mode === "verify" ? { mode } : { mode, ...changes, model: changes.model.trim() };
    const report = await post(`${path}/replay`, body).finally(() => results.replaceChildren());
    results.append(headline(report), ...report.steps.map(stepCard));
  };
  return [
    h("h1", "Replay"),
    h(
      "p.muted",
      "Asks the model again at each step of ",
      link(path, {}, h("code", id)),
      ". No tool runs, and nothing is changed.",
    ),
    form(
      run,
      field("Agent", agent),
      field("Model", model),
      field("Instructions", instructions),
      submit("Rerun", "rerun"),
      h("button", { name: "action", value: "verify" }, "Verify the store"),
    ),
    results,
  ];
}

function headline({ mode, ok, steps, usage }) {
  if (!steps.length) return h("p.empty", "This conversation has no step to replay.");
  const [good, bad] =
    mode === "verify"
      ? ["The store matches what was sent", "The store does not match what was sent"]
      : ["No decision changed", "A decision changed, or could not be replayed"];
  return h("h2.row", ok ? h("span.good", good) : h("span.bad", bad), usage && h("small.end", tokens(usage)));
}

function stepCard(step) {
  const side = (title, decision) => h("div", h("small", title), shown(decision));
  return h(
    "article.card",
    h("div.row", h("h3", `Step ${step.step}`), badge(step.verdict), step.code && badge(step.code)),
    step.detail && h("p.bad", step.detail),
    step.recorded && h("div.pair", side("Recorded", step.recorded), side("Replayed", step.replayed)),
  );
}

function shown(decision) {
  if (!decision?.calls) return code(decision ?? "—"); // a request's hash, or nothing
  const calls = decision.calls.map((call) => code(`${call.name} ${JSON.stringify(call.arguments)}`));
  return [decision.text && h("p.text", decision.text), calls];
}

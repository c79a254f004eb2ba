// Replays a conversation with changes. The draft and the replay are kept while the person is elsewhere.

import { agents, get, instructionsOf } from "../api.js";
import { headline, stepsByRun } from "../cards/replayed.js";
import { button, choice, field, fill, form, h, link, select, submit } from "../dom.js";
import { ReplayJob } from "../replay_job.js";
import { draft, may, remembered } from "../session.js";

export async function replay({ id, signal, refresh }) {
  const path = `/conversations/${id}`;
  const [timeline, known] = await Promise.all([get(`${path}/timeline`), agents()]);
  const kept = remembered(`replay ${id}`);
  const changes = may("owner") && (await changesFor(timeline, known, draft(`replay ${id}`), refresh));
  const [status, steps, progress] = [h("div", { role: "status" }), h("div"), h("progress", { ariaLabel: "Progress" })];
  const running = h("div.row", progress, button("Cancel", () => kept.job.cancel()));
  const verify = h("button", { name: "action", value: "verify", formNoValidate: true }, "Verify the store");
  const starts = changes ? [submit("Rerun", "rerun"), choice("Try today's checks", "checks"), verify] : [verify];

  function show() {
    const { job } = kept;
    running.hidden = !job?.isUnderWay;
    for (const each of starts) each.disabled = !running.hidden;
    if (!job) return fill(status, h("p.empty", "Nothing has been replayed yet."));
    if (job.total) Object.assign(progress, { max: job.total, value: job.steps.length });
    else progress.removeAttribute("value");
    fill(status, headline(job));
    fill(steps, stepsByRun(job, timeline));
  }

  function start({ action: mode }) {
    const body = mode === "verify" ? {} : changes.body();
    kept.job = new ReplayJob(id, mode === "checks" ? { mode, agent: body.agent } : { mode, ...body }, () => kept.show?.());
    show();
  }

  if (signal.aborted) return null;
  kept.show = show;
  signal.addEventListener("abort", () => (kept.show = null));
  show();
  const what = changes ? "Asks the model again at each step of " : "Checks what is stored against what was sent for ";
  return [
    h("h1", "Replay"),
    h("p.muted", what, link(path, {}, h("code", id)), ". No tool runs, and nothing is changed."),
    changes?.warning,
    form(start, changes?.fields, starts, changes?.reset),
    status,
    running,
    steps,
  ];
}

/** The fields of a rerun. They begin as the draft, or else as the definition that served the last run. */
async function changesFor({ agent: own, runs }, known, kept, refresh) {
  const find = (name) => known.find((each) => each.name === name);
  const newest = async ({ name }) => [name, (await get(instructionsOf(name), { limit: 1 })).items[0]?.text ?? ""];
  const texts = new Map(await Promise.all(known.filter(({ editable }) => editable).map(newest)));
  const saved = kept.get();
  const wanted = saved?.agent ?? (find(own) && runs.at(-1)?.variant);
  const names = known.map(({ name }) => name);
  const agent = select("agent", find(wanted) ? names : [["", "Choose one"], ...names], wanted);
  const model = h("input", { name: "model", required: true });
  const [instructions, tenant] = [h("textarea", { rows: 5 }), h("textarea", { rows: 3, maxLength: 20_000 })];
  const judge = h("input", { type: "checkbox", checked: Boolean(saved?.judge) });
  const tenantField = field("A draft of the tenant's own text", tenant);
  const typed = { model, instructions, tenant };
  // A canary is given the text of the agent that it serves.
  const tenantText = () => texts.get(find(own)?.canary?.agent === agent.value ? own : agent.value);
  let usual = {};

  function begin(values) {
    const chosen = find(agent.value);
    usual = { model: chosen?.model, instructions: chosen?.instructions, tenant: tenantText() };
    for (const [name, control] of Object.entries(typed)) control.value = values?.[name] ?? usual[name] ?? "";
    tenantField.hidden = !chosen?.editable;
  }

  function keep() {
    const values = Object.entries(typed).map(([name, { value }]) => [name, value]);
    kept.set({ ...Object.fromEntries(values), agent: agent.value, judge: judge.checked });
  }

  function body() {
    const { name, is_template, editable } = find(agent.value);
    return {
      agent: name,
      model: model.value.trim(),
      [is_template ? "instructions_template" : "instructions"]: instructions.value,
      tenant_instructions: editable && tenant.value !== tenantText() ? tenant.value : undefined,
      judge: judge.checked,
    };
  }

  function discard() {
    kept.set(null);
    refresh();
  }

  begin(saved);
  agent.required = true;
  agent.onchange = () => {
    // What the person has edited stays. A browser gives each line break back as a line feed.
    const isEdited = ([name, { value }]) => value !== (usual[name] ?? "").replaceAll("\r\n", "\n");
    begin(Object.fromEntries(Object.entries(typed).filter(isEdited).map(([name, { value }]) => [name, value])));
    keep();
  };
  for (const control of [model, instructions, tenant, judge]) control.oninput = keep;
  const gone = [own, runs.at(-1)?.variant, wanted].find((name) => name && !find(name));
  const check = h("label.check", judge, "Judge the replies whose words have changed, which costs more tokens");
  return {
    body,
    warning: gone && h("p.warn", `The agent ${gone} is no longer available. Choose the one to replay with.`),
    fields: [field("Agent", agent), field("Model", model), field("Instructions", instructions), tenantField, check],
    reset: button("Discard the draft", discard),
  };
}

// The fields of a rerun. Only what the person has edited is kept and sent. The rest follows the present.

import { agents, definitions, get, instructionsOf } from "./api.js";
import { asTyped, field, h, select } from "./dom.js";

const TITLES = { model: "Model", instructions: "Instructions", tenant: "The tenant's own text" };

/** Today's definitions by name, each with the text that the tenant has saved for it. */
async function readPresent(own) {
  const all = definitions(await agents(), own);
  for (const each of all.values()) {
    const saved = each.editable && (await get(instructionsOf(each.servesAs ?? each.name), { limit: 1 })).items[0];
    each.tenant = saved?.text;
  }
  return all;
}

/** The agent begins as the one that served the last run. `onChange()` is told when a field may have changed. */
export async function replayFields({ agent: own, runs }, kept, onChange) {
  let present = await readPresent(own);
  const edits = kept.get() ?? {};
  const wanted = edits.agent ?? (present.has(own) && (runs.at(-1)?.variant ?? own));
  const names = [...present.keys()].sort();
  const agent = select("agent", present.has(wanted) ? names : [["", "Choose one"], ...names], wanted);
  const judge = h("input", { type: "checkbox", checked: Boolean(edits.judge) });
  const boxes = {
    model: h("input", { name: "model", required: true }),
    instructions: h("textarea", { rows: 5 }),
    tenant: h("textarea", { rows: 3, maxLength: 20_000 }),
  };
  const labels = Object.fromEntries(Object.keys(boxes).map((name) => [name, field(TITLES[name], boxes[name])]));
  const chosen = () => present.get(agent.value) ?? {};

  function draw() {
    for (const [name, box] of Object.entries(boxes)) {
      const usual = asTyped(chosen()[name] ?? "");
      if (edits[name] === usual) delete edits[name];
      if (box.value !== (edits[name] ?? usual)) box.value = edits[name] ?? usual;
      labels[name].firstChild.data = TITLES[name] + (name in edits ? " · your draft, not what is in use" : "");
    }
    labels.tenant.hidden = !chosen().editable;
    kept.set(edits);
  }

  function edit(name, value) {
    edits[name] = value;
    draw();
    onChange();
  }

  async function follow() {
    present = await readPresent(own);
    if (!agent.isConnected) return; // A newer view has the draft.
    draw();
    onChange();
  }

  function body(mode) {
    if (mode === "checks") return { agent: agent.value };
    return {
      agent: agent.value,
      model: edits.model?.trim(),
      [chosen().is_template ? "instructions_template" : "instructions"]: edits.instructions,
      tenant_instructions: chosen().editable ? edits.tenant : undefined,
      judge: judge.checked,
    };
  }

  /** The values that a replay of this mode would rest on now. */
  function basis(mode) {
    const { editable, tools, tenant } = chosen();
    const always = { agent: agent.value, tools: JSON.stringify(tools) };
    if (mode === "checks") return { ...always, tenant };
    const typed = { model: boxes.model.value, instructions: boxes.instructions.value, judge: judge.checked };
    return { ...always, ...typed, tenant: editable ? boxes.tenant.value : "" };
  }

  draw();
  agent.required = true;
  agent.onchange = () => edit("agent", agent.value);
  judge.onchange = () => edit("judge", judge.checked);
  for (const [name, box] of Object.entries(boxes)) box.oninput = () => edit(name, box.value);
  const gone = [own, runs.at(-1)?.variant, wanted].find((name) => name && !present.has(name));
  const check = h("label.check", judge, "Judge the replies whose words have changed, which costs more tokens");
  return {
    follow,
    body,
    basis,
    warning: gone && h("p.warn", `The agent ${gone} is no longer available. Choose the one to replay with.`),
    elements: [field("Agent", agent), Object.values(labels), check],
  };
}

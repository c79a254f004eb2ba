// The tenant's own instructions for an agent, with every version. An owner adds one, or restores an old one.

import { agents, get, instructionsOf, put, readList, usualAgent } from "../api.js";
import { address, badge, button, code, dotted, field, folded, form, h, select, submit } from "../dom.js";
import { time } from "../format.js";
import { holdClicks } from "../live.js";
import { actorName } from "../names.js";
import { draft, may } from "../session.js";

export async function instructions({ query, refresh, notice, place }) {
  const editable = (await agents()).filter((each) => each.editable);
  const agent = query.agent ? editable.find(({ name }) => name === query.agent) : usualAgent(editable);
  if (!agent) {
    const which = query.agent ? `${query.agent} is not an agent that takes` : "No agent takes";
    const why = `${which} this tenant's own instructions. Its template would need {{ tenant_instructions }}.`;
    return [h("h1", "Instructions"), h("p.empty", why)];
  }
  const path = instructionsOf(agent.name);
  const { items, next } = await readList(path, {}, ({ length }) => length < place.wanted);
  const chooser = select("agent", editable.map(({ name }) => name), agent.name);
  const served = editable.find(({ canary }) => canary?.agent === agent.name)?.name;
  chooser.onchange = () => (location.hash = address("/instructions", { agent: chooser.value }));

  async function save(text, note, onSaved) {
    const [newest] = (await get(path, { limit: 1 })).items;
    if (newest?.version !== items[0]?.version) {
      return refresh(`Not saved: ${actorName(newest)} has saved a version since.`);
    }
    const { version } = await put(path, { text, note: note || null });
    onSaved?.();
    refresh(`Saved as version ${version}. It holds from the next run on.`);
  }
  function showMore() {
    place.wanted = items.length + 1;
    refresh();
  }
  return [
    h("h1", "Instructions"),
    h("p.muted", "This tenant's own text, which fills its place in the agent's template."),
    h("div.row", field("Agent", chooser)),
    served && h("p.warn", `As a canary of ${served}, it is given the text of ${served}, and not this one.`),
    folded("The agent's template", code(agent.instructions)),
    may("owner") && editor(draft(`instructions ${agent.name}`), items[0], save),
    notice && h("p.card.notice", { role: "status" }, notice),
    h("h2", "Versions"),
    items.length ? items.map((each, index) => versionCard(each, index === 0, save)) : h("p.empty", "None yet."),
    next && button("Show more", showMore),
  ];
}

function editor(kept, newest, save) {
  const version = newest?.version ?? 0;
  const { text = newest?.text ?? "", note = "", base = version } = kept.get() ?? {};
  const box = h("textarea", { name: "text", rows: 8, maxLength: 20_000, value: text });
  const why = h("input", { name: "note", maxLength: 2000, placeholder: "optional", value: note });
  const element = form(
    () => save(box.value, why.value.trim(), () => kept.set(null)),
    field("Text", box),
    base !== version && h("p.warn", `Version ${version} was saved after you began this draft. Read it first.`),
    field("Note", why),
    submit("Save a new version"),
  );
  element.oninput = () => kept.set({ text: box.value, note: why.value, base });
  return element;
}

function versionCard({ version, text, note, by, created_at }, isNewest, save) {
  const restore = () => save(text, `Restored version ${version}`);
  return h(
    "article.card",
    h(
      "div.row",
      h("h3", `Version ${version}`),
      isNewest && badge("in_use", "in use"),
      h("small.end", dotted(actorName({ by }), time(created_at))),
    ),
    note && h("p.text", note),
    code(text),
    may("owner") && !isNewest && holdClicks(form(restore, h("button", `Restore version ${version}`))),
  );
}

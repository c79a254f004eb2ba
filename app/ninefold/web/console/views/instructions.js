// The tenant's own instructions for an agent, with every version. An owner adds one, or restores an old one.

import { agents, evenIfUnanswered, instructionsOf, put, readList, usualAgent } from "../api.js";
import {
  address, asTyped, badge, button, code, discard, dotted, field, folded, form, h, select, submit,
} from "../dom.js";
import { time } from "../format.js";
import { holdClicks } from "../live.js";
import { actorName } from "../names.js";
import { draft, may, session } from "../session.js";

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

  const [kept, shown] = [draft(`instructions ${agent.name}`), items[0]?.version ?? 0];

  /** The versions that were saved since this page was drawn, newest first. */
  async function readNewer() {
    const { items: read } = await readList(path, { limit: 5 }, (sofar) => sofar.at(-1).version > shown);
    return read.filter(({ version }) => version > shown);
  }

  /** An earlier try may have gone through without an answer, and is then not made again. */
  async function save(text, note) {
    const isThis = (each) => each.text === text && each.key_id === session.me.key_id && (!note || each.note === note);
    let newer = await readNewer();
    let saved = (newer.length ? newer : items.slice(0, 1)).find(isThis);
    if (!saved && newer.length) return refresh(`Not saved: ${actorName(newer[0])} has saved a version since.`);
    const find = async () => (newer = await readNewer()).find(isThis);
    saved ??= await evenIfUnanswered(put(path, { text, note: note || null }), find);
    if (kept.get()?.text === text) kept.set(null);
    const { version } = saved;
    let since = "It holds from the next run on.";
    if (version > shown + 1) since = `It replaces version ${version - 1}, which you had not seen. Read that.`;
    if (newer[0]?.version > version) since = `${actorName(newer[0])} has saved a version since.`;
    refresh(`Saved as version ${version}. ${since}`);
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
    may("owner") && editor(kept, items[0], save, refresh),
    notice && h("p.card.notice", { role: "status" }, notice),
    h("h2", "Versions"),
    items.length ? items.map((each, index) => versionCard(each, index === 0, save)) : h("p.empty", "None yet."),
    next && button("Show more", showMore),
  ];
}

function editor(kept, newest, save, refresh) {
  const [version, inUse] = [newest?.version ?? 0, asTyped(newest?.text ?? "")];
  // A draft that has become the text in use is no draft.
  if (kept.get()?.text === inUse && kept.get().base !== version) kept.set(null);
  const { text = inUse, note = "", base = version } = kept.get() ?? {};
  const box = h("textarea", { name: "text", rows: 8, maxLength: 20_000, value: text });
  const why = h("input", { name: "note", maxLength: 2000, placeholder: "optional", value: note });
  const element = form(
    () => save(box.value, why.value.trim()),
    field("Text", box),
    text !== inUse && h("p.muted", "This is your draft, and not the text in use."),
    base !== version && h("p.warn", `Version ${version} was saved after you began this draft. Read it first.`),
    field("Note", why),
    [submit("Save a new version"), discard(kept, refresh)],
  );
  const isEdited = () => box.value !== inUse || why.value;
  element.oninput = () => kept.set(isEdited() ? { text: box.value, note: why.value, base } : null);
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

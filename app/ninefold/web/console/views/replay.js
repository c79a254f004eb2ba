// Replays a conversation with changes. The draft and the replay are kept while the person is elsewhere.

import { get } from "../api.js";
import { headline, needsALook, stepsByRun } from "../cards/replayed.js";
import { button, choice, fill, form, h, link, submit } from "../dom.js";
import { poll } from "../live.js";
import { replayFields } from "../replay_fields.js";
import { ReplayJob } from "../replay_job.js";
import { draft, may, remembered } from "../session.js";

// What a verdict can rest on.
const BASIS = {
  agent: "the agent",
  model: "the model",
  instructions: "the instructions",
  tenant: "the tenant's text",
  tools: "the tools",
  judge: "the judging",
  runs: "the conversation",
};

export async function replay({ id, signal, refresh }) {
  const path = `/conversations/${id}`;
  const timeline = await get(`${path}/timeline`);
  const [kept, edits] = [remembered(`replay ${id}`), draft(`replay ${id}`)];
  const fields = may("owner") && (await replayFields(timeline, edits, () => showIfOutdated()));
  const [status, steps, progress] = [h("div", { role: "status" }), h("div"), h("progress", { ariaLabel: "Progress" })];
  const running = h("div.row", progress, button("Cancel", () => kept.job.cancel()));
  const only = h("input", { type: "checkbox" });
  const filter = h("label.check", { hidden: true }, only, "Hide the steps that passed");
  const verify = h("button", { name: "action", value: "verify", formNoValidate: true }, "Verify the store");
  const starts = fields ? [submit("Rerun", "rerun"), choice("Try today's checks", "checks"), verify] : [verify];
  const basisOf = (mode) => ({ runs: timeline.runs.length, ...(mode !== "verify" && fields.basis(mode)) });
  let changed = [];

  function changedSince({ body, basis }) {
    const now = basisOf(body.mode);
    return Object.keys(basis).flatMap((name) => (basis[name] === now[name] ? [] : BASIS[name]));
  }

  function showIfOutdated() {
    if (kept.job && String(changed) !== String(changedSince(kept.job))) show();
  }

  function show() {
    const { job } = kept;
    running.hidden = !job?.isUnderWay;
    for (const each of starts) each.disabled = !running.hidden;
    if (!job) return fill(status, h("p.empty", "Nothing has been replayed yet."));
    if (job.total) Object.assign(progress, { max: job.total, value: job.steps.length });
    else progress.removeAttribute("value");
    filter.hidden = new Set(job.steps.map(needsALook)).size < 2;
    only.checked &&= !filter.hidden;
    fill(status, headline(job, (changed = changedSince(job))));
    fill(steps, stepsByRun(job, timeline));
  }

  async function start({ action: mode }) {
    if (mode !== "verify") {
      // No earlier verdict may pass for this one's, and the fields must show what the service is about to use.
      kept.job = null;
      fill(status);
      fill(steps);
      await fields.follow();
    }
    const body = { mode, ...(mode !== "verify" && fields.body(mode)) };
    kept.job = new ReplayJob(id, body, basisOf(mode), () => kept.show?.());
    kept.show?.();
  }

  if (signal.aborted) return null;
  kept.show = show;
  signal.addEventListener("abort", () => (kept.show = null));
  if (fields) poll(fields.follow, signal);
  show();
  const what = fields ? "Asks the model again at each step of " : "Checks what is stored against what was sent for ";
  return [
    h("h1", "Replay"),
    h("p.muted", what, link(path, {}, h("code", id)), ". No tool runs, and nothing is changed."),
    fields.warning,
    form(start, fields.elements, starts, fields && button("Discard the draft", () => (edits.set(null), refresh()))),
    status,
    running,
    h("div.steps", filter, steps),
  ];
}

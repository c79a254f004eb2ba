// A conversation's timeline. It never changes by itself, so what a click does is what the person has read.

import { agents, definitions, get, post } from "../api.js";
import { channelBadge, messageCard, undeliveredCards, whyHandedOff } from "../cards/messages.js";
import { APPROVAL } from "../cards/questions.js";
import { runSection } from "../cards/runs.js";
import { Ticket } from "../cards/ticket.js";
import { readWaitingMessages } from "../cards/waiting_messages.js";
import { readHistory } from "../cards/writes.js";
import { badge, button, dotted, form, h, link } from "../dom.js";
import { cost, count, time } from "../format.js";
import { may } from "../session.js";

const RUNS_AT_FIRST = 20;
const STOPPED = ["cancelled", "not_run"];

export async function conversation({ id, query, signal, refresh, notice }) {
  const path = `/conversations/${id}`;
  const [timeline, known] = await Promise.all([get(`${path}/timeline`), agents()]);
  const { agent, runs, feedback, queued } = timeline;
  const judged = feedback.findLast(({ good }) => query.feedback === (good ? "good" : "bad"));
  const checked = runs.findLast(({ checks }) => checks.some(({ check }) => check === query.check));
  const wanted = runs.findIndex(({ run_id }) => run_id === (query.run ?? (checked ?? judged)?.run_id));
  const hidden = query.all ? 0 : Math.max(0, Math.min(runs.length - RUNS_AT_FIRST, wanted < 0 ? Infinity : wanted));

  const onChange = (ticket) => ticket.isUnderWay || refresh(ticket.outcome);
  const tickets = timeline.approvals.map((each) => new Ticket(APPROVAL, each, { signal, onChange }));
  for (const ticket of tickets) {
    ticket.showHistory(await readHistory(ticket.whose));
    if (ticket.item.queued_messages) ticket.showMessages(await readWaitingMessages(ticket.item));
  }

  const today = definitions(known, agent);
  const sections = runs.slice(hidden).map((run, index) =>
    runSection(run, hidden + index + 1, {
      agent,
      tools: (today.get(run.variant) ?? today.get(agent))?.tools ?? [],
      feedback: feedback.filter(({ run_id }) => run_id === run.run_id),
      waiting: run === runs.at(-1) && tickets.map(({ element }) => element),
    }),
  );
  const marked = wanted >= 0 && sections[wanted - hidden];
  if (marked) Object.assign(marked, { ariaCurrent: "true", tabIndex: -1 });
  return [
    heading(timeline, known),
    query.run && !marked && h("p.warn", "The run that the address names is not in this conversation."),
    hidden > 0 && h("p", link(path, { all: 1 }, `Show ${count(hidden, "earlier run")}`)),
    !hidden && timeline.messages_before.map((message) => messageCard(id, message)),
    sections,
    undeliveredCards(timeline.undelivered),
    !tickets.length && queued.map((message) => messageCard(id, message)),
    notice && h("div.card.notice", { role: "status" }, notice),
    controls(timeline, refresh),
  ];
}

function heading(timeline, known) {
  const { id, agent, user, channel, external_id, status, handoff, created_at, cost: total, outcome, topic } = timeline;
  const links = [
    link(`/desk/${id}`, {}, "Open at the desk"),
    may("owner") && !channel && known.some(({ name }) => name === agent) && link("/chat", { id }, "Open in the chat"),
    may("staff") && link(`/conversations/${id}/replay`, {}, "Replay"),
  ];
  const ids = [h("code", id), external_id && h("code", external_id)];
  const facts = [...ids, agent, user && link("/conversations", { user }, user), time(created_at), cost(total), topic];
  const settled = outcome && outcome !== "open" && badge(outcome);
  const marks = [badge(status), handoff && badge("with_staff"), settled, channelBadge({ channel, user })];
  return [
    h("div.row", h("h1", "Conversation"), marks, h("span.end.row", links)),
    h("p.muted", dotted(...facts)),
    handoff && h("p", dotted(whyHandedOff(handoff), time(handoff.started_at))),
  ];
}

/** A cancel comes too late for the calls that have ended since the run was shown. */
function finishedSince(shown, now) {
  const isNews = ({ outcome }, index) => !shown.tool_calls[index]?.outcome && !STOPPED.includes(outcome);
  const line = ({ name, summary, outcome }) => h("p.warn", `Too late for: ${summary ?? name} `, badge(outcome));
  return now.tool_calls.filter(isNews).map(line);
}

function controls({ id, runs }, refresh) {
  const [{ run_id, status }, name] = [runs.at(-1) ?? {}, `Run ${runs.length}`];
  async function cancel() {
    try {
      const run = await post(`/conversations/${id}/cancel`, { run_id });
      if (run.status === "cancelled") return refresh([`${name} is cancelled.`, finishedSince(runs.at(-1), run)]);
      if (run.status === "running") return refresh(`${name} will stop once the write under way has finished.`);
      refresh(`${name} had already ended. Nothing was cancelled.`);
    } catch (error) {
      if (error.problem?.code !== "run_ended") throw error;
      refresh(`${name} has ended, and a later one has begun. Nothing was cancelled.`);
    }
  }
  const mayCancel = may("staff") && ["running", "awaiting_approval"].includes(status);
  return form(cancel, button("Refresh", () => refresh()), mayCancel && h("button", "Cancel the run"));
}

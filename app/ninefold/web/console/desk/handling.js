// Whether staff or the agent has the conversation: taking over, releasing and closing, and what each will do.

import { agents, post } from "../api.js";
import { choice, field, fill, form, h, select } from "../dom.js";
import { holdClicks } from "../live.js";
import { nameOf } from "../names.js";
import { take } from "./assignment.js";
import { refused } from "./composer.js";
import { ask } from "./dialog.js";
import { ownerOf } from "./items.js";

export const OUTCOMES = { handed_off: "Solved by staff", unresolved: "Not resolved" };
const THEN = {
  agent_answers: "the agent answers the customer at once.",
  nothing: "the agent says nothing until the customer writes again.",
};

function explain({ handler, assignee, on_release, approvals }) {
  if (ownerOf(assignee) === "others")
    return `This conversation is with ${nameOf(assignee)}. Take it if you want to answer.`;
  if (handler === "staff") return `If you release it, ${THEN[on_release]}`;
  const isAsked = approvals.some(({ approver }) => approver === "user");
  const more = isAsked ? ", and withdraws what the customer is asked to confirm" : "";
  return `Take over to answer. That stops the agent${more}.`;
}

export function handling(path, log, acting) {
  const said = h("small");
  const [over, release, close] = [choice("Take over", "over"), choice("Release", "release"), choice("Close…", "close")];
  let shown;

  const end = (action, body) => acting(() => post(`${path}/${action}`, body)).catch(refused("Nothing was done", log));

  /** The form covers the messages, so one that comes meanwhile is not read. */
  function askToClose() {
    const [after, topics] = [log.lastRead, h("datalist", { id: "topics" })];
    const topic = h("input", { name: "topic", maxLength: 100, placeholder: "optional" });
    const offer = (known) => known.find(({ name }) => name === shown.agent)?.topics.map((value) => h("option", { value }));
    topic.setAttribute("list", topics.id);
    agents().then((known) => fill(topics, offer(known)), () => {}); // Staff can type one without the list.
    const send = ({ outcome, topic }) => end("close", { outcome, topic: topic.trim() || null, after });
    const fields = [
      field("Outcome", select("outcome", Object.entries(OUTCOMES))),
      field("Topic", topic),
      topics,
    ];
    const then = h("p.muted", `It leaves the desk, and ${THEN[shown.on_close]}`);
    const asked = shown.approvals.filter(({ approver }) => approver === "staff").map((each) => each.summary ?? each.tool);
    const stays = asked.length > 0 && h("p.warn", `This still waits for a decision, and stays open: ${asked.join(", ")}`);
    ask("Close the conversation", "Close", send, fields, then, stays);
  }

  function act({ action }) {
    if (action === "close") return askToClose();
    if (action === "release") return end("release", { after: log.lastRead });
    return acting(() => take(path).then(() => post(`${path}/handoff`, {})));
  }

  const element = form(act, said, over, release, close);
  function show(conversation) {
    const [isOthers, isStaffs] = [ownerOf(conversation.assignee) === "others", conversation.handler === "staff"];
    if (shown && shown.handler !== conversation.handler) holdClicks(element);
    [shown, said.textContent] = [conversation, explain(conversation)];
    over.hidden = isOthers || isStaffs;
    release.hidden = close.hidden = isOthers || !isStaffs;
  }
  element.classList.add("handling");
  return { element, show };
}

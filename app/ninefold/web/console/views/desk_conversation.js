// One conversation at the desk. Its messages come by its stream, and all else is read again and again.

import { Chat } from "../../client/chat.js";
import { get } from "../api.js";
import { channelBadge } from "../cards/messages.js";
import { readHistory, whoseWrites } from "../cards/writes.js";
import { assignment } from "../desk/assignment.js";
import { composer } from "../desk/composer.js";
import { decisions } from "../desk/decisions.js";
import { details } from "../desk/details.js";
import { handling } from "../desk/handling.js";
import { ownerOf } from "../desk/items.js";
import { Log } from "../desk/log.js";
import { onShortcuts } from "../desk/shortcuts.js";
import { work } from "../desk/work.js";
import { address, badge, button, fill, h } from "../dom.js";
import { outOfDate, poll, showTrouble } from "../live.js";
import { customerName, nameOf } from "../names.js";
import { may, session, storageName } from "../session.js";

const SLOW_ACT_MS = 300;

export async function deskConversation({ id, signal }) {
  const path = `/conversations/${id}`;
  const first = await get(path);
  const [name, whose] = [customerName(first.user), whoseWrites({ user: first.user, conversation_id: id })];
  const log = new Log(id, name);
  const [owner, answer, handler] = [assignment(path, acting), composer(path, log, acting), handling(path, log, acting)];
  const [cards, beside] = [decisions(id, { signal, onChange: lookEverywhere }), details(first, whose, acting)];
  const [marks, underWay, toDecide] = [h("div.marks"), h("p.under-way", { role: "status" }), h("span.count")];
  const toggle = button(["Details ", toDecide], () => (toggle.ariaExpanded = String(toggle.ariaExpanded !== "true")));
  const back = h("a.back", { href: address("/desk"), ariaLabel: "Back to the queue" }, "←");
  const element = h(
    "div.open",
    h("div.bar", back, h("div", h("h1", name), marks), may("staff") && owner.element, toggle),
    h(
      "div.thread",
      log.element,
      underWay,
      may("staff") ? [answer.element, handler.element] : h("p.muted", "You may only read."),
    ),
    h("aside.scrolls", { ariaLabel: "Details" }, cards.element, beside.elements),
  );
  let [lookNow, progress] = [() => {}, null];

  async function look(known) {
    const [conversation, history] = await Promise.all([known ?? get(path), readHistory(whose)]);
    for (const each of [owner, answer, handler]) each.show(conversation);
    fill(marks, standing(conversation));
    const said = conversation.handler === "staff" ? writesUnderWay(conversation) : "";
    if (underWay.textContent !== said) underWay.textContent = said;
    const [open] = await Promise.all([cards.show(conversation, history), beside.show(conversation, history)]);
    [toDecide.textContent, toDecide.hidden] = [open, !open];
  }

  function lookEverywhere() {
    lookNow();
    work().lookNow();
  }

  /** A takeover holds at once, but its answer waits for a write under way. */
  async function acting(act) {
    const timer = setInterval(() => lookNow(), SLOW_ACT_MS);
    try {
      return await act();
    } finally {
      clearInterval(timer);
      lookEverywhere();
    }
  }

  function onStream() {
    if (!client.id) return fill(element, h("h1", name), h("p.empty", "This conversation has been erased."));
    showTrouble(element, outOfDate(client.trouble));
    if (!client.isLoaded) return;
    log.show(client);
    if (progress !== (progress = `${client.timeline.lastId} ${client.items.length}`)) lookEverywhere();
  }

  await look(first);
  toggle.ariaExpanded = String(first.handler === "agent" && !toDecide.hidden); // On a narrow screen, that comes first.
  const client = new Chat(session.connection, {
    id,
    storageName: () => storageName("desk"),
    onChange: onStream,
    signal,
  });
  lookNow = poll(async () => client.id && look(), signal);
  signal.addEventListener("abort", () => showTrouble(element, null));
  onShortcuts({ r: () => answer.box.focus() }, signal);
  return element;
}

function standing({ handler, assignee, closed, channel, user, undelivered }) {
  const whose = { mine: badge("ok", "Yours"), nobody: handler === "staff" && badge("waiting", "Unassigned") };
  return [
    handler === "staff" ? badge("with_staff", "With staff") : badge("waiting", closed ? "Closed" : "With the agent"),
    whose[ownerOf(assignee)] ?? badge("waiting", `Assigned to ${nameOf(assignee)}`),
    channelBadge({ channel, user }),
    undelivered?.length > 0 && badge("failed", `${undelivered.length} not delivered`),
  ];
}

function writesUnderWay({ receipts }) {
  const names = receipts.filter(({ fate }) => fate === "under_way").map(({ summary, tool }) => summary ?? tool);
  return names.length ? `Still under way: ${names.join(", ")}. It will finish, and its receipt will say how.` : "";
}

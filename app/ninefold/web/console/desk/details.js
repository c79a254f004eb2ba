// What stands beside the messages: why it came to staff, notes, the customer's writes and their other conversations.

import { get, readList } from "../api.js";
import { undeliveredCards, whyHandedOff } from "../cards/messages.js";
import { writesList } from "../cards/writes.js";
import { badge, dotted, fill, h, link } from "../dom.js";
import { moment } from "../format.js";
import { actorName } from "../names.js";
import { may } from "../session.js";
import { OUTCOMES } from "./handling.js";
import { textForm } from "./text_form.js";

const MOST_OTHERS = 10;
const OTHERS_KEEP_MS = 15_000;

/** Gives a part of the page that is drawn again only if its value has changed. */
function part(draw) {
  const element = h("div");
  let drawn;
  return { element, show: (value) => drawn === (drawn = JSON.stringify(value)) || fill(element, draw(value)) };
}

const section = (title, ...children) => h("section", { ariaLabel: title }, h("h2", title), children);

export function details({ id, user, channel }, whose, acting) {
  const path = `/conversations/${id}`;
  const [about, notes, others] = [part(aboutLines), part(noteList), part(otherList)];
  const writes = part((page) => writesList(whose, page));
  const options = { ariaLabel: "Note for colleagues", placeholder: "Only staff see notes", rows: 1, maxLength: 5000 };
  const adding =
    may("staff") && textForm(`${path}/notes`, options, h("button", "Add note"), { around: acting }).element;
  let othersAt = -Infinity;

  async function showOthers() {
    if (user === null || performance.now() - othersAt < OTHERS_KEEP_MS) return;
    const { items, next } = await get("/conversations", { user, preview: true, limit: MOST_OTHERS + 1 });
    others.show({ user, next, items: items.filter((each) => each.id !== id) });
    othersAt = performance.now();
  }

  async function show({ agent, locale, handoff, closed, undelivered }, history) {
    about.show({ path, agent, locale, handoff, closed, undelivered });
    writes.show(history.writes);
    await Promise.all([readList(`${path}/notes`, { limit: 200 }).then(({ items }) => notes.show(items)), showOthers()]);
  }

  const elements = [
    section("About", about.element),
    channel && user.startsWith("email:") && wholeMails(path),
    section("Notes", notes.element, adding),
    section("Receipts", writes.element),
    user !== null && section("Other conversations", others.element),
  ];
  return { elements, show };
}

const aboutLines = ({ path, agent, locale, handoff, closed, undelivered }) => [
  handoff && h("p.text", whyHandedOff(handoff)),
  undeliveredCards(undelivered),
  closed &&
    h("p.text", dotted(`Closed by ${actorName(closed)}`, OUTCOMES[closed.outcome] ?? closed.outcome, closed.topic)),
  h("p.muted", dotted(`Agent ${agent}`, `Language ${locale}`, link(path, {}, "Timeline"))),
];

/** The messages have no quotes, but a customer may have answered within one. */
function wholeMails(path) {
  const list = h("div");
  const mail = ({ subject, text, created_at }) =>
    h("div.card", h("small", dotted(subject, moment(created_at))), h("div.text", { dir: "auto" }, text));
  const show = () =>
    get(`${path}/mails`, { limit: 20 }).then(
      ({ items }) => fill(list, items.map(mail)),
      (error) => fill(list, h("p.warn", error.message)),
    );
  return h("details", { ontoggle: ({ target }) => target.open && show() }, h("summary", "Mails with their quotes"), list);
}

function noteList(items) {
  const note = (each) =>
    h("div.note", h("div.text", each.content), h("small", dotted(actorName(each), moment(each.created_at))));
  return items.map(note);
}

function otherList({ user, items, next }) {
  if (!items.length) return h("p.muted", "This is their only conversation.");
  const line = ({ id, handler, preview, updated_at }) =>
    h(
      "li",
      link(`/desk/${id}`, {}, h("span.line", { dir: "auto" }, preview.text || "Photo or document")),
      h("small", moment(updated_at), " ", handler === "staff" && badge("with_staff", "with staff")),
    );
  return [h("ul.others", items.map(line)), next && link("/conversations", { user }, "All of them")];
}

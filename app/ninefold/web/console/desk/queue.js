// The desk's first pane: what is yours, what is nobody's, and what colleagues have. It stays while conversations change.

import { listIn } from "../../client/elements.js";
import { address, button, fill, form, h } from "../dom.js";
import { wait } from "../format.js";
import { customerName, nameOf } from "../names.js";
import { connectionFor, may, session } from "../session.js";
import { byWait, readItems } from "./items.js";
import { onShortcuts } from "./shortcuts.js";
import { KINDS, work } from "./work.js";

const MORE = 50;
const TAGS = { approvals: "Approval", unknown_outcomes: "Unknown outcome", follow_ups: "Follow-up" };

// Each has its title, whose work it holds and of which kinds, and how many rows it shows at first.
export const GROUPS = [
  ["Yours", "mine", KINDS, 20],
  ["Approvals", "nobody", ["approvals"], 5],
  ["Unknown outcomes", "nobody", ["unknown_outcomes"], 5],
  ["Follow-ups", "nobody", ["follow_ups"], 5],
  ["Waiting", "nobody", ["waiting"], 20],
  ["With colleagues", "others", KINDS, 20],
];

const pane = document.querySelector("#queue");
let shown = null;

/** It is called for every view. `id` is that of the conversation that is open. */
export function showQueue(isWanted, id) {
  if (!isWanted || shown?.watcher !== work()) {
    shown?.ending.abort();
    shown = isWanted ? queue(work()) : null;
  }
  pane.hidden = !shown;
  shown?.open(id);
}

function queue(watcher) {
  const [ending, lists] = [new AbortController(), new Map()];
  const { signal } = ending;
  const groups = GROUPS.map((each) => group(watcher, ...each));
  const said = h("p.muted", { role: "status" });
  const nextButton = h(
    "button.primary",
    { ariaKeyShortcuts: "N" },
    "Next customer",
    h("kbd", { ariaHidden: true }, "N"),
  );
  const next = form(takeNext, nextButton);
  const all = h("input", {
    type: "checkbox",
    checked: watcher.showsAll,
    onchange: () => (watcher.showsAll = all.checked),
  });
  const items = () => watcher.tenants.flatMap((tenant) => lists.get(tenant) ?? []).sort(byWait);
  const rows = () => [...pane.querySelectorAll("details[open] a")];
  let current;

  /** The service picks within a tenant, so the tenant with the longest wait is asked first. */
  async function takeNext() {
    const free = items().filter(({ kind, owner, since }) => kind === "waiting" && owner === "nobody" && since);
    for (const tenant of new Set([...free.map((item) => item.tenant), session.me.tenant])) {
      const answer = may("staff", tenant) && (await connectionFor(tenant).request("/desk/next", { method: "POST" }));
      if (answer.status === 200) return void (location.hash = address(`/desk/${(await answer.json()).id}`, { tenant }));
    }
    said.textContent = "Nobody is waiting.";
  }

  function step(by) {
    const ids = [...new Set(rows().map((each) => each.conversation))];
    const to = rows().find((each) => each.conversation === ids[Math.max(0, ids.indexOf(current) + by)]);
    to?.scrollIntoView({ block: "nearest" });
    to?.click();
  }

  function draw() {
    const focused = pane.contains(document.activeElement) && document.activeElement.conversation;
    for (const each of groups) each.draw(items());
    for (const each of pane.querySelectorAll("a")) each.ariaCurrent = each.conversation === current ? "true" : null;
    if (focused && !pane.contains(document.activeElement))
      rows()
        .find((each) => each.conversation === focused)
        ?.focus();
    if (watcher.total(["waiting"], ["nobody"])) said.textContent = "";
    next.hidden = !watcher.tenants.some((tenant) => may("staff", tenant));
  }

  const wanted = (kind, owner) => groups.find((each) => each.holds({ kind, owner })).wanted();
  watcher.readLists = async (tenant, counts) => lists.set(tenant, await readItems(tenant, counts, wanted));
  watcher.addEventListener("change", draw, { signal });
  signal.addEventListener("abort", () => ((watcher.readLists = null), fill(pane)));
  onShortcuts({ n: () => next.hidden || next.requestSubmit(), j: () => step(1), k: () => step(-1) }, signal);
  const scope = session.me.tenants.length > 1 && h("label.check", all, "All my tenants");
  fill(
    pane,
    h("div.top", next, scope, said),
    h(
      "div.scrolls",
      groups.map(({ element }) => element),
    ),
  );

  function open(id) {
    [current, said.textContent] = [id, ""];
    draw();
    watcher.lookNow();
  }
  return { watcher, ending, open };
}

function group(watcher, title, owner, kinds, most) {
  const [count, list] = [h("span.count"), h("ul")];
  const more = Object.assign(
    button("Show more", () => ((most += MORE), watcher.lookNow())),
    { className: "quiet" },
  );
  const element = h("details", { open: owner !== "others", ariaLabel: title }, h("summary", title, count), list, more);
  // As text, an item that has not changed is the same item, and so its row stays.
  const showRows = listIn(list, (text) => row(JSON.parse(text), kinds.length > 1));
  const holds = (item) => item.owner === owner && kinds.includes(item.kind);
  element.firstChild.onclick = () => setTimeout(watcher.lookNow);

  function draw(items) {
    const [own, total] = [items.filter(holds), watcher.total(kinds, [owner])];
    showRows(own.slice(0, most).map((item) => JSON.stringify(item)));
    [count.textContent, more.hidden] = [total, own.length <= most];
    count.classList.toggle("calm", !total || owner === "others");
  }
  return { element, holds, draw, wanted: () => (element.open || owner !== "others" ? most + 1 : 0) };
}

function row({ kind, owner, tenant, conversation, user, text, assignee, since, isUndelivered }, namesKind) {
  const tags = [
    namesKind && TAGS[kind],
    isUndelivered && "Not sent",
    session.me.tenants.length > 1 && tenant,
    owner === "others" && nameOf(assignee),
  ];
  const link = h(
    since && owner === "mine" ? "a.due" : "a",
    { href: address(`/desk/${conversation}`, { tenant }), conversation },
    h("strong", customerName(user)),
    h("small", since ? wait(since) : "answered"),
    h(
      "div",
      h("span.line", { dir: "auto" }, text),
      tags.map((tag) => tag && h("span.badge.muted", { title: tag }, tag)),
    ),
  );
  return h("li", link);
}

// Shows the view that the address names. A view is an async function that gives its elements, and is handed:
//
//   id, query   from the address
//   signal      which aborts when the view is left
//   refresh     which draws it again, and passes its argument on as `notice`. A `.notice` is brought into view
//   place       an object that it gets again when the person comes back to this entry of the history
//   whenShown   which takes a function to call once the elements are on the page

import { showQueue } from "./desk/queue.js";
import { work } from "./desk/work.js";
import { address, button, failure, h } from "./dom.js";
import { noteFocus, placeFocus } from "./focus.js";
import { showHeader, showTitle, showWaiting } from "./header.js";
import { enter, may, rememberedAcrossTenants, session } from "./session.js";
import { article, articleEditor } from "./views/article.js";
import { articles, gaps } from "./views/articles.js";
import { chat } from "./views/chat.js";
import { conversation } from "./views/conversation.js";
import { conversations } from "./views/conversations.js";
import { desk, inbox } from "./views/desk.js";
import { deskConversation } from "./views/desk_conversation.js";
import { health } from "./views/health.js";
import { instructions } from "./views/instructions.js";
import { overview } from "./views/overview.js";
import { replay } from "./views/replay.js";
import { signIn } from "./views/sign_in.js";

// Each has the least role that it needs.
const ROUTES = [
  [/^\/conversations$/, conversations, "viewer"],
  [/^\/conversations\/(\w+)$/, conversation, "viewer"],
  [/^\/conversations\/(\w+)\/replay$/, replay, "staff"],
  [/^\/desk$/, desk, "viewer"],
  [/^\/desk\/(\w+)$/, deskConversation, "viewer"],
  [/^\/inbox$/, inbox, "viewer"],
  [/^\/overview$/, overview, "viewer"],
  [/^\/health$/, health, "viewer"],
  [/^\/instructions$/, instructions, "viewer"],
  [/^\/articles$/, articles, "viewer"],
  [/^\/articles\/gaps$/, gaps, "viewer"],
  [/^\/articles\/read$/, article, "viewer"],
  [/^\/articles\/edit$/, articleEditor, "owner"],
  [/^\/chat$/, chat, "owner"],
];

const main = document.querySelector("main");
const routeOf = (path) => ROUTES.find(([pattern]) => pattern.test(path)) ?? [];
const roleFor = (path) => routeOf(path)[2];
const countWork = () => showWaiting(work().total());
let shown = new AbortController();

/** The header and the queue, which stay while views change. */
function showFrame(path) {
  const atDesk = session.me && path.match(/^\/desk(?:\/(\w+))?$/);
  showHeader(path, roleFor);
  showQueue(Boolean(atDesk), atDesk?.[1]);
  if (!session.me) return;
  work().addEventListener("change", countWork);
  if (!work().counts.has(session.me.tenant)) work().lookNow();
}

function notAllowed(role) {
  const { kind, tenant, role: own } = session.me;
  const [title, message] =
    kind === "key"
      ? ["Not for this key", `This needs a key with the role ${role}. This key's role is ${own}.`]
      : ["Not for your role", `This needs the role ${role}. Your role in ${tenant} is ${own}.`];
  return [h("h1", title), failure({ message })];
}

async function view(path, { tenant, ...query }, given) {
  try {
    const isSignedIn = await enter(tenant).finally(() => given.signal.aborted || showFrame(path));
    if (given.signal.aborted) return null;
    if (!isSignedIn) return await signIn();
    if (path.length <= 1) showFrame((path = session.me.role === "staff" ? "/desk" : "/conversations"));
    // With several tenants the address names one, so that Back and a copied link lead to the same place.
    if (!tenant && session.me.tenants.length > 1) history.replaceState(history.state, "", address(path, query));
    const [pattern, draw, role] = routeOf(path);
    if (!draw) throw new Error("There is no such page.");
    return may(role) ? await draw({ id: path.match(pattern)[1], query, ...given }) : notAllowed(role);
  } catch (error) {
    const said = given.notice && h("div.card.notice", { role: "status" }, given.notice);
    return [h("h1", "This could not be shown"), said, failure(error), button("Try again", () => show())];
  }
}

async function show(notice) {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)/);
  // If the address changes after a reload has begun, Chromium drops the entry's state, but keeps its key.
  if (!history.state) history.replaceState({ entry: window.navigation?.currentEntry?.key ?? Math.random() }, "");
  const place = rememberedAcrossTenants(`place ${history.state.entry}`);
  const query = Object.fromEntries(new URLSearchParams(search));
  const refresh = (said) => signal.aborted || show(said);
  const later = [];
  if (!session.me) showFrame(path);
  main.replaceChildren(h("p.loading", { role: "status" }, "Loading…"));
  const content = await view(path, query, { signal, refresh, notice, place, whenShown: (act) => later.push(act) });
  if (signal.aborted) return; // The address changed while this loaded.
  main.replaceChildren(h("div", content));
  showTitle(main.querySelector("h1").textContent);
  scrollTo(0, place.scroll ?? 0);
  for (const act of later) act();
  placeFocus(place, signal);
  signal.addEventListener("abort", () => Object.assign(place, { scroll: scrollY, focus: noteFocus() }));
}

history.scrollRestoration = "manual";
document.querySelector("nav").onclick = ({ target }) => void (target.hash === location.hash && show());
addEventListener("hashchange", () => show());
show();

// Shows the view that the address names. A view is an async function that gives its elements, and is handed:
//
//   id, query   from the address
//   signal      which aborts when the view is left
//   refresh     which draws it again, and passes its argument on as `notice`
//   place       an object that it gets again when the person comes back to this entry of the history
//   whenShown   which takes a function to call once the elements are on the page

import { button, failure, fill, h } from "./dom.js";
import { showTrouble } from "./live.js";
import { enter, may, rememberedAcrossTenants, session, signOut as leave } from "./session.js";
import { article, articleEditor } from "./views/article.js";
import { articles, gaps } from "./views/articles.js";
import { chat } from "./views/chat.js";
import { conversation } from "./views/conversation.js";
import { conversations } from "./views/conversations.js";
import { desk } from "./views/desk.js";
import { deskConversation } from "./views/desk_conversation.js";
import { health } from "./views/health.js";
import { inbox } from "./views/inbox.js";
import { instructions } from "./views/instructions.js";
import { replay } from "./views/replay.js";
import { signIn } from "./views/sign_in.js";

// Each has the least role that it needs.
const ROUTES = [
  [/^(?:\/|\/conversations)?$/, conversations, "viewer"],
  [/^\/conversations\/(\w+)$/, conversation, "viewer"],
  [/^\/conversations\/(\w+)\/replay$/, replay, "staff"],
  [/^\/desk$/, desk, "viewer"],
  [/^\/desk\/(\w+)$/, deskConversation, "viewer"],
  [/^\/inbox$/, inbox, "viewer"],
  [/^\/health$/, health, "viewer"],
  [/^\/instructions$/, instructions, "viewer"],
  [/^\/articles$/, articles, "viewer"],
  [/^\/articles\/gaps$/, gaps, "viewer"],
  [/^\/articles\/read$/, article, "viewer"],
  [/^\/articles\/edit$/, articleEditor, "owner"],
  [/^\/chat$/, chat, "owner"],
];

const [main, nav, who, signOut] = ["main", "nav", "#who", "#sign-out"].map((each) => document.querySelector(each));
const routeOf = (path) => ROUTES.find(([pattern]) => pattern.test(path)) ?? [];
let shown = new AbortController();

function showHeader(path) {
  const { key, me } = session;
  [signOut.hidden, nav.hidden] = [!key && !me, !me];
  fill(who, me && [h("strong", me.tenant), " · ", h("span", `${me.name ?? me.key_id} · ${me.role}`)]);
  for (const link of nav.children) {
    link.hidden = !may(routeOf(link.hash.slice(1))[2]);
    link.ariaCurrent = `#${path || "/conversations"}`.startsWith(link.hash) ? "page" : null;
  }
}

async function view(path, given) {
  const [pattern, draw, role] = routeOf(path);
  try {
    if (!(await enter(given.query.tenant))) return await signIn();
    if (given.signal.aborted) return null;
    showHeader(path);
    if (!draw) throw new Error("There is no such page.");
    if (may(role)) return await draw({ id: path.match(pattern)[1], ...given });
    const message = `This needs a key with the role ${role}. This key's role is ${session.me.role}.`;
    return [h("h1", "Not for this key"), failure({ message })];
  } catch (error) {
    showHeader(path);
    return [h("h1", "This could not be shown"), failure(error), button("Try again", () => show())];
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
  showHeader(path);
  showTrouble(null);
  main.replaceChildren(h("p.empty", { role: "status" }, "Loading…"));
  const content = await view(path, { query, signal, refresh, notice, place, whenShown: (act) => later.push(act) });
  if (signal.aborted) return; // The address changed while this loaded.
  main.replaceChildren(h("div", content));
  document.title = [main.querySelector("h1").textContent, session.me?.tenant, "Ninefold"].filter(Boolean).join(" · ");
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, place.scroll ?? 0);
  for (const act of later) act();
  signal.addEventListener("abort", () => (place.scroll = scrollY));
}

history.scrollRestoration = "manual";
signOut.onclick = () => leave().catch(showTrouble);
nav.onclick = ({ target }) => void (target.hash === location.hash && show());
addEventListener("hashchange", () => show());
show();

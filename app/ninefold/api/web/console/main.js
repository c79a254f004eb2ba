// Shows the view that the address names. A view is an async function that gives its elements.

import { Connection } from "../client/connection.js";
import { session } from "./api.js";
import { failure, field, form, h, submit } from "./dom.js";
import { chat } from "./views/chat.js";
import { conversation } from "./views/conversation.js";
import { conversations } from "./views/conversations.js";
import { health } from "./views/health.js";
import { inbox } from "./views/inbox.js";
import { replay } from "./views/replay.js";

const ROUTES = [
  [/^(?:\/|\/conversations)?$/, conversations],
  [/^\/conversations\/(\w+)$/, conversation],
  [/^\/conversations\/(\w+)\/replay$/, replay],
  [/^\/inbox$/, inbox],
  [/^\/health$/, health],
  [/^\/chat$/, chat],
];

const main = document.querySelector("main");
const signOut = document.querySelector("#sign-out");
let shown = new AbortController(); // Its signal tells a view that it has been left.

function signIn() {
  const check = async ({ key }) => {
    if (!/^[!-~]+$/.test(key.trim())) throw new Error("That is not a key. Keys begin with nfk_.");
    await new Connection("..", () => key.trim()).request("/agents");
    session.change(key.trim());
  };
  const input = h("input", { name: "key", type: "password", required: true, autofocus: true });
  return h(
    "section.card.narrow",
    h("h1", "Sign in"),
    h("p.muted", "The key stays in this tab, and is forgotten when you close it."),
    form(check, field("Tenant key", input), submit("Sign in")),
  );
}

async function view(path, query, signal) {
  if (!session.key) return signIn();
  const [pattern, draw] = ROUTES.find(([each]) => each.test(path)) ?? [];
  try {
    if (!draw) throw new Error("There is no such page.");
    return await draw({ id: path.match(pattern)[1], query, refresh: show, signal });
  } catch (error) {
    return [h("h1", "This could not be shown"), failure(error), h("button", { onclick: show }, "Try again")];
  }
}

async function show() {
  shown.abort();
  const { signal } = (shown = new AbortController());
  const [path, search] = location.hash.slice(1).split("?");
  document.querySelector("nav").hidden = signOut.hidden = !session.key;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = `#${path || "/conversations"}`.startsWith(link.hash) ? "page" : null;
  }
  main.replaceChildren(h("p.empty", { role: "status" }, "Loading…"));
  const content = h("div", await view(path, Object.fromEntries(new URLSearchParams(search)), signal));
  if (signal.aborted) return; // the address changed while this loaded
  main.replaceChildren(content);
  document.title = `${content.querySelector("h1").textContent} · Ninefold`;
  (content.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

signOut.onclick = () => session.change(null);
document.querySelector("nav").onclick = ({ target }) => void (target.hash === location.hash && show());
addEventListener("hashchange", show);
show();

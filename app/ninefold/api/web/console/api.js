// The public API. The key is kept only for as long as the tab is.

import { form, h } from "./dom.js";

export const session = {
  get key() {
    return sessionStorage.getItem("ninefold-key");
  },
  change(key) {
    if (key) sessionStorage.setItem("ninefold-key", key);
    else sessionStorage.removeItem("ninefold-key");
    dispatchEvent(new Event("hashchange"));
  },
};

/** Keeps the digits of a number that JavaScript would round. JSON.stringify writes them out again. */
function keepDigits(_, value, { source } = {}) {
  if (typeof value !== "number") return value;
  if (!source) return String(value).length > 15 ? `${value} (this browser may have rounded it)` : value;
  return source.length > 15 && source !== String(value) ? JSON.rawJSON(source) : value;
}
const parse = (text) => JSON.parse(text, keepDigits);
const read = async (response) => parse(await (await response).text());

export async function request(path, { body, key = session.key, accept = "application/json" } = {}) {
  const headers = new Headers({ Authorization: `Bearer ${key}`, Accept: accept });
  const options = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  const response = await fetch(`..${path}`, options).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.ok) return response;
  const problem = await read(response).catch(() => ({}));
  if (response.status === 401 && key === session.key) session.change(null);
  throw Object.assign(new Error(problem.detail ?? `The service answered ${response.status}.`), { problem });
}

export const get = (path, query) => read(request(`${path}?${new URLSearchParams(query)}`));
export const post = (path, body) => read(request(path, { body }));
/** A run that fails after a decision is no fault of the decision, so this gives the run either way. */
export const decide = (path, body) =>
  post(path, body).catch((error) => (error.problem?.tool_calls ? error.problem : Promise.reject(error)));

export const agents = async () => (await get("/agents", { limit: 1000 })).items;

export async function* events(path, body) {
  const response = await request(path, { body, accept: "text/event-stream" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece, rest = ""; !(piece = await reader.read()).done;) {
    const frames = (rest + piece.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const [name, data] = [/^event: (.*)/m, /^data: (.*)/m].map((line) => frame.match(line)?.[1]);
      if (name) yield [name, parse(data)];
    }
  }
}

/** Draws a list's first page into `into`, and gives a button that adds the next, or the empty state. */
export async function paged(path, query, into, draw, emptyText) {
  let page = await get(path, query);
  if (!page.items.length) return { isEmpty: true, footer: h("p.empty", emptyText) };
  const add = () => {
    into.append(...page.items.map(draw));
    footer.hidden = !page.next;
  };
  const footer = form(
    async () => {
      page = await get(path, { ...query, cursor: page.next });
      add();
    },
    h("button", "Show more"),
  );
  add();
  return { isEmpty: false, footer };
}

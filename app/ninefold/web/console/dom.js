// The console's small elements.

import { h } from "../client/elements.js";
import { asWritten } from "../client/json.js";
import { session } from "./session.js";

export { h };

const TONES = {
  good: ["ok", "completed", "same", "equivalent_reply", "good", "approved", "resolved", "in_use", "passed",
    "confirmed"],
  muted: ["running", "cancelled", "both_answered", "not_recorded", "waiting", "queued", "answered", "refused",
    "expired", "withdrawn", "erased", "pending", "assumed"],
  warn: ["awaiting_approval", "degraded", "recovered", "retry", "fallback", "skip", "asked", "would_ask", "would_deny",
    "would_stop", "handed_off", "with_staff", "follow_up"],
};

export function badge(word, text = word) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "bad";
  return h(`span.badge.${tone}`, text);
}

/** It names a tenant only for somebody who has several: the current one, unless `query` has another. */
export function address(path, query) {
  const search = new URLSearchParams(query);
  if (session.me?.tenants.length > 1) search.set("tenant", search.get("tenant") ?? session.me.tenant);
  else search.delete("tenant");
  return `#${path}${search.size ? "?" : ""}${search}`;
}

export const link = (path, query, ...children) => h("a", { href: address(path, query) }, ...children);
export const dotted = (...parts) => parts.filter(Boolean).flatMap((part) => [" · ", part]).slice(1);
export const code = (value) => h("pre", typeof value === "string" ? value : asWritten(value, 2));
export const folded = (title, ...children) => h("details", h("summary", title), children);
export const failure = (error) => h("p.bad", { role: "alert" }, error.message);
export const field = (title, control) => h("label", title, control);
export const submit = (title, value = "") => h("button.primary", { name: "action", value }, title);
export const choice = (title, value) => h("button", { name: "action", value }, title);
export const button = (title, onclick) => h("button", { type: "button", onclick }, title);
export const discard = (kept, refresh) =>
  button("Discard the draft", () => confirm("Discard what you have typed?") && (kept.set(null), refresh()));
export const cells = (...values) => h("tr", values.map((value) => h("td", value)));

/** A text as a box gives it back, with only line feeds. */
export const asTyped = (text) => text.replace(/\r\n?/g, "\n");

/** Like `replaceChildren`, for children as `h` takes them. */
export const fill = (element, ...children) => element.replaceChildren(...h("div", children).childNodes);

export function select(name, options, chosen) {
  const option = ([value, title = value]) => h("option", { value, selected: value === chosen }, title);
  return h("select", { name }, options.map((each) => option([each].flat())));
}

export function table(titles, rows) {
  return h("table", h("thead", h("tr", titles.map((title) => h("th", title)))), h("tbody", rows));
}

/** A form that is sent once at a time, and shows what went wrong. `act` gets its values. */
export function form(act, ...children) {
  const element = h("form.row", ...children);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    element.querySelector("[role=alert]")?.remove();
    try {
      await act(Object.fromEntries(new FormData(element, event.submitter)));
    } catch (error) {
      element.appendChild(failure(error)).scrollIntoView({ block: "nearest" });
    }
    element.ariaBusy = "false";
  };
  return element;
}

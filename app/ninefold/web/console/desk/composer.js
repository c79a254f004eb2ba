// Answers the customer. The service refuses an answer whose writer has not seen all that there is to see.

import { post } from "../api.js";
import { h } from "../dom.js";
import { nameOf } from "../names.js";
import { ownerOf } from "./items.js";
import { textForm } from "./text_form.js";

/** Gives a function that says such a refusal in staff's words, and shows what they have missed. */
export const refused = (what, log) => (error) => {
  const { code, assignee } = error.problem ?? {};
  if (code === "assigned_to_other") throw new Error(`${what}: this conversation is with ${nameOf(assignee)}.`);
  if (code !== "stale_view") throw error;
  log.toEnd();
  throw new Error(`${what}: the conversation has moved on. Read what is new, and then try again.`);
};

/** `acting(act)` runs a change to the conversation, and has the view follow it. */
export function composer(path, log, acting) {
  const send = h("button.primary", { title: "Ctrl+Enter" }, "Send");
  const options = {
    ariaLabel: "Answer to the customer",
    placeholder: "Write to the customer…",
    rows: 2,
    maxLength: 20_000,
  };
  const { element, box } = textForm(`${path}/staff-messages`, options, send, {
    more: () => ({ after: log.lastRead }),
    around,
  });
  let isFree = false;

  async function around(store) {
    log.noteSent((await acting(store).catch(refused("Not sent", log))).id);
    if (element.contains(document.activeElement)) box.focus();
  }

  // Whoever begins to write takes the customer, so that colleagues know before they write too.
  box.oninput = () => {
    if (isFree) acting(() => post(`${path}/assign`, { to: "me" })).catch(() => {});
    isFree = false;
  };

  function show({ handler, assignee }) {
    isFree = handler === "staff" && !assignee;
    send.disabled = handler !== "staff" || ownerOf(assignee) === "others";
  }
  element.classList.add("composer");
  return { element, box, show };
}

// A box for an answer or a note. Its text outlasts a reload, and is stored once however often it is sent.

import { newId } from "../../client/outbox.js";
import { post } from "../api.js";
import { form, h } from "../dom.js";
import { draft } from "../session.js";

/** `more()` gives the body's other fields. `around(send)` calls `send()`, which gives what was stored. */
export function textForm(path, boxOptions, sendButton, { more = () => ({}), around }) {
  const kept = draft(`text for ${path}`);
  let { text = "", attempt = null } = kept.get() ?? {};
  const box = h("textarea", { name: "content", dir: "auto", required: true, value: text, ...boxOptions });
  const keep = () => kept.set({ text: box.value, attempt });

  /** A text keeps its body and its Idempotency-Key until it is known to be stored, or refused. */
  async function send() {
    const content = box.value.trim();
    if (attempt?.body?.content !== content) attempt = { body: { content, ...more() }, key: newId() };
    keep();
    try {
      const stored = await post(path, attempt.body, { headers: { "Idempotency-Key": attempt.key } });
      const typed = box.value.trimStart(); // The person may have typed on meanwhile.
      [box.value, attempt] = [typed.startsWith(content) ? typed.slice(content.length).trimStart() : typed, null];
      return stored;
    } catch (error) {
      if (["stale_view", "assigned_to_other"].includes(error.problem?.code)) attempt = null;
      throw error;
    } finally {
      keep();
    }
  }

  const element = form(() => box.value.trim() && !sendButton.disabled && around(send), box, sendButton);
  box.addEventListener("input", keep);
  box.onkeydown = ({ key, ctrlKey, metaKey, isComposing }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) element.requestSubmit();
    if (key === "Escape" && !isComposing) box.blur();
  };
  return { element, box };
}

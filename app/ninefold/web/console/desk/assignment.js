// Whose conversation it is: taking it, passing it to a colleague, and putting it back.

import { post, readList } from "../api.js";
import { choice, field, form, h, select } from "../dom.js";
import { holdClicks } from "../live.js";
import { nameOf } from "../names.js";
import { session } from "../session.js";
import { ask } from "./dialog.js";
import { ownerOf } from "./items.js";

/** "me" takes only what is free. Taking it from a colleague is a choice of its own. */
export const take = (path, from) =>
  post(`${path}/assign`, { to: from ? session.me.key_id : "me" }).catch((error) => {
    if (error.problem?.code !== "assigned_to_other") throw error;
    throw new Error(`Not taken: ${nameOf(error.problem.assignee)} was first.`);
  });

export function assignment(path, acting) {
  const [main, other] = [choice("", "main"), choice("Assign…", "other")];
  const assign = (to) => acting(() => post(`${path}/assign`, { to }));
  let holder;

  async function act({ action }) {
    if (action === "main") return ownerOf(holder) === "mine" ? assign(null) : acting(() => take(path, holder));
    // A key without a name is usually a program's, and could not be told from the next.
    const { items } = await readList("/desk/colleagues", { limit: 1000 });
    const named = items.filter(({ id, name }) => name && id !== session.me.key_id);
    if (!named.length) throw new Error("You have no colleague with a name. Give each person a named key.");
    const options = named.sort((a, b) => a.name.localeCompare(b.name)).map(({ id, name }) => [id, name]);
    const hint = h("p.muted", "It comes back to the queue if they do not take it up.");
    ask("Assign to a colleague", "Assign", ({ to }) => assign(to), field("Colleague", select("to", options)), hint);
  }

  const element = form(act, main, other);
  function show({ assignee }) {
    const title = { nobody: "Assign to me", mine: "Unassign" }[ownerOf(assignee)] ?? `Take from ${nameOf(assignee)}`;
    if (main.textContent && title !== main.textContent) holdClicks(element);
    [holder, main.textContent] = [assignee, title];
  }
  return { element, show };
}

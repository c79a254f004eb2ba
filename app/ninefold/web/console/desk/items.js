// Reads a tenant's work as one list of items, each with its `kind`, and its `owner`: "mine", "nobody" or "others".

import { apiFor } from "../api.js";
import { session } from "../session.js";

const OWNERS = { mine: "me", nobody: "nobody", others: "others" };
const DECISIONS = {
  approvals: ["/approvals", { approver: "staff" }], // A customer's own confirmation is not staff's work.
  unknown_outcomes: ["/effects"],
  follow_ups: ["/effects", { follow_up: true }],
};

export const ownerOf = (assignee) => (!assignee ? "nobody" : assignee.id === session.me.key_id ? "mine" : "others");

/** `wanted(kind, owner)` says how many of those to read at least. */
export async function readItems(tenant, counts, wanted) {
  const { readList } = apiFor(tenant);

  async function customers(owner) {
    const most = wanted("waiting", owner);
    if (!most || !(counts.waiting[owner] + counts.answered[owner])) return [];
    const query = { assignee: OWNERS[owner], limit: Math.min(most, 1000) };
    const { items } = await readList("/desk", query, ({ length }) => length < most);
    return items.map(({ id, user, text: typed, attachments, assignee, handoff, waiting_since: since }) => {
      const files = attachments.includes("image") ? "Photo" : attachments.length && "Document";
      const text = [files, typed].filter(Boolean).join(" · ");
      const isUndelivered = Boolean(since) && handoff.code === "undelivered";
      return { kind: "waiting", owner, tenant, id, conversation: id, user, text, assignee, since, isUndelivered };
    });
  }

  async function decisions([kind, [path, filter]]) {
    const itemOf = ({ id, conversation_id: conversation, user, summary, tool, created_at: since }) => {
      const assignee = counts.assignees[conversation];
      return { kind, owner: ownerOf(assignee), tenant, id, conversation, user, text: summary ?? tool, assignee, since };
    };
    const lacks = (found, owner) =>
      found.filter((item) => itemOf(item).owner === owner).length < Math.min(counts[kind][owner], wanted(kind, owner));
    const wantsMore = (found) => Object.keys(OWNERS).some((owner) => lacks(found, owner));
    if (!wantsMore([])) return [];
    return (await readList(path, { ...filter, order: "longest_wait" }, wantsMore)).items.map(itemOf);
  }

  const lists = [...Object.entries(DECISIONS).map(decisions), ...Object.keys(OWNERS).map(customers)];
  return (await Promise.all(lists)).flat();
}

/** The longest wait comes first, and those that have been answered come last. */
export const byWait = (a, b) => !a.since - !b.since || (a.since ?? "").localeCompare(b.since ?? "");

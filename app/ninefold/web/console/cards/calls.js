// A call beside its result, and what became of it.

import { badge, code, dotted, folded, h, link } from "../dom.js";
import { duration, time } from "../format.js";
import { may } from "../session.js";
import { searchBlock } from "./articles.js";
import { fateInShort } from "./fates.js";

/** It takes a call of a timeline, of a stream or of an imported history. `tools` are today's definitions. */
export function callBlock(call, tools = []) {
  const tool = tools.find(({ name }) => name === call.name);
  const { approvals = [], recoveries = [], over_caps = [], rules = {}, unknown_outcome: effect } = call;
  const objections = Object.entries(rules).filter(([, verdict]) => verdict !== "allowed");
  const timing = typeof call.seconds === "number" && duration(call.seconds);
  const search = searchBlock(call);
  const verbatim = h(
    "div.pair",
    h("div", h("small", "Arguments"), code(call.arguments ?? "")),
    typeof call.result === "string" && h("div", h("small", "Result"), code(call.result)),
  );
  return h(
    "div.call",
    h(
      "div.row",
      h("code", h("strong", call.name)),
      call.outcome !== undefined && badge(call.outcome ?? (call.fate === "under_way" ? "running" : "waiting")),
      recoveries.map((strategy) => badge(strategy)),
      over_caps.map((cap) => badge("over_cap", `cap ${cap}`)),
      objections.map(([rule, verdict]) => badge(verdict, `rule ${rule}: ${verdict}`)),
      h("small.end", dotted(fateInShort(call), timing, call.id && h("code", call.id))),
    ),
    call.summary && h("p.text", call.summary),
    search ? [search, folded("Arguments and result", verbatim)] : verbatim,
    approvals.map((each) => [
      h("p.muted", `Needed ${each.approver} approval: ${each.asked_because}`),
      each.decided_at && decisionLine(each),
    ]),
    effect && resolutionLine(effect),
    tool && folded("Today's description", h("p.text", tool.description), code(tool.parameters)),
  );
}

/** `by` is whatever the caller said, so the key is shown as well. */
function decisionLine({ approve, expired, by, key_id, key_name, reason, decided_at }) {
  const key = key_name === by ? key_id : (key_name ?? key_id);
  const verdict = expired ? "Expired" : approve ? "Approved" : "Refused";
  return h("p.muted", dotted(verdict, by, key, reason, time(decided_at)));
}

function resolutionLine({ state, resolved_by, key_name, resolved_at }) {
  if (state === "unknown") {
    const next = link("/inbox", {}, may("staff") ? "Resolve it in the inbox" : "See it in the inbox");
    return h("p.bad", "It was cut off, and may have run. Not resolved yet. ", next);
  }
  const verdict = state === "happened" ? "it happened" : "it did not happen";
  const key = key_name !== resolved_by && key_name;
  return h("p.muted", dotted(`Resolved: ${verdict}`, resolved_by, key, time(resolved_at)));
}

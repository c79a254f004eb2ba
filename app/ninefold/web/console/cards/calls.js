// A call beside its result, and what became of it.

import { badge, code, dotted, folded, h, link } from "../dom.js";
import { duration, time } from "../format.js";
import { actorName, resolverName } from "../names.js";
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

function decisionLine(decision) {
  const { approve, expired, key_id, reason, decided_at } = decision;
  const verdict = expired ? "Expired" : approve ? "Approved" : "Refused";
  return h(
    "p.muted",
    { title: key_id ?? "" },
    dotted(verdict, !expired && actorName(decision), reason, time(decided_at)),
  );
}

function resolutionLine(effect) {
  const { conversation_id, state, key_id, resolved_at } = effect;
  if (state === "unknown") {
    const next = link(`/desk/${conversation_id}`, {}, may("staff") ? "Resolve it at the desk" : "See it at the desk");
    return h("p.bad", "It was cut off, and may have run. Not resolved yet. ", next);
  }
  const verdict = `Resolved: ${state === "happened" ? "it happened" : "it did not happen"}`;
  return h("p.muted", { title: key_id ?? "" }, dotted(verdict, resolverName(effect), time(resolved_at)));
}

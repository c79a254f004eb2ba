// A write's receipt, in the words that the widget shows the customer.

import { dotted, h } from "../dom.js";

const FATES = {
  under_way: ["muted", "In progress"],
  done: ["good", "Done"],
  fell_back: ["warn", "This could not be done in the usual way"],
  not_run: ["muted", "Not done"],
  no_effect: ["warn", "This did not go through. Nothing was changed"],
  may_have_run: ["bad", "Not confirmed. We are checking whether this went through"],
};

/** While a write waits, its approval stands in for the receipt. */
export function receiptCard({ tool, summary, fate, isLate }) {
  if (fate === "waiting") return null;
  const [tone, words] = FATES[fate];
  return h(
    "div.card.receipt",
    h("small", isLate ? "The customer's receipt, updated" : "The customer's receipt"),
    h("div.text", dotted(summary ?? h("code", tool), h(`strong.${tone}`, words))),
  );
}

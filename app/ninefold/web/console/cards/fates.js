// What became of a call, in words. Every view that speaks of money takes them from here.

import { h } from "../dom.js";

// Each has a tone, a few words for a list, and a sentence for whoever has just decided.
const FATES = {
  waiting: ["muted", "", "It has not started yet…"],
  under_way: ["muted", "under way", "It is still under way…"],
  done: ["good", "", "It went through."],
  fell_back: ["warn", "only its fallback ran", "The tool failed, and its fallback ran instead. Read the result."],
  not_run: ["muted", "refused, not run", "It was not run, so nothing changed."],
  no_effect: ["warn", "failed with no effect", "It failed, and nothing changed."],
  may_have_run: ["bad", "it may have run", "It may have happened. Check the tool's own system before another try."],
};

export function fateInShort({ fate, outcome }) {
  if (fate === "not_run" && ["cancelled", "not_run"].includes(outcome)) return "not run"; // Nobody refused it.
  const [tone, words] = FATES[fate] ?? [];
  return words && h(`span.${tone}`, words);
}

export const fateInFull = ({ fate }) => h(`strong.${FATES[fate][0]}`, FATES[fate][2]);

// Names the entries of the tab's history, so that a view finds what it kept after Back or a reload.

import { keepInTab, keptInTab } from "../client/storage.js";

const LAST_SHOWN = "ninefold-entry";

// If the address changes after a reload has begun, Chromium loads the old address without the entry's state.
const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
if (wasReloaded && !history.state) history.replaceState(keptInTab(LAST_SHOWN), "");

/** Gives the name of the entry that is about to be shown. */
export function enter() {
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  keepInTab(LAST_SHOWN, history.state);
  return history.state.entry;
}

// Keeps a view up to date, without letting a click land on something that has just moved under it.

import { tellWaits } from "./format.js";

const EVERY_MS = 2500;
const SLOW_MS = 10_000;
export const HOLD_MS = 700;

const troubles = new Map();

/** Shows a text in the bar at the foot of the page, until the same `source` takes it back with no text. */
export function showTrouble(source, text) {
  if (text) troubles.set(source, text);
  else troubles.delete(source);
  const [bar, [said = ""]] = [document.querySelector("#trouble"), troubles.values()];
  if (bar.textContent !== said) bar.textContent = said;
}

export const outOfDate = (error) => error && `${error.message} This view may be out of date. Trying again…`;

/**
 * Calls `look` again and again until the signal aborts, but not while the tab is hidden. The pauses grow from
 * `firstMs` to the usual one. It gives a function that asks for a look at once.
 */
export function poll(look, signal, firstMs = EVERY_MS) {
  let [isDue, wake] = [false, () => {}];
  const now = () => {
    isDue = true;
    wake();
  };
  const tell = (error) => showTrouble(look, !signal.aborted && outOfDate(error));
  async function keepLooking() {
    for (let pause = firstMs; !signal.aborted; pause = Math.min(2 * pause, EVERY_MS)) {
      if (!isDue) await new Promise((resolve) => setTimeout((wake = resolve), pause));
      isDue = false;
      if (signal.aborted || document.hidden) continue;
      const slow = setTimeout(tell, SLOW_MS, new Error("The service is slow to answer."));
      await look().then(() => tell(null), tell);
      clearTimeout(slow);
      steadily(tellWaits);
    }
  }
  document.addEventListener("visibilitychange", now, { signal });
  signal.addEventListener("abort", () => tell(null));
  keepLooking();
  return now;
}

/** For a moment, the element takes no click: that click was aimed at whatever was there before. */
export function holdClicks(element) {
  element.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 0.5] }, HOLD_MS);
  return element;
}

/** Makes a change to the page. The buttons of a decision that have moved, or are new, hold their clicks. */
export function steadily(change) {
  const tops = () =>
    [...document.querySelectorAll(".question form")].map((each) => [each, each.getBoundingClientRect().top]);
  const before = new Map(tops());
  change();
  for (const [each, top] of tops()) if (!(Math.abs(top - before.get(each)) < 2)) holdClicks(each);
}

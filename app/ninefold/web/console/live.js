// Keeps a view up to date, without pulling anything from under the person who works in it.

import { readList } from "./api.js";
import { form, h } from "./dom.js";
import { tellWaits } from "./format.js";

const EVERY_MS = 2500;
const SLOW_MS = 10_000;
export const HOLD_MS = 700;
const PAGE = 50;
const TARGETS = "main :is(form, tbody tr)";

/** Says that what is shown may be out of date, or with no error that it is not. */
export function showTrouble(error) {
  const said = error ? `${error.message} This view may be out of date. Trying again…` : "";
  document.querySelector("#trouble").textContent = said;
}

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
  const tell = (error) => signal.aborted || showTrouble(error);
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
  keepLooking();
  return now;
}

/** The first pages of a list that is read again and again. `more` adds a page, and `place` remembers how many. */
export function livePages(path, query, place, onMore) {
  const more = form(() => {
    place[path] = (place[path] ?? PAGE) + PAGE;
    onMore();
  }, h("button", "Show more"));
  async function read() {
    const wanted = place[path] ?? PAGE;
    const limit = Math.min(wanted, 1000);
    const { items, next } = await readList(path, { ...query, limit }, ({ length }) => length < wanted);
    steadily(() => (more.hidden = !next));
    return items;
  }
  return { read, more };
}

/** For a moment, the element takes no click: that click was aimed at whatever was there before. */
export function holdClicks(element) {
  element.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 0.5] }, HOLD_MS);
  return element;
}

/**
 * Makes a change to the page, and scrolls so that the card or row in use stays where it is on the screen.
 * A form or a row that has moved all the same, or is new, holds its clicks.
 */
export function steadily(change) {
  const top = (element) => element.getBoundingClientRect().top;
  const topsOf = (elements) => new Map([...elements].map((each) => [each, top(each)]));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const inView = scrollY > 0 ? all("main :is(article, tbody tr)").filter((each) => top(each) > 0).slice(0, 1) : [];
  const pointedAt = all("main :is(article, article *, tbody tr):hover").reverse();
  const anchors = topsOf([...pointedAt, ...all("main article:focus-within"), ...inView]);
  const targets = topsOf(all(TARGETS));
  change();
  const [anchor, before] = [...anchors].find(([each]) => each.isConnected) ?? [];
  const distance = anchor ? top(anchor) - before : 0;
  if (Math.abs(distance) >= 1) {
    // A short page could not be scrolled that far.
    document.querySelector("main > div").style.minHeight = `${scrollY + distance + innerHeight}px`;
    scrollBy(0, distance);
  }
  for (const each of all(TARGETS)) if (!(Math.abs(top(each) - targets.get(each)) < 2)) holdClicks(each);
}

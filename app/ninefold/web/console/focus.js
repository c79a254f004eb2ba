// Where the keyboard goes on from when a view is shown. It is always in the part of the page that is on the screen.

import { holdClicks } from "./live.js";

const LATE_MS = 5000;

const main = document.querySelector("main");
const stops = () => [
  ...document.querySelectorAll(":is(#queue, main) :is(a[href], button, input, select, textarea, summary, [tabindex])"),
];

/** A view is drawn anew, so an element is known again by what it is. A link's period moves with the clock. */
const kindOf = ({ tagName, hash, id, name, textContent }) =>
  `${tagName} ${hash?.replace(/since=[^&]*/, "") || id || name || textContent.slice(0, 60)}`;
const allOf = (kind) => stops().filter((each) => kindOf(each) === kind);

function isOnScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

/** A button that acts may now belong to another request, so its form takes the focus, and Enter does nothing. */
function focus(element) {
  const target = element.type === "submit" && !element.autofocus ? element.form : element;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Gives what `placeFocus` needs to find the focused element again. */
export function noteFocus() {
  const [element, kind] = [document.activeElement, kindOf(document.activeElement)];
  const index = allOf(kind).indexOf(element);
  return index >= 0 && isOnScreen(element) ? { kind, index } : null;
}

/** A notice comes first, then where the person `left` this page, and then the part that its address names. */
export function placeFocus({ focus: left, scroll }, signal) {
  const [notice, named] = [".notice", "[aria-current]"].map((each) => main.querySelector(`:scope > div > ${each}`));
  if (notice) {
    notice.scrollIntoView({ block: "nearest" });
    main.querySelectorAll("form").forEach(holdClicks);
    return focus(notice);
  }
  if (scroll === undefined) named?.scrollIntoView();
  const first = () => stops().find((each) => main.contains(each) && isOnScreen(each));
  focus((named && isOnScreen(named) && named) || main.querySelector("[autofocus]") || (scrollY > 0 && first()) || main);
  if (left) returnTo(left, signal);
}

/** The queue and a conversation's messages come after their view, so it waits for them while the focus stays put. */
function returnTo({ kind, index }, signal) {
  const [meanwhile, changes] = [document.activeElement, new MutationObserver(look)];
  function look() {
    const [found, hasMoved] = [allOf(kind)[index], document.activeElement !== meanwhile];
    if (found || hasMoved) changes.disconnect();
    if (!found || hasMoved) return;
    if (found.href && !isOnScreen(found)) found.scrollIntoView({ block: "nearest" });
    if (isOnScreen(found)) focus(found);
  }
  changes.observe(document.body, { childList: true, subtree: true });
  signal.addEventListener("abort", () => changes.disconnect());
  setTimeout(() => changes.disconnect(), LATE_MS);
  look();
}

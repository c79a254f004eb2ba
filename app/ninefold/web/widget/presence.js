// The moments at which somebody else may be in front of the widget.

const NEWS = "ninefold-chat sign-in";

/** Makes the site's other windows ask who is signed in. A BroadcastChannel would evict them from the Back cache. */
export function tellOtherWindows() {
  try {
    localStorage.setItem(NEWS, "now");
    localStorage.removeItem(NEWS);
  } catch {}
}

/** The chat is covered when it goes out of sight, so that it is covered already in the first frame after it returns. */
export function watchPresence(element, visitor, signal) {
  const on = (target, name, listener) => target.addEventListener(name, listener, { signal });
  const isDisplayed = () => element.checkVisibility?.() ?? element.getClientRects().length > 0;
  const look = () => (!document.hidden && isDisplayed() ? visitor.refresh() : visitor.doubt());
  on(document, "visibilitychange", look);
  on(window, "pagehide", () => visitor.doubt());
  on(window, "pageshow", ({ persisted }) => persisted && look());

  // The page may keep the widget in a panel that opens and closes.
  let wasDisplayed = true;
  const observers = [IntersectionObserver, ResizeObserver].map(
    (Observer) => new Observer(() => wasDisplayed !== (wasDisplayed = isDisplayed()) && look()),
  );
  for (const each of observers) each.observe(element);
  signal.addEventListener("abort", () => observers.forEach((each) => each.disconnect()));

  // Here it has been in sight all along, so covering it would hide nothing and would swallow a click.
  on(window, "focus", () => visitor.check());
  on(element, "focusin", () => visitor.check());
  on(window, "storage", ({ key, newValue }) => {
    if (key === NEWS && newValue && !document.hidden) visitor.confirm().catch(() => {});
  });

  if (document.hidden || visitor.owner !== undefined) look();
}

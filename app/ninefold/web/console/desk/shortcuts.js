// Single keys as shortcuts. A key counts only if it is pressed alone, so text that misses its field sets nothing off.

const BEFORE_MS = 800;
const AFTER_MS = 300;

/** `acts` has a function for each key. */
export function onShortcuts(acts, signal) {
  let [typedAt, timer] = [-Infinity, null];
  function onKey({ key = "", target, timeStamp, repeat, isComposing, ctrlKey, metaKey, altKey }) {
    clearTimeout(timer);
    if (key === "Escape") typedAt = -Infinity;
    if (key.length !== 1 || ctrlKey || metaKey || altKey) return;
    const isInField = isComposing || target.closest("input:not([type=checkbox]), textarea, select, dialog");
    const isAlone = !isInField && !repeat && timeStamp - typedAt > BEFORE_MS;
    typedAt = timeStamp;
    if (!isAlone) return;
    timer = setTimeout(() => {
      typedAt = -Infinity;
      if (!signal.aborted) acts[key.toLowerCase()]?.();
    }, AFTER_MS);
  }
  addEventListener("keydown", onKey, { signal });
}

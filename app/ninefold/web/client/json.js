// Reads the service's JSON so that it can be shown as it was written. Left alone, JavaScript would round a long
// number, write 1.0 as 1, and move keys such as "2" to the front.

const spellings = new WeakMap(); // For an object or an array: the text of those numbers that need it, by key.
const keyOrders = new WeakMap();

// While it is parsed, a key of digits has one more "#" before it, and so keeps its place.
const markKeys = (text) => text.replace(/([{,]")(#*\d+":)/g, "$1#$2");
const unmarked = (key) => key.replace(/^#(?=#*\d+$)/, "");

function unmarkKeys(object) {
  const entries = Object.entries(object);
  const marked = entries.filter(([key]) => key !== unmarked(key));
  if (marked.length) keyOrders.set(object, entries.map(([key]) => unmarked(key)));
  for (const [key] of marked) delete object[key];
  for (const [key, value] of marked) object[unmarked(key)] = value;
}

function revive(key, value, { source } = {}) {
  if (value && typeof value === "object") unmarkKeys(value);
  if (typeof value !== "number" || source === String(value)) return value;
  if (!source) return String(value).length > 15 ? `${value} (this browser may have rounded it)` : value;
  if (source.length > 15) return JSON.rawJSON(source);
  spellings.set(this, (spellings.get(this) ?? new Map()).set(unmarked(key), source));
  return value;
}

export const parse = (text) => JSON.parse(markKeys(text), revive);

function restore(key, value) {
  const [source, keys] = [spellings.get(this)?.get(key), keyOrders.get(value)];
  if (!keys) return source ? JSON.rawJSON(source) : value;
  const inOrder = new Proxy(value, { ownKeys: () => keys });
  spellings.set(inOrder, spellings.get(value));
  return inOrder;
}

/** Like `JSON.stringify`, for an object or an array that `parse` has read. */
export const asWritten = (value, indent) => JSON.stringify(value, restore, indent);

// Builds elements. Strings only ever become text nodes, so nothing from the API is read as HTML.

export function h(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** A link that opens in a new tab. The caller must have checked `href`. */
export const linkTo = (href, text) => h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, text);

/** Such a link, or null if `href` is not a web address. */
export const webLink = (href, text) => (/^https?:\/\//i.test(href) ? linkTo(href, text) : null);

/** Has the browser save a blob under this name. */
export function saveAs(download, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Gives a function that makes `parent` show a list of items. `draw` gives an item's element, or nothing.
 * An item that is still the same object keeps its element, so it keeps the focus and is not read out again.
 */
export function listIn(parent, draw) {
  let drawn = new Map();
  return (items) => {
    const wanted = new Map(items.map((item) => [item, drawn.has(item) ? drawn.get(item) : draw(item)]));
    for (const [item, element] of drawn) if (element && !wanted.has(item)) element.remove();
    drawn = wanted;
    let next = parent.firstChild;
    for (const element of wanted.values()) {
      if (element === next) next = next?.nextSibling;
      else if (element) parent.insertBefore(element, next);
    }
  };
}

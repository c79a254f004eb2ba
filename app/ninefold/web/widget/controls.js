// The widget's buttons and icons.

import { h } from "../client/elements.js";

// Each is a path in a square of 24.
const ICONS = {
  list: "M4 6h16M4 12h16M4 18h10",
  down: "M12 5v14M6 13l6 6 6-6",
  clip: "M20 12l-7.5 7.5a5.3 5.3 0 0 1-7.5-7.5l8-8a3.5 3.5 0 0 1 5 5l-8 8a1.8 1.8 0 0 1-2.5-2.5L14.5 7.5",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  stop: "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0M9.5 9.5h5v5h-5zM11 11h2v2h-2z",
  person: "M8.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M5 20a7 5.5 0 0 1 14 0",
  tick: "M6 12.5l4 4 8-9",
  cross: "M7 7l10 10M17 7L7 17",
  clock: "M12 6v6l4 3",
  warning: "M12 6v7M12 17.5v.5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return Object.assign(svg, { ariaHidden: "true" });
}

export const button = (title, onclick, look = "") => h(`button${look}`, { type: "button", part: "button", onclick }, title);

export const iconButton = (name, title, onclick) =>
  Object.assign(button(icon(name), onclick, ".quiet.icon"), { title, ariaLabel: title });

/** Text that is written again would be read out again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

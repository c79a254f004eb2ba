// Turns Markdown into elements. They are built from the parser's tokens, so no HTML is ever parsed.

import { h, linkTo } from "../client/elements.js";
import MarkdownIt from "../vendor/markdown-it.min.js";

// Past these, a text is plain, so that it cannot freeze the page.
const MOST_CHARACTERS = 30_000;
const MOST_TOKENS = 20_000;

// A name before an "@" would pose as the host. A browser drops or changes spaces, controls and backslashes.
const HARMLESS_LINK = /^(?=https?:\/\/[^/?#@]+([/?#]|$)|mailto:|tel:)[^\s\\\p{C}]+$/iu;

// The service checks a reply as it is written. So no entity is decoded, and a link's target is not changed at all.
const parser = new MarkdownIt({ linkify: true, maxNesting: 20 }).disable(["entity", "code", "lheading"]);
const { parseLinkDestination } = parser.helpers;
parser.helpers.parseLinkDestination = (text, start, end) => {
  const found = parseLinkDestination(text, start, end);
  return { ...found, str: text.slice(start, found.pos).replace(/^<(.*)>$/, "$1") };
};
parser.normalizeLink = parser.normalizeLinkText = (target) => target;
parser.validateLink = (target) => HARMLESS_LINK.test(target);

export const plainText = (text) => text && h("p", { dir: "auto" }, text);

export function markdown(text, words) {
  const end = text.length > MOST_CHARACTERS ? text.lastIndexOf("\n", MOST_CHARACTERS) + 1 : text.length;
  const tokens = parser.parse(text.slice(0, end), {}).flatMap((token) => token.children ?? token);
  if (tokens.length > MOST_TOKENS) return plainText(text);
  const whole = document.createDocumentFragment();
  const open = [whole];
  for (const token of tokens) {
    if (token.hidden) continue; // The paragraph in an item of a tight list.
    if (token.nesting < 0) open.pop();
    else if (token.nesting === 0) open.at(-1).append(leafOf(token, words, open.some(({ href }) => href)));
    else {
      const element = parentOf(token);
      open.at(-1).append(token.tag === "table" ? scrolling(element, words.table) : element);
      open.push(element);
    }
  }
  return [whole, plainText(text.slice(end))];
}

/** Closes what is still open in a text that is being written, and holds back a table that has only its first line. */
export function asIfWhole(text) {
  if (text.length > MOST_CHARACTERS || text.split(/^ *```/m).length % 2 === 0) return text;
  const lines = text.trimEnd().split("\n");
  const isRow = (line = "") => line.trimStart().startsWith("|");
  if (isRow(lines.at(-1)) && !isRow(lines.at(-2))) return lines.slice(0, -1).join("\n");
  const last = lines.at(-1);
  const isOpen = (mark) => last.split(mark).length % 2 === 0;
  return lines.join("\n") + (isOpen("`") ? "`" : "") + (isOpen(/(?<!\*)\*\*(?!\*)/) ? "**" : "");
}

/** What is too wide scrolls by itself, also by keyboard. */
const scrolling = (element, ariaLabel) => h("div.wide", { tabIndex: 0, role: "group", ariaLabel }, element);

function parentOf(token) {
  if (token.tag === "a") return token.attrGet("href") ? linkTo(token.attrGet("href")) : h("span");
  // The page and the widget's title have the first two levels.
  const element = h(token.tag.replace(/^h[12]$/, "h3"));
  if (/^(p|h\d|ul|ol|table|blockquote)$/.test(token.tag)) element.dir = "auto";
  if (token.tag === "ol") element.start = token.attrGet("start") ?? 1;
  element.style.textAlign = token.attrGet("style")?.split(":")[1] ?? "";
  return element;
}

function leafOf(token, words, isInLink) {
  const { type, content } = token;
  if (type === "code_inline") return h("code", content);
  if (type === "fence") return scrolling(h("pre", h("code", content.trimEnd())), words.code);
  if (type === "hr") return h("hr");
  if (type.endsWith("break")) return "\n";
  // To load an image would tell its host what the address holds, without a click.
  const source = type === "image" && !isInLink && token.attrGet("src");
  return source ? linkTo(source, content || source) : content;
}

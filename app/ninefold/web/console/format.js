// Numbers, times and costs, in words.

import { h } from "./dom.js";

export const count = (number, thing) => `${number.toLocaleString()} ${thing}${number === 1 ? "" : "s"}`;
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
export const tokens = ({ prompt_tokens, completion_tokens }) =>
  `${prompt_tokens.toLocaleString()} + ${completion_tokens.toLocaleString()} tokens`;
export const cost = (amount) => amount && `cost ${amount}`;
export const amount = (number) =>
  Number(number).toLocaleString(
    [],
    number < 1 ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );
export const time = (dateTime) => h("time", { dateTime }, new Date(dateTime).toLocaleString());

/** It has as many decimals as it needs not to pass for none or for all. */
export function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  const gap = Math.min(share, 100 - share);
  return `${Number(share.toFixed(gap > 0 && gap < 1 ? 1 - Math.floor(Math.log10(gap)) : 0))}%`;
}

/** `time` in short: the time of day, and the date too unless it is today. */
export function moment(dateTime) {
  const [at, now] = [new Date(dateTime), new Date()];
  const day = at.toDateString() !== now.toDateString() && { day: "numeric", month: "short" };
  const year = at.getFullYear() !== now.getFullYear() && { year: "numeric" };
  const text = at.toLocaleString([], { hour: "numeric", minute: "2-digit", ...day, ...year });
  return h("time", { dateTime, title: at.toLocaleString() }, text);
}

/** A message's content is a string, or a list of parts. */
export const textOf = (content) =>
  Array.isArray(content) ? content.map((part) => (part?.type === "text" ? part.text : "")).join("") : content;

/** How long ago that was. `tellWaits` keeps it up to date. */
export function wait(dateTime) {
  return h("time.wait", { dateTime, title: new Date(dateTime).toLocaleString() }, lengthOfWait(dateTime));
}

export function tellWaits() {
  for (const each of document.querySelectorAll("time.wait")) each.firstChild.data = lengthOfWait(each.dateTime);
}

function lengthOfWait(dateTime) {
  const seconds = (Date.now() - Date.parse(dateTime)) / 1000;
  return seconds < 60 ? "< 1 min" : lengthOfTime(seconds);
}

export function lengthOfTime(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return seconds < 1 ? "< 1 s" : `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.floor(minutes / 1440)} days`;
}

/** Adds decimal strings exactly. */
export function addCosts(amounts) {
  const parts = amounts.map((each) => each.split("."));
  const places = Math.max(1, ...parts.map(([, fraction = ""]) => fraction.length));
  const total = parts.reduce((all, [whole, fraction = ""]) => all + BigInt(whole + fraction.padEnd(places, "0")), 0n);
  const digits = String(total).padStart(places + 1, "0");
  return `${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/\.?0*$/, "");
}

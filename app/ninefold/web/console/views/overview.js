// What became of the conversations that started in a period. Every figure leads to the conversations that it counted.

import { agents, get } from "../api.js";
import { address, cells, dotted, h, link, table } from "../dom.js";
import { amount, count, lengthOfTime, percent, sum } from "../format.js";

const DAY = 86400e3;
const OUTCOMES = {
  confirmed: ["Confirmed", "The agent alone, and the customer said that it helped"],
  assumed: ["Assumed", "The agent alone, and the customer left without a word"],
  handed_off: ["Handed off", "Staff had it"],
  unresolved: ["Unresolved", "Bad feedback, a failed run or an expired request"],
  open: ["Open", "Not settled yet"],
};
const NAMES = Object.keys(OUTCOMES);

/** By their names in the address: a title, the start, and the end. Days are those of UTC, as on the bill. */
function periods() {
  const now = new Date();
  const month = (shift) => Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + shift);
  const tomorrow = (Math.floor(now / DAY) + 1) * DAY;
  const last = (days) => [`${days} days`, tomorrow - days * DAY, tomorrow];
  const months = { month: ["This month", month(0), tomorrow], last_month: ["Last month", month(-1), month(0)] };
  return new Map(Object.entries({ 7: last(7), 30: last(30), 90: last(90), ...months }));
}

const dayOf = (moment) => new Date(moment).toISOString().slice(0, 10);
const all = (item) => sum(NAMES.map((name) => item[name]));
const to = (filter, ...children) => link("/conversations", filter, ...children);
const each = (cost, number) => (!number ? "—" : cost === null ? "not known" : amount(cost / number));
const wait = ({ median_wait_seconds: seconds }) => (seconds === null ? "—" : lengthOfTime(seconds));

export async function overview({ query }) {
  const choices = periods();
  const period = choices.has(query.period) ? query.period : "30";
  const [, start, end] = choices.get(period);
  const whose = query.agent ? { agent: query.agent } : {};
  const read = (by) => get("/outcomes", { by, since: dayOf(start), until: dayOf(end), limit: 1000, ...whose });
  const [known, days] = await Promise.all([agents(), read("day")]);
  const [topics, variants, channels] = await Promise.all(["topic", "variant", "channel"].map(read));
  const filter = { ...whose, started_since: dayOf(start), started_until: dayOf(end) };

  const choice = (isChosen, title, changed) => (isChosen ? h("strong", title) : link("/overview", changed, title));
  const canaryOf = (name) => known.find(({ canary }) => canary?.agent === name);
  const mains = known.filter(({ name }) => !canaryOf(name)).map(({ name }) => name);
  const side = (name) => [name, canaryOf(name) && h("div.muted", `canary of ${canaryOf(name).name}`)];
  const head = [
    h(
      "div.row",
      h("h1", "Overview"),
      h(
        "span.end",
        dotted(...[...choices].map(([name, [title]]) => choice(name === period, title, { ...whose, period: name }))),
      ),
    ),
    mains.length > 1 &&
      h(
        "p",
        dotted(
          choice(!query.agent, "All agents", { period }),
          ...mains.map((agent) => choice(agent === query.agent, agent, { period, agent })),
        ),
      ),
    days.uncounted > 0 &&
      h("p.warn", `Still counting: these figures lack ${count(days.uncounted, "older conversation")}.`),
  ];
  if (!days.items.length) return [head, h("p.empty", "No conversation started in this period.")];

  const byDay = [...Array((end - start) / DAY).keys()].map((number) => {
    const [day, next] = [0, 1].map((more) => dayOf(start + (number + more) * DAY));
    return {
      day,
      item: days.items.find((each) => each.day === day),
      filter: { ...whose, started_since: day, started_until: next },
    };
  });
  const { total } = days;
  const cost =
    total.cost === null ? "Their cost is not known, since some steps have no price" : `They cost ${amount(total.cost)}`;
  return [
    head,
    h(
      "p.muted",
      to(filter, count(all(total), "conversation")),
      ` started from ${dayOf(start)} to ${dayOf(end - DAY)}, UTC. ${cost}.`,
    ),
    h(
      "div.scores",
      NAMES.map((name) => outcomeTile(name, total, filter)),
    ),
    h("section.card", h("h3", "Outcomes by day"), plot(byDay, outcomeParts)),
    h(
      "div.scores",
      signTile("Median wait for staff", wait(total), "wait_for_staff", total, filter, byDay, "median_wait_seconds"),
      signTile("With a stopped reply", percent(total.stopped_reply, all(total)), "stopped_reply", total, filter, byDay),
      signTile(
        "With a gap in the articles",
        percent(total.knowledge_gap, all(total)),
        "knowledge_gap",
        total,
        filter,
        byDay,
      ),
    ),
    breakdown("Topic", topics, ({ topic }) => [topic ?? "No topic", { ...filter, topic: topic ?? "(none)" }]),
    variants.items.length > 1 &&
      breakdown("Definition", variants, ({ variant }) => [side(variant), { ...filter, last_variant: variant }]),
    channels.items.some(({ channel }) => channel) &&
      breakdown("Channel", channels, ({ channel }) => [
        channel ?? "Widget or API",
        { ...filter, channel: channel ?? "(none)" },
      ]),
  ];
}

function outcomeTile(outcome, total, filter) {
  const [[title, meaning], number] = [OUTCOMES[outcome], total[outcome]];
  return h(
    `a.card.score.tone-${outcome}`,
    { href: address("/conversations", { ...filter, outcome }) },
    h("h3", title),
    h("p", h("big", number.toLocaleString()), " ", percent(number, all(total))),
    number > 0 && h("div", `Cost each: ${each(total.costs[outcome], number)}`),
    h("small", meaning),
  );
}

/** For something that a conversation `had`. Its plot shows the field `measure` of each day. */
function signTile(title, figure, had, total, filter, byDay, measure = had) {
  const words = (item) => (measure === had ? count(item[had], "conversation") : wait(item));
  const parts = (item, its) => [{ value: item[measure], filter: { ...its, had }, title: words(item), tone: "sign" }];
  return h(
    "section.card",
    h("h3", title),
    h("p", h("big", figure), " ", total[had] > 0 && to({ ...filter, had }, count(total[had], "conversation"))),
    plot(byDay, parts),
  );
}

const outcomeParts = (item, filter) =>
  NAMES.map((outcome) => ({
    value: item[outcome],
    filter: { ...filter, outcome },
    title: `${item[outcome].toLocaleString()} ${OUTCOMES[outcome][0].toLowerCase()}`,
    tone: outcome,
  }));

/** A bar of links, whose whole length stands for `most`. The keyboard skips them, as a plot may have hundreds. */
function bar(parts, most, about) {
  const part = ({ value, filter, title, tone }) => {
    const text = [about, title].filter(Boolean).join(": ");
    const element = h(`a.tone-${tone}`, {
      href: address("/conversations", filter),
      title: text,
      ariaLabel: text,
      tabIndex: -1,
    });
    element.style.setProperty("--share", value / most);
    return element;
  };
  return h("div.stack", parts.filter(({ value }) => value > 0).map(part));
}

function plot(byDay, partsOf) {
  const columns = byDay.map(({ item, filter }) => (item ? partsOf(item, filter) : []));
  const most = Math.max(...columns.map((parts) => sum(parts.map(({ value }) => value))));
  const ends = [byDay[0].day, partsOf === outcomeParts && `at most ${most.toLocaleString()} a day`, byDay.at(-1).day];
  return [
    h(
      "div.days",
      columns.map((parts, index) => bar(parts, most, byDay[index].day)),
    ),
    h(
      "div.ends",
      ends.map((text) => text && h("small", text)),
    ),
  ];
}

/** `about(item)` gives a row's name, and the filter that finds its conversations. */
function breakdown(title, { items, next }, about) {
  function row(item) {
    const [name, filter] = about(item);
    const share = (number, more) => (number ? to({ ...filter, ...more }, percent(number, all(item))) : "0%");
    return cells(
      name,
      [to(filter, all(item).toLocaleString()), bar(outcomeParts(item, filter), all(item))],
      ...NAMES.slice(0, -1).map((outcome) => share(item[outcome], { outcome })),
      each(item.cost, all(item)),
      item.wait_for_staff ? to({ ...filter, had: "wait_for_staff" }, wait(item)) : "—",
      ...["stopped_reply", "knowledge_gap"].map((had) => share(item[had], { had })),
    );
  }
  const titles = [
    title,
    "Conversations",
    ...NAMES.slice(0, -1).map((name) => OUTCOMES[name][0]),
    "Cost each",
    "Wait",
    "Stopped",
    "Gaps",
  ];
  const listing = table(titles, items.toSorted((a, b) => all(b) - all(a)).map(row));
  listing.className = "figures";
  return [
    h("h2", `By ${title.toLowerCase()}`),
    h("div.wide", listing),
    next && h("p.warn", "Only the first 1,000 by name are shown."),
  ];
}

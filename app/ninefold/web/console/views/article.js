// One article, to read, write or delete. Its id is in the address's query, where it may hold any character.

import { webLink } from "../../client/elements.js";
import { articleAt, evenIfUnanswered, findArticle, put, remove } from "../api.js";
import { articleLink } from "../cards/articles.js";
import { address, asTyped, code, discard, dotted, field, fill, folded, form, h, link, submit } from "../dom.js";
import { time } from "../format.js";
import { holdClicks } from "../live.js";
import { draft, may } from "../session.js";
import { dismissGap } from "./articles.js";

const draftOf = ({ id, gap = "" }) => draft(id ? `article ${id}` : `new article ${gap}`);
const replacing = (id, stored) => `${articleAt(id)}?replaces=${encodeURIComponent(stored?.updated_at ?? "nothing")}`;
const idFrom = (title) => (title.toLowerCase().match(/[\p{L}\p{M}\p{N}]{1,24}/gu) ?? []).slice(0, 10).join("-");

/** Whether an article has these values. The service trims all but the text, and tidies the spaces within. */
function isSame(stored, { title, text, url, language }) {
  const rest = { title, url, language };
  const tidy = (value) => (value ?? "").replaceAll("%20", " ").trim().replace(/\s+/g, " ");
  const has = ([name, value]) => tidy(stored[name]) === tidy(value);
  return Boolean(stored) && asTyped(stored.text) === asTyped(text) && Object.entries(rest).every(has);
}

/** Gives the draft for this stored article. One that has become the article is no draft. */
function draftFor(query, stored) {
  const kept = draftOf(query);
  if (kept.get() && isSame(stored, kept.get())) kept.set(null);
  return kept;
}

/** Shows another view with a notice, unless the person has already left this one. */
function goTo(hash, notice, { signal, refresh }) {
  if (!signal.aborted) history.pushState(null, "", hash);
  refresh(notice);
}

export async function article(given) {
  const [{ id = "" }, { refresh, notice }] = [given.query, given];
  const stored = await findArticle(id);
  const edit = draftFor({ id }, stored).get() ? "Go on with your draft" : stored && "Edit";
  const links = [may("owner") && edit && link("/articles/edit", { id }, edit), link("/articles", {}, "All articles")];
  const heading = h("div.row", h("h1", h("bdi", stored?.title ?? "No such article")), h("span.end.row", links));
  if (!stored) return [heading, h("p.empty", "The article ", h("code", id), " has been deleted, or never existed.")];
  const { title, url, language, text, updated_at } = stored;

  async function erase() {
    if (!confirm(`Delete "${title}"? This cannot be undone.`)) return;
    const now = await findArticle(id);
    if (now && now.updated_at !== updated_at) return refresh("Not deleted: somebody has changed it. Read it first.");
    if (now) await evenIfUnanswered(remove(replacing(id, now)), async () => !(await findArticle(id)));
    draftOf({ id }).set(null);
    goTo(address("/articles"), `Deleted "${title}".`, given);
  }
  return [
    heading,
    h("p.muted", dotted(h("code", id), language, time(updated_at), webLink(url, url))),
    notice && h("p.card.notice", { role: "status" }, notice),
    h("article.card.text", { dir: "auto" }, text),
    may("owner") && form(erase, h("button", "Delete")),
  ];
}

/** Without an `id` the article is new. With a `gap`, that question is its title, and saving dismisses the gap. */
export async function articleEditor(given) {
  const { id, gap } = given.query;
  let seen = id ? await findArticle(id) : null; // The stored version that the person knows of.
  const kept = draftFor(given.query, seen);
  const start = kept.get() ?? seen ?? { title: gap ?? "", id: id ?? idFrom(gap ?? "") };
  const input = (name, options, tag = "input") => h(tag, { name, value: start[name] ?? "", ...options });
  const boxes = {
    title: input("title", { required: true, maxLength: 300, dir: "auto", autofocus: !id }),
    id: input("id", { required: true, maxLength: 300, readOnly: Boolean(id) }),
    text: input("text", { required: true, rows: 14, dir: "auto" }, "textarea"),
    url: input("url", { inputMode: "url", placeholder: "optional: https://…" }),
    language: input("language", { placeholder: "optional, such as de" }),
  };
  const values = () => Object.fromEntries(Object.entries(boxes).map(([name, box]) => [name, box.value]));
  const news = h("div");
  let suggested = idFrom(start.title);
  let { sent } = start; // The last values that may have been saved without an answer.
  const keep = () => kept.set({ ...values(), updated_at: start.updated_at, sent });
  const isOwn = (stored) => Boolean(sent) && isSame(stored, sent);

  function showNews() {
    const what = seen ? "changed this article since you began. Saving replaces" : "deleted this article. Saving undoes";
    const theirs = seen && [dotted(seen.title, seen.language, seen.url).join(""), seen.text].join("\n\n");
    fill(news, h("p.warn", `Somebody has ${what} that.`), seen && folded("Their version", code(theirs)));
  }

  async function save() {
    const { id: typed, ...body } = values();
    const wanted = id || typed.trim();
    const now = await findArticle(wanted);
    if (isOwn(now) || (!id && !now)) seen = now;
    else if (now && !id) throw new Error(`Not saved: the article "${now.title}" has this id. Choose another.`);
    if (now?.updated_at !== seen?.updated_at) {
      seen = now;
      showNews();
      holdClicks(element);
      const fate = sent ? "Yours is not the version in use" : "Not saved";
      throw new Error(`${fate}. To keep your version all the same, save again.`);
    }
    const earlier = isOwn(now) ? sent : undefined;
    try {
      sent = body;
      keep();
      await evenIfUnanswered(put(replacing(wanted, now), body), async () => isOwn(await findArticle(wanted)));
    } catch (error) {
      if (error.status) sent = earlier; // It was refused.
      keep();
      throw error;
    }
    kept.set(null);
    const stays = gap && (await dismissGap(gap).then(() => "", ({ message }) => ` The gap is still listed: ${message}`));
    goTo(address("/articles/read", { id: wanted }), `Saved.${stays || ""}`, given);
  }

  const element = form(
    save,
    [field("Title", boxes.title), field("Id", boxes.id), field("Text, in Markdown", boxes.text)],
    [field("Web address", boxes.url), field("Language", boxes.language), news],
    [submit("Save"), discard(kept, given.refresh)],
  );
  element.classList.add("editor");
  element.oninput = ({ target }) => {
    const isOwnId = id || ![suggested, ""].includes(boxes.id.value);
    suggested = idFrom(boxes.title.value);
    if (target === boxes.title && !isOwnId) boxes.id.value = suggested;
    keep();
  };
  if (id && (!seen || (start.updated_at !== seen.updated_at && !isOwn(seen)))) showNews();
  const back = seen ? articleLink(seen) : link("/articles", {}, "All articles");
  return [h("div.row", h("h1", id ? "Edit an article" : "New article"), h("span.end", back)), element];
}

// One article, to read, write or delete. Its id is in the address's query, where it may hold any character.

import { webLink } from "../../client/elements.js";
import { articleAt, findArticle, put, remove } from "../api.js";
import { articleLink } from "../cards/articles.js";
import { address, button, code, dotted, field, fill, folded, form, h, link, submit } from "../dom.js";
import { time } from "../format.js";
import { holdClicks } from "../live.js";
import { draft, may } from "../session.js";
import { dismissGap } from "./articles.js";

const draftOf = ({ id, gap = "" }) => draft(id ? `article ${id}` : `new article ${gap}`);
const replacing = (id, stored) => `${articleAt(id)}?replaces=${encodeURIComponent(stored?.updated_at ?? "nothing")}`;
const idFrom = (title) => (title.toLowerCase().match(/[\p{L}\p{M}\p{N}]{1,24}/gu) ?? []).slice(0, 10).join("-");

/** Shows another view with a notice, unless the person has already left this one. */
function goTo(hash, notice, { signal, refresh }) {
  if (!signal.aborted) history.pushState(null, "", hash);
  refresh(notice);
}

export async function article(given) {
  const [{ id = "" }, { refresh, notice }] = [given.query, given];
  const stored = await findArticle(id);
  const edit = draftOf({ id }).get() ? "Go on with your draft" : stored && "Edit";
  const links = [may("owner") && edit && link("/articles/edit", { id }, edit), link("/articles", {}, "All articles")];
  const heading = h("div.row", h("h1", h("bdi", stored?.title ?? "No such article")), h("span.end.row", links));
  if (!stored) return [heading, h("p.empty", "The article ", h("code", id), " has been deleted, or never existed.")];
  const { title, url, language, text, updated_at } = stored;

  async function erase() {
    if (!confirm(`Delete "${title}"? This cannot be undone.`)) return;
    const now = await findArticle(id);
    if (now && now.updated_at !== updated_at) return refresh("Not deleted: somebody has changed it. Read it first.");
    if (now) await remove(replacing(id, now));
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
  const kept = draftOf(given.query);
  let seen = id ? await findArticle(id) : null; // The stored version that the person knows of.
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

  function showNews() {
    const what = seen ? "changed this article since you began. Saving replaces" : "deleted this article. Saving undoes";
    const theirs = seen && [dotted(seen.title, seen.language, seen.url).join(""), seen.text].join("\n\n");
    fill(news, h("p.warn", `Somebody has ${what} that.`), seen && folded("Their version", code(theirs)));
  }

  async function save() {
    const { id: typed, ...body } = values();
    const wanted = id || typed.trim();
    const now = await findArticle(wanted);
    if (now && !id) throw new Error(`Not saved: the article "${now.title}" has this id. Choose another.`);
    if (now?.updated_at !== seen?.updated_at) {
      seen = now;
      showNews();
      holdClicks(element);
      throw new Error("Not saved. To keep your version all the same, save again.");
    }
    await put(replacing(wanted, now), body);
    kept.set(null);
    const stays = gap && (await dismissGap(gap).then(() => "", ({ message }) => ` The gap is still listed: ${message}`));
    goTo(address("/articles/read", { id: wanted }), `Saved.${stays || ""}`, given);
  }

  const discard = () => confirm("Discard what you have typed?") && (kept.set(null), given.refresh());
  const element = form(
    save,
    [field("Title", boxes.title), field("Id", boxes.id), field("Text, in Markdown", boxes.text)],
    [field("Web address", boxes.url), field("Language", boxes.language), news],
    [submit("Save"), button("Discard the draft", discard)],
  );
  element.classList.add("editor");
  // The form may be taller than the screen, and a refusal stands at its end.
  const send = element.onsubmit;
  element.onsubmit = (event) => send(event).then(() => element.querySelector("[role=alert]")?.scrollIntoView(false));
  element.oninput = ({ target }) => {
    const isOwnId = id || ![suggested, ""].includes(boxes.id.value);
    suggested = idFrom(boxes.title.value);
    if (target === boxes.title && !isOwnId) boxes.id.value = suggested;
    kept.set({ ...values(), updated_at: start.updated_at });
  };
  if (id && (!seen || start.updated_at !== seen.updated_at)) showNews();
  const back = seen ? articleLink(seen) : link("/articles", {}, "All articles");
  return [h("div.row", h("h1", id ? "Edit an article" : "New article"), h("span.end", back)), element];
}

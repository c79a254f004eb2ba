"""Which articles a reply cites, or else rests on. Only what a search has returned can be a source.

Mistral cites by the keys of a search's result, and any model may give an article's address. Most replies do
neither. A sentence is then taken to rest on the article with which it shares enough of its words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ninefold.checks.evidence import strings_of_output
from ninefold.checks.references import links_in
from ninefold.checks.sentences import as_read, sentences
from ninefold.domain.entries import CallResult, Source, Step, UserMessage
from ninefold.domain.jsontext import as_object, load
from ninefold.domain.messages import plain_text
from ninefold.domain.state import ConversationState
from ninefold.features.knowledge.passages import prose_of
from ninefold.loop.replies import shown_text
from ninefold.words import guess_language, terms

_MOST_SEARCHES = 5
_LONGEST_TEXT = 8000
_MOST_SENTENCES = 40
_COURTESY = re.compile(
    r"\b(?:yes|sure|sorry|unfortunately|of course|ja|nein|leider|gerne?|oui|non|désolée?|sí)\b",
    re.IGNORECASE,
)
# In the four languages of the checks on replies.
_LACKS_ANSWER = re.compile(
    r"""\b(?:i|we)(?:'m|'ve)?\s(?:\w+\s){0,2}?(?:\w*n't|not|cannot|unable)\s(?:\w+\s){0,2}?
      (?:find|see|know|sure|tell|say|confirm)\b
    | (?:n't|\bnot)\s(?:mention|say|specify|state\b|list\b|have\s(?:\w+\s){0,2}(?:information|details))
    | \bfound\sno|\bno\s(?:\w+\s)?(?:information|mention)|\bnothing\s(?:about|on|in)\b
    | \b(?:finde|weiß|steht|sagen|informationen|angaben)\b.{0,40}\b(?:nichts?|keine\s(?:info|angab)\w*)\b
    | \b(?:nichts?|keine?n?)\b.{0,60}\b(?:finden|gefunden|sagen|erwähnt|informationen|angaben)\b
    | \bn(?:e\s|')(?:\w+\s){0,3}(?:trouv|sais\b|vois\b|mentionn|précis|indiqu|d'info)
    | \baucune?\s(?:info|mention|indication)
    | \bno\s(?:\w+\s){0,2}(?:encontr|encuentr|sé\b|veo\b|mencion|información)""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass
class _Found:
    key: str
    source: Source
    text: str
    is_of_this_run: bool

    @cached_property
    def language(self) -> str:
        return guess_language(prose_of(self.text))

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.text, self.language, to_index=True))


def with_sources(state: ConversationState, step: Step) -> Step:
    """A reply may go on from an earlier turn's search, unless its own turn has called other tools."""
    results = (each.result for each in reversed(state.finished_calls))
    searches = [each for each in results if isinstance(each, CallResult) and each.sources][:_MOST_SEARCHES]
    if not (searches and (text := shown_text(step))):
        return step
    if step.has_output:
        text = strings_of_output(text)
    text, run = text[:_LONGEST_TEXT], state.run
    found = [each for search in searches for each in _found_by(search, search.seq > run.start.seq)]
    said = [as_read(each) for each in sentences(prose_of(text)) if each.strip()][:_MOST_SENTENCES]
    told = [each for each in said if not _LACKS_ANSWER.search(each)]
    others = [f"{each.tool} {each.message['content']}" for each in run.results if each.query is None]
    asked = [plain_text(each.message.get("content")) for each in run.posted if isinstance(each, UserMessage)]
    known = " ".join([*(each.query or "" for each in searches), *asked, *others])[:_LONGEST_TEXT]
    likely = [each for each in found if each.is_of_this_run or not others]
    used = list(_cited(step, text, found)) or _rested_on(told, known, likely, is_strict=bool(others))
    sources = tuple({each.source.id: each.source for each in used}.values())
    return replace(step, sources=sources, lacks_answer=len(told) < len(said))


def _found_by(search: CallResult, is_of_this_run: bool) -> Iterator[_Found]:
    for source, (key, shown) in zip(search.sources, load(search.message["content"]).items(), strict=True):
        yield _Found(key, source, "\n".join(shown["snippets"]), is_of_this_run)


def _cited(step: Step, text: str, found: Sequence[_Found]) -> Iterator[_Found]:
    """`found` has the newest search first, and a key is that of the newest that has it."""
    by_key, content = {each.key: each for each in reversed(found)}, step.message.get("content")
    for chunk in map(as_object, content if isinstance(content, list) else ()):
        if chunk.get("type") == "reference" and isinstance(keys := chunk.get("reference_ids"), list):
            yield from (by_key[str(key)] for key in keys if str(key) in by_key)
    links = {form for link in links_in(text) for form in (link, link.partition("#")[0].rstrip("/"))}
    yield from (each for each in found if not links.isdisjoint(links_in(each.source.url or "")))


def _rested_on(
    told: Sequence[str], known: str, found: Sequence[_Found], *, is_strict: bool
) -> Iterator[_Found]:
    """`known` is what the reply could have said without an article: the question, and other results."""
    old = {language: set(terms(known, language)) for language in {each.language for each in found}}
    for sentence in told if found else ():
        words = {language: set(terms(_COURTESY.sub("", sentence), language)) for language in old}
        shares = [
            _share(words[each.language], old[each.language], each.terms, is_strict or not each.is_of_this_run)
            for each in found
        ]
        if max(shares):
            yield found[shares.index(max(shares))]


def _share(said: set[str], known: set[str], of_article: set[str], is_strict: bool) -> float:
    """Of a sentence's words, or 0 if they are too few. Fewer will do if the article alone could give them."""
    share, news = len(said & of_article) / (len(said) or 1), (said & of_article) - known
    if is_strict:
        return share if len(news) > 1 and share >= 1 / 2 else 0
    is_telling = len(news) > 1 or any(re.search(r"\d", each) for each in news)
    return share if share >= (1 / 3 if is_telling else 2 / 3) and (is_telling or len(said) > 1) else 0

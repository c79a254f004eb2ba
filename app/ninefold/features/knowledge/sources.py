"""Which articles a reply cites, or else rests on. Only what a search has returned can be a source.

Mistral cites by the keys of a search's result, and any model may give an article's address. Most replies do
neither. A sentence is then taken to rest on the article that has most of its words.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from ninefold.checks.references import links_in
from ninefold.checks.sentences import sentences
from ninefold.domain.entries import CallResult, Source, Step, UserMessage
from ninefold.domain.jsontext import as_object, load
from ninefold.domain.messages import plain_text
from ninefold.domain.state import ConversationState
from ninefold.features.knowledge.passages import prose_of
from ninefold.features.knowledge.words import guess_language, terms
from ninefold.loop.replies import shown_text

_MOST_SEARCHES = 5
_LONGEST_TEXT = 8000
_MOST_SENTENCES = 40


@dataclass
class _Found:
    key: str
    source: Source
    text: str

    @cached_property
    def language(self) -> str:
        return guess_language(self.text)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.text, self.language, to_index=True))


def sources_of(state: ConversationState, step: Step) -> tuple[Source, ...]:
    """A reply may go on from an earlier turn's search. The newest search comes first."""
    results = (each.result for each in reversed(state.finished_calls))
    searches = list(
        islice((each for each in results if isinstance(each, CallResult) and each.sources), _MOST_SEARCHES)
    )
    if not (searches and (text := shown_text(step)[:_LONGEST_TEXT])):
        return ()
    found = [each for search in searches for each in _found_by(search)]
    said = (
        plain_text(each.message.get("content")) for each in state.run.posted if isinstance(each, UserMessage)
    )
    asked = " ".join([*(each.query or "" for each in searches), *said])[:_LONGEST_TEXT]
    used = list(_cited(step, text, found)) or _rested_on(text, asked, found)
    return tuple({each.source.id: each.source for each in used}.values())


def _found_by(search: CallResult) -> Iterator[_Found]:
    for source, (key, shown) in zip(search.sources, load(search.message["content"]).items(), strict=True):
        yield _Found(key, source, prose_of("\n".join(shown["snippets"])))


def _cited(step: Step, text: str, found: Sequence[_Found]) -> Iterator[_Found]:
    by_key, content = {each.key: each for each in reversed(found)}, step.message.get("content")
    for chunk in map(as_object, content if isinstance(content, list) else ()):
        if chunk.get("type") == "reference" and isinstance(keys := chunk.get("reference_ids"), list):
            yield from (by_key[str(key)] for key in keys if str(key) in by_key)
    links = {form for link in links_in(text) for form in (link, link.partition("#")[0].rstrip("/"))}
    yield from (each for each in found if not links.isdisjoint(links_in(each.source.url or "")))


def _rested_on(text: str, asked: str, found: Sequence[_Found]) -> Iterator[_Found]:
    languages = {each.language for each in found}
    known = {language: set(terms(asked, language)) for language in languages}
    for sentence in islice(filter(str.strip, sentences(prose_of(text))), _MOST_SENTENCES):
        said = {language: set(terms(sentence, language)) for language in languages}
        shares = [_share(said[each.language], known[each.language], each.terms) for each in found]
        if max(shares) >= 0.5:
            yield found[shares.index(max(shares))]


def _share(said: set[str], asked: set[str], of_article: set[str]) -> float:
    """A sentence that only repeats the question, as "I found nothing on returns" does, has no share."""
    shared = said & of_article
    news = shared - asked
    is_telling = (
        len(news) > 1 or any(re.search(r"\d", each) for each in news) or (len(said) > 1 and said == shared)
    )
    return len(shared) / len(said) if is_telling else 0

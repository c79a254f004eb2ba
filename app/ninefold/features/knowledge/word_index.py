"""One tenant's passages in a Tantivy index, in memory. The engine ranks them, by BM25.

Each tenant has an index of its own, so no other tenant's words change its ranking or its speed. A query is
built from terms and is never parsed, so nothing in it is syntax.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import tantivy
from tantivy import Occur, Query

from ninefold.features.knowledge.passages import prose_of
from ninefold.features.knowledge.ranking import Hit
from ninefold.store.db.database import AnyRow
from ninefold.words import terms

# A passage is found by its text, which begins with its headings. The other fields only add to its score.
# An id is often a file's path, and so names a product or a topic. Pairs are of neighbouring words.
_WEIGHTS = {"text": 1, "headings": 0.2, "id": 0.2, "pairs": 0.25}
_MOST_TERMS = 64
_SHORTEST_PART = 6  # Of a word that stands for a longer one.
_WITH_COMPOUNDS = ("da", "de", "fi", "nl", "no", "sv")
_WRITER_BYTES = 15_000_000  # The least that the engine takes.


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _WEIGHTS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("article", indexed=True, fast=True)
    builder.add_integer_field("passage", fast=True)
    return builder.build()


_SCHEMA = _schema()


class WordIndex:
    """One thread at a time may change it, while others search it."""

    def __init__(self) -> None:
        self._index = tantivy.Index(_SCHEMA)
        self._index.config_reader("manual")
        self._languages: frozenset[str] = frozenset()

    def change(self, passages: Sequence[AnyRow], gone: Collection[int]) -> int:
        """Gives an estimate of the bytes that it has grown by, which the engine does not tell."""
        writer, count, distinct = self._index.writer(_WRITER_BYTES, 1), 0, set[str]()
        for article in gone:
            writer.delete_documents_by_term("article", article)
        for row in passages:
            document = tantivy.Document()
            for name, its_terms in _fields(row).items():
                document.add_text(name, " ".join(its_terms))
                count += len(its_terms)
                distinct.update(its_terms)
            document.add_text("language", f"in {row.language}")
            document.add_integer("article", row.article)
            document.add_integer("passage", row.number)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._languages |= {row.language for row in passages}
        self._index.reload()
        return count + sum(map(len, distinct))

    def search(self, text: str, most: int) -> list[Hit]:
        """The query is stemmed in each of the tenant's languages, for the passages in that language."""
        searcher = self._index.searcher()
        readings = {language: terms(text, language)[:_MOST_TERMS] for language in sorted(self._languages)}
        fewest = min(map(len, readings.values()), default=0)  # Its own language drops the most words.
        clauses = [
            (
                Occur.Should,
                Query.boost_query(_query(searcher, its, language), 1 if len(its) == fewest else 0.5),
            )
            for language, its in readings.items()
        ]
        hits = searcher.search(Query.boolean_query(clauses), most, count=False).hits
        places = [place for _, place in hits]
        numbers = (searcher.fast_field_values(name, places) for name in ("article", "passage"))
        return [
            Hit(int(article or 0), int(passage or 0), score)
            for (score, _), article, passage in zip(hits, *numbers, strict=True)
        ]


def _fields(row: AnyRow) -> dict[str, list[str]]:
    headings, text, of_id = (
        terms(each, row.language, to_index=True) for each in (row.headings, prose_of(row.text), row.id)
    )
    return {"text": headings + text, "headings": headings, "id": of_id, "pairs": _pairs(headings + text)}


def _pairs(words: Sequence[str]) -> list[str]:
    return list(map("_".join, pairwise(words)))


def _query(searcher: tantivy.Searcher, typed: list[str], language: str) -> Query:
    words = {form for word in typed for form in _known_forms(searcher, word)}
    # The articles may write "gift card" or "e-mail" as one word.
    words.update(each.replace("_", "") for each in _pairs(typed) if not searcher.doc_freq("pairs", each))
    found = _any_of("text", words)
    if language in _WITH_COMPOUNDS and (
        parts := [each for each in typed if 3 < len(each) < 30 and each.isalpha()]
    ):
        # A word within a longer one adds the least score, so it counts where nothing better is found.
        found = found.or_should_match(Query.regex_query(_SCHEMA, "text", f".*({'|'.join(parts[:4])}).*"))
    is_in_language = Query.const_score_query(
        Query.term_query(_SCHEMA, "language", f"in {language}", "basic"), 0
    )
    more = [_any_of("headings", words), _any_of("id", words), _any_of("pairs", set(_pairs(typed)))]
    return Query.boolean_query(
        [(Occur.Must, found), (Occur.Must, is_in_language), *((Occur.Should, each) for each in more)]
    )


def _any_of(field: str, words: Iterable[str]) -> Query:
    clauses = [(Occur.Should, Query.term_query(_SCHEMA, field, each, "freq")) for each in sorted(words)]
    return Query.boost_query(Query.boolean_query(clauses), _WEIGHTS[field])


def _known_forms(searcher: tantivy.Searcher, word: str) -> Sequence[str]:
    """A word that no article has may be a compound or a part of one, or may be typed without its accents."""
    if searcher.doc_freq("text", word):
        return [word]
    halves = [(word[:at], word[at:]) for at in range(len(word) - 1, 0, -1)]
    if apart := next((each for each in halves if searcher.doc_freq("pairs", "_".join(each))), None):
        return apart
    if len(word) < _SHORTEST_PART or not word.isalpha():
        return []
    if longer := searcher.terms_with_prefix("text", word, limit=3):
        return [term for term, _ in longer]
    for start, rest in halves:
        if len(start) >= _SHORTEST_PART and searcher.doc_freq("text", start):
            return [start, rest] if len(rest) > 3 else [start]
    return []

"""One tenant's passages in a Tantivy index, in memory. The engine ranks them, by BM25.

Each tenant has an index of its own, so no other tenant's words change its ranking or its speed. A query is
built from terms and is never parsed, so nothing in it is syntax.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

import tantivy
from tantivy import Occur, Query

from ninefold.features.knowledge.passages import prose_of
from ninefold.features.knowledge.ranking import Hit
from ninefold.features.knowledge.words import terms
from ninefold.store.db.database import AnyRow

# A passage is found by its text, which begins with its headings. The other fields only add to its score.
# An id is often a file's path, and so names a product or a topic. Pairs are of neighbouring words.
_WEIGHTS = {"text": 1, "headings": 0.2, "id": 0.2, "pairs": 0.25}
_MOST_TERMS = 64
_SHORTEST_PART = 6  # Of a word that stands for a longer one.
_BYTES_OF_A_TERM = 4  # The engine does not tell its size. English text takes a little less than this.
_WRITER_BYTES = 15_000_000  # The least that the engine takes.


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in _WEIGHTS:
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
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
        """Gives about how many bytes it has grown by."""
        writer, count = self._index.writer(_WRITER_BYTES, 1), 0
        for article in gone:
            writer.delete_documents_by_term("article", article)
        for row in passages:
            document = tantivy.Document()
            for name, its_terms in _fields(row).items():
                document.add_text(name, " ".join(its_terms))
                count += len(its_terms)
            document.add_integer("article", row.article)
            document.add_integer("passage", row.number)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._languages |= {row.language for row in passages}
        self._index.reload()
        return count * _BYTES_OF_A_TERM

    def search(self, text: str, most: int) -> list[Hit]:
        """The query is stemmed in each of the tenant's languages."""
        searcher = self._index.searcher()
        readings = [terms(text, language)[:_MOST_TERMS] for language in self._languages]
        words = {form for reading in readings for word in reading for form in _known_forms(searcher, word)}
        clauses = [
            (Occur.Must, _any_of("text", words)),
            (Occur.Should, _any_of("headings", words)),
            (Occur.Should, _any_of("id", words)),
            (Occur.Should, _any_of("pairs", {pair for reading in readings for pair in _pairs(reading)})),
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


def _any_of(field: str, words: Iterable[str]) -> Query:
    clauses = [(Occur.Should, Query.term_query(_SCHEMA, field, each, "freq")) for each in sorted(words)]
    return Query.boost_query(Query.boolean_query(clauses), _WEIGHTS[field])


def _known_forms(searcher: tantivy.Searcher, word: str) -> Iterator[str]:
    """A word that no article has may be a compound or a part of one, or may be typed without its accents."""
    if searcher.doc_freq("text", word) or len(word) < _SHORTEST_PART or not word.isalpha():
        yield word
    elif longer := searcher.terms_with_prefix("text", word, limit=3):
        yield from (term for term, _ in longer)
    else:
        for cut in range(len(word) - 1, _SHORTEST_PART - 1, -1):
            if searcher.doc_freq("text", word[:cut]):
                yield from (word[:cut], word[cut:]) if len(word) - cut > 3 else (word[:cut],)
                break

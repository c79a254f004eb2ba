"""One tenant's passages in a Tantivy index, in memory. The engine ranks them, by BM25.

Each tenant has an index of its own, so no other tenant's words change its ranking or its speed. A query is
built from terms and is never parsed, so nothing in it is syntax.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import tantivy
from tantivy import Occur, Query

from ninefold.features.knowledge.passages import prose_of
from ninefold.features.knowledge.ranking import Hit
from ninefold.features.knowledge.words import terms
from ninefold.store.db.database import AnyRow

_HEADINGS_WEIGHT = 0.3
_PHRASE_WEIGHT = 0.3
_MOST_TERMS = 64
_SHORTEST_PART = 6  # Of a word that stands for a longer one.
_WRITER_BYTES = 15_000_000  # The least that the engine takes.


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="whitespace")
    builder.add_text_field("headings", tokenizer_name="whitespace", index_option="freq")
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

    def change(self, passages: Sequence[AnyRow], gone: Collection[int]) -> None:
        writer = self._index.writer(_WRITER_BYTES, 1)
        for article in gone:
            writer.delete_documents_by_term("article", article)
        for row in passages:
            document = tantivy.Document()
            headings = terms(f"{row.id} {row.headings}", row.language, to_index=True)
            text = terms(f"{row.headings} {prose_of(row.text)}", row.language, to_index=True)
            document.add_text("headings", " ".join(headings))
            document.add_text("text", " ".join(text))
            document.add_integer("article", row.article)
            document.add_integer("passage", row.number)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._languages |= {row.language for row in passages}
        self._index.reload()

    def search(self, text: str, most: int) -> list[Hit]:
        """The query is stemmed in each of the tenant's languages."""
        searcher = self._index.searcher()
        readings = [terms(text, language)[:_MOST_TERMS] for language in sorted(self._languages)]
        words = {each for reading in readings for word in reading for each in _known_forms(searcher, word)}
        clauses = [Query.term_query(_SCHEMA, "text", each, "freq") for each in sorted(words)]
        for word in sorted(words):
            clauses.append(
                Query.boost_query(Query.term_query(_SCHEMA, "headings", word, "freq"), _HEADINGS_WEIGHT)
            )
        for pair in sorted({pair for reading in readings for pair in pairwise(reading)}):
            clauses.append(Query.boost_query(Query.phrase_query(_SCHEMA, "text", list(pair)), _PHRASE_WEIGHT))
        query = Query.boolean_query([(Occur.Should, each) for each in clauses])
        hits = searcher.search(query, most, count=False).hits
        places = [place for _, place in hits]
        numbers = (searcher.fast_field_values(name, places) for name in ("article", "passage"))
        return [
            Hit(int(article or 0), int(passage or 0), score)
            for (score, _), article, passage in zip(hits, *numbers, strict=True)
        ]


def _known_forms(searcher: tantivy.Searcher, word: str) -> Iterator[str]:
    """A word that no article has may be a compound or a part of one, or may be typed without its accents."""
    if searcher.doc_freq("text", word) or len(word) < _SHORTEST_PART or not word.isalpha():
        yield word
    elif longer := searcher.terms_with_prefix("text", word, limit=3):
        yield from (term for term, _ in longer)
    else:
        beginnings = (word[:length] for length in range(len(word) - 1, _SHORTEST_PART - 1, -1))
        yield next((each for each in beginnings if searcher.doc_freq("text", each)), word)

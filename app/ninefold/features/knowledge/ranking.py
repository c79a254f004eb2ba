"""Goes from ranked passages to ranked articles, and joins the rankings by words and by meaning."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

_MOST_PASSAGES = 8  # Of one article.
_FUSION_OFFSET = 60  # The usual value.


class Hit(NamedTuple):
    article: int
    passage: int
    score: float


def best_articles(rankings: Sequence[Sequence[Hit]], most: int) -> dict[int, list[int]]:
    """By reciprocal rank fusion. Each article's passages are taken from the rankings by turns."""
    scores, passages = defaultdict[int, float](float), defaultdict[int, list[tuple[int, int]]](list)
    by_article = list(map(_by_article, rankings))
    for ranking in by_article:
        for rank, (article, hits) in enumerate(ranking.items(), 1):
            scores[article] += 1 / (_FUSION_OFFSET + rank)
            passages[article] += enumerate(each.passage for each in hits)
    # Each ranking's first is kept, since the other may not know it. It may not be embedded yet.
    firsts = {next(iter(each)) for each in by_article if each}
    kept = sorted(scores, key=lambda article: (article not in firsts, -scores[article]))[:most]
    best = sorted(kept, key=lambda article: -scores[article])
    by_turns = {article: sorted(passages[article], key=itemgetter(0)) for article in best}
    return {
        article: list(dict.fromkeys(map(itemgetter(1), its)))[:_MOST_PASSAGES]
        for article, its in by_turns.items()
    }


def _by_article(hits: Sequence[Hit]) -> dict[int, list[Hit]]:
    grouped: dict[int, list[Hit]] = {}
    for hit in sorted(hits, key=lambda each: (-each.score, each.passage)):
        grouped.setdefault(hit.article, []).append(hit)
    return grouped

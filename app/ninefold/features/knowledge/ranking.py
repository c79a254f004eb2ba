"""Goes from ranked passages to ranked articles, and joins the rankings by words and by meaning."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_MOST_PASSAGES = 3  # Of one article.
_NEARLY_AS_GOOD = 0.7  # As a share of the score of the article's best passage.
_FUSION_OFFSET = 60  # The usual value.


class Hit(NamedTuple):
    article: int
    passage: int
    score: float


def best_articles(rankings: Sequence[Sequence[Hit]], most: int) -> dict[int, list[int]]:
    """By reciprocal rank fusion. Each article has its best passage of each ranking, and those close to it."""
    scores, passages = defaultdict[int, float](float), dict[int, list[int]]()
    by_article = list(map(_by_article, rankings))
    for ranking in by_article:
        for rank, (article, hits) in enumerate(ranking.items(), 1):
            scores[article] += 1 / (_FUSION_OFFSET + rank)
            passages.setdefault(article, []).append(hits[0].passage)
    for article, hits in by_article[0].items():
        passages[article] += [each.passage for each in hits if each.score >= _NEARLY_AS_GOOD * hits[0].score]
    # Each ranking's first is kept, since the other may not know it. It may not be embedded yet.
    firsts = {next(iter(each)) for each in by_article if each}
    kept = sorted(scores, key=lambda article: (article not in firsts, -scores[article]))[:most]
    best = sorted(kept, key=lambda article: -scores[article])
    return {article: list(dict.fromkeys(passages[article]))[:_MOST_PASSAGES] for article in best}


def _by_article(hits: Sequence[Hit]) -> dict[int, list[Hit]]:
    grouped: dict[int, list[Hit]] = {}
    for hit in sorted(hits, key=lambda each: (-each.score, each.passage)):
        grouped.setdefault(hit.article, []).append(hit)
    return grouped

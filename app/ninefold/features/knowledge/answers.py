"""The answers about articles and gaps."""

from dataclasses import dataclass

from ninefold.service.answers import LEFT_OUT, Timestamp


@dataclass(frozen=True)
class ArticleRow:
    id: str
    title: str
    url: str | None
    language: str | None
    size: int  # Of its text, in bytes.
    updated_at: Timestamp


@dataclass(frozen=True)
class Article(ArticleRow):
    text: str


@dataclass(frozen=True)
class ListedArticle(ArticleRow):
    passage: str = LEFT_OUT  # The best one.
    passages: list[str] = LEFT_OUT  # All that an agent would be shown.


@dataclass(frozen=True)
class Articles:
    items: list[ListedArticle]
    next: str | None
    degraded: bool = LEFT_OUT  # A search has it. If it is true, only the search by words has worked.


@dataclass(frozen=True)
class Gap:
    query: str
    count: int
    conversation_ids: list[str]  # The newest come first.
    last_asked_at: Timestamp

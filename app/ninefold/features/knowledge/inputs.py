"""What clients send."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ninefold.api.inputs import Body, PageQuery, StrictQuery, example, not_blank
from ninefold.domain.jsontext import without_half_characters

LONGEST_ID = 300
LONGEST_TITLE = 300
LONGEST_QUERY = 1000


def check_id(article_id: str) -> str:
    """An id is a part of a URL, in which a client would resolve "." and ".."."""
    has_dots = not {".", ".."}.isdisjoint(article_id.split("/"))
    if has_dots or not (article_id.strip() and article_id.isprintable() and len(article_id) <= LONGEST_ID):
        raise ValueError(f'needs 1 to {LONGEST_ID} printable characters, and no "." or ".." between slashes')
    return article_id


def _on_one_line(text: str) -> str:
    return not_blank(" ".join(without_half_characters(text).replace("\0", " ").split()))


def _web_address(url: str) -> str:
    """A customer clicks on it, so no other scheme will do."""
    parts = urlsplit(url := url.replace(" ", "%20"))
    if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
        raise ValueError("must be an address that begins with https:// or http://")
    return url


def _language_tag(tag: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{2,3}([_-][A-Za-z0-9]{1,8}){0,3}", tag):
        raise ValueError('must be a code such as "de" or "pt-BR"')
    return tag


def _none_if_blank(given: object) -> object:
    return (given.strip() or None) if isinstance(given, str) else given


_Url = Annotated[str, Field(max_length=1000), AfterValidator(_web_address)]
_Language = Annotated[str, AfterValidator(_language_tag)]


class NewArticle(Body):
    model_config = example(
        title="Returns", text="You can return an item within 30 days.", url="https://shop.example/returns"
    )
    title: Annotated[str, Field(max_length=LONGEST_TITLE), AfterValidator(_on_one_line)]
    text: str | None = Field(None, description="Markdown or plain text")
    html: str | None = Field(None, description="In place of `text`. It is stored as Markdown")
    url: Annotated[_Url | None, BeforeValidator(_none_if_blank)] = None
    language: Annotated[_Language | None, BeforeValidator(_none_if_blank)] = Field(
        None, description="By default it is guessed"
    )

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if (self.text is None) == (self.html is None):
            raise ValueError("needs either `text` or `html`")
        return self


class ArticleQuery(PageQuery):
    q: str | None = Field(
        None, max_length=LONGEST_QUERY, description="List what an agent would find for this"
    )


class ChangeQuery(StrictQuery):
    replaces: str | None = Field(
        None, description='Do it only if the article\'s `updated_at` is this. "nothing" is for a new one'
    )


class GapQuery(StrictQuery):
    query: str = Field(max_length=LONGEST_QUERY)

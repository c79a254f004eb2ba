"""Splits an article into the passages that are searched and shown: at its headings, and then by length."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urljoin

from markdown_it import MarkdownIt

from ninefold.checks.sentences import sentences
from ninefold.domain.jsontext import without_half_characters

PASSAGE_LENGTH = 1000  # In characters. Longer passages ranked worse in the benchmark.

_LONGEST_HEADINGS = 400
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 4}).disable(["inline", "reference"])
_UNSEEN = re.compile(r"<!--(?:(?!<!--).)*?-->|<a (?:name|id)=[^<>]*+>\s?</a>|\]\(data:[^()]*+\)", re.DOTALL)
_ESCAPE = re.compile(r"(`[^`\n]*+`)|\\([!-/:-@\[-`{-~])|&#?\w{1,10};")
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-zA-Z]+:)[^\s()]{1,300}+")
_TABLE_RULE = re.compile(r"\|[-:| ]*+\s*+")
_NOT_PROSE = re.compile(r"\]\([^()\s]*+\)|</?[a-z]++(?: [^<>]*+)?/?>")


class Passage(NamedTuple):
    language: str
    headings: str  # The title, and the headings that it stands under.
    text: str


def prose_of(text: str) -> str:
    """Without links' targets and tags, whose words a reader does not see."""
    return _NOT_PROSE.sub(" ", text)


def lines_of(text: str) -> list[str]:
    return without_half_characters(text).replace("\0", "").removeprefix("\ufeff").splitlines()


def first_heading(text: str) -> str | None:
    """The heading with which the text begins, if it does."""
    path, _ = next(_sections(text[:5000], None), ([], ""))
    return path[0] if path else None


def split(title: str, text: str, url: str | None, language: str) -> Iterator[Passage]:
    for path, body in _sections(text, url):
        headings = " > ".join(dict.fromkeys([title, *path]))
        if len(headings) > _LONGEST_HEADINGS:
            headings = f"{headings[: _LONGEST_HEADINGS // 2]}…{headings[-_LONGEST_HEADINGS // 2 :]}"
        for piece in _pieces(body):
            yield Passage(language, headings, piece)


def _sections(text: str, url: str | None) -> Iterator[tuple[list[str], str]]:
    """Each with the headings above it. A heading with nothing under it stands for its own text."""
    lines = lines_of(text)
    tokens = _BLOCKS.parse("\n".join(lines))
    code = {n for each in tokens if each.type == "fence" and each.map for n in range(*each.map)}
    headings = [
        (each.map[0], each.map[1], int(each.tag[1]), tokens[index + 1].content)
        for index, each in enumerate(tokens)
        if each.type == "heading_open" and each.map and not each.level
    ]
    path: dict[int, str] = {}
    starts, ends = [(0, 0, 0, ""), *headings], [*headings, (len(lines), 0, 0, "")]
    for (_, start, level, heading), (end, _, next_level, _) in zip(starts, ends, strict=True):
        heading = " ".join(prose_of(_as_read(heading, None)).split())
        # A paragraph above a row of dashes is a heading too, and must not be lost if it is long.
        own_text = heading if len(heading) > _LONGEST_HEADINGS // 2 else ""
        path = {above: each for above, each in path.items() if above < level} | {level: heading}
        parts = [own_text]
        for is_code, numbers in groupby(range(start, end), code.__contains__):
            part = "\n".join(lines[number] for number in numbers)
            parts.append(part if is_code else _as_read(part, url))
        body = "\n".join(parts).strip() or (heading if next_level <= level else "")
        if body:
            yield list(filter(None, path.values())), body


def _as_read(markdown: str, url: str | None) -> str:
    """A model copies links and figures from it, so they must stand as a browser would show them."""

    def resolved(link: re.Match[str]) -> str:
        with suppress(ValueError):
            return urljoin(url or "", link[0])
        return link[0]

    text = _UNSEEN.sub(lambda found: "]" if found[0].startswith("]") else "", markdown)
    text = _ESCAPE.sub(lambda found: found[1] or found[2] or html.unescape(found[0]), text)
    return _RELATIVE_LINK.sub(resolved, text, count=5000) if url else text


def _pieces(body: str) -> Iterator[str]:
    """Cuts between lines, or else between sentences. A table's later pieces get its first row again."""
    piece = last = table_head = ""
    for line in body.splitlines(keepends=True):
        if not line.startswith("|"):
            table_head = ""
        elif _TABLE_RULE.fullmatch(line) and len(last + line) < PASSAGE_LENGTH // 2:
            table_head = last + line
        for part in [line] if len(line) <= PASSAGE_LENGTH else _short_parts(line):
            if len(piece) + len(part) > PASSAGE_LENGTH and piece.strip():
                yield piece.strip()
                piece = table_head
            piece = piece + part if piece or part.strip() else ""
        last = line
    if piece.strip():
        yield piece.strip()


def _short_parts(line: str) -> Iterator[str]:
    most = 2 * PASSAGE_LENGTH  # Only text without spaces or full stops is cut in the middle of a word.
    return (each[at : at + most] for each in sentences(line) for at in range(0, len(each), most))

"""Markdown as a channel can show it, and a long text in parts."""

import re
from collections.abc import Iterator
from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ninefold.domain.jsontext import without_half_characters

_MOST_CHARACTERS = 30_000
_WHATSAPP_MARKS = {"strong": "*", "heading": "*", "em": "_", "s": "~", "code_inline": "`", "fence": "```"}
# A text is cut at the first of these that leaves a part at least half full.
_GAPS = (r"\n\n", r"\n", r"(?<=[.!?]) ", " ")


class _AsWritten(MarkdownIt):
    """The checks have read a reply as it is written, so no link is changed and no entity is decoded."""

    def normalizeLink(self, url: str) -> str:
        return url

    normalizeLinkText = normalizeLink  # type: ignore[assignment]


_PARSER = _AsWritten("js-default", {"maxNesting": 20}).disable(["entity", "code", "lheading"])


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", without_half_characters(text))


def from_markdown(text: str, *, for_whatsapp: bool) -> str:
    """A text that is too long or too deeply nested is sent as it is written."""
    with suppress(RecursionError):
        tokens = _PARSER.parse(text) if len(text) <= _MOST_CHARACTERS else []
        return _shown(SyntaxTreeNode(tokens), _WHATSAPP_MARKS if for_whatsapp else {}).strip() or text
    return text


def _shown(node: SyntaxTreeNode, marks: dict[str, str]) -> str:
    mark = marks.get(node.type, "")
    inner = [_shown(each, marks | {"strong": ""} if mark == "*" else marks) for each in node.children]
    match node.type:
        case "root":
            return "\n\n".join(filter(None, inner))
        case "blockquote":
            return re.sub(r"(?m)^", "> ", "\n".join(inner))
        case "bullet_list":
            return "\n".join(f"- {each}" for each in inner)
        case "ordered_list":
            return "\n".join(
                f"{at}. {each}" for at, each in enumerate(inner, int(node.attrs.get("start", 1)))
            )
        case "list_item":
            return "\n".join(inner).replace("\n", "\n  ")
        case "table":
            return _table(node, marks)
        case "softbreak" | "hardbreak":
            return "\n"
        case "link" | "image":
            label, target = "".join(inner), str(node.attrs.get("href") or node.attrs.get("src") or "")
            target = re.sub("^(mailto|tel):", "", target)
            return f"{label} ({target})" if label and target and label != target else label or target
    text = "".join(inner) if inner else node.content.rstrip("\n") if node.token else ""
    return f"{mark}{text}{mark}" if text else ""


def _table(table: SyntaxTreeNode, marks: dict[str, str]) -> str:
    """No channel keeps columns in line, so each cell gets its heading."""
    headings, *rows = (
        [_shown(cell, marks) for cell in row.children] for group in table.children for row in group.children
    )
    lines = (
        "; ".join(
            f"{name}: {cell}" if name else cell for name, cell in zip(headings, row, strict=True) if cell
        )
        for row in rows
    )
    return "\n".join(f"- {each}" for each in lines) or "; ".join(headings)


def in_parts(text: str, most: int) -> Iterator[str]:
    """An emoji may count as two characters, as it does in UTF-16."""
    while (head := text[:most].encode("utf-16-le")[: 2 * most].decode("utf-16-le", "ignore")) != text:
        gaps = (each for gap in _GAPS for each in reversed(list(re.finditer(gap, head))))
        end = next((each.start() for each in gaps if each.start() >= len(head) / 2), len(head))
        yield text[:end].rstrip()
        text = text[end:].lstrip()
    if text:
        yield text

"""Tells a model's reasoning from its answer, where a server has left both in the text.

Reasoning stands between two tags. A chat template may open it itself, and then only the closing tag arrives.
A customer can make the model repeat a tag, so one that stands between quotes is taken for text, and the
answer begins only after the last closing tag.
"""

import re
from contextlib import suppress

from ninefold.domain.jsontext import parse

THINKING_TAGS = {"[THINK]": "[/THINK]", "<think>": "</think>"}

_QUOTE = "[\"'`]"
_CLOSING = f"(?:{'|'.join(map(re.escape, THINKING_TAGS.values()))})"
_ANY_END = re.compile(rf"{_CLOSING}\s*")
_END = re.compile(rf"(?:(?<!{_QUOTE}){_CLOSING}|{_CLOSING}(?!{_QUOTE}))\s*")
# In a stream, a tag after a quote is judged only when the next character has come.
STREAMED_END = re.compile(rf"(?<!{_QUOTE}){_CLOSING}|{_CLOSING}(?!{_QUOTE}|\Z)")


def _blocks(condition: str) -> re.Pattern[str]:
    blocks = (rf"{re.escape(start)}.*?(?:{re.escape(end)}\s*|\Z)" for start, end in THINKING_TAGS.items())
    return re.compile(f"{condition}(?:{'|'.join(blocks)})", re.DOTALL)


_ANY_BLOCK, _BLOCK = _blocks(""), _blocks(f"(?<!{_QUOTE})")


def without_thinking(text: str, *, thinks_first: bool = False) -> str:
    if not has_a_tag(text) or _is_json(text):
        return text
    if thinks_first:
        text = (_END if _END.search(text) else _ANY_END).split(text)[-1]
    return str(_END.split(_BLOCK.sub("", text))[-1])


def without_tagged_blocks(text: str) -> str:
    """Stored requests were built with this older rule, and are rebuilt with it."""
    return _ANY_BLOCK.sub("", text)


def has_closing_tag(text: str) -> bool:
    return has_a_tag(text) and bool(_END.search(text))


def closes_unopened_thinking(text: str) -> bool:
    return has_closing_tag(text) and not _is_json(text) and bool(_END.search(_BLOCK.sub("", text)))


def has_a_tag(text: str) -> bool:
    return "think>" in text or "THINK]" in text


def _is_json(text: str) -> bool:
    """Then any tag is inside one of its strings."""
    with suppress(ValueError):
        return isinstance(parse(text), dict | list)
    return False

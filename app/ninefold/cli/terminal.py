"""Makes text from a model, a user or a tool safe to print."""

import re
from typing import Any

from ninefold.domain.jsontext import readable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A model's text must not be able to steer the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def as_text(value: Any) -> str:
    return printable(readable(value))

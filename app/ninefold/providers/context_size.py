"""Notices a server that cuts a prompt to fit its context and does not say so, as Ollama does.

The only sign is a count of prompt tokens that is far too small for the text. A token is about four characters
of English, and fewer of JSON or of most other languages.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ninefold.domain.attachments import SLOT
from ninefold.domain.entries import Tokens
from ninefold.domain.jsontext import load
from ninefold.domain.messages import plain_text, spoken_text

_SMALLEST_CONTEXT = 1_000  # A smaller count is no context's size. Some servers report 0, or a constant.

# In characters for each token.
_FAR_TOO_MANY = 8
_SAFE = 6  # A request can grow this far past the largest that the model has taken, and not seem cut.
_TYPICAL = 4
_DENSE = 3

_PADDING = re.compile(r"[\W_]{4,}")  # A long row of spaces or dashes can be a single token.


@dataclass
class ContextSize:
    """Of one model. Each `body` is a request with slots in place of its attachments."""

    _most_taken: int = 0
    _cut_at: int = 0  # The count of the last request that was cut.

    def may_be_too_small(self, body: bytes) -> bool:
        """The count comes after the reply's text, so that text must wait if this is true."""
        usual = max(_FAR_TOO_MANY * _SMALLEST_CONTEXT, _SAFE * self._most_taken)
        return _is_longer(body, _DENSE * self._cut_at or usual)

    def was_too_small(self, body: bytes, usage: Tokens) -> bool:
        """It also learns from the count."""
        if usage.prompt_tokens < _SMALLEST_CONTEXT:
            self._most_taken = max(self._most_taken, len(body) // _TYPICAL)
            return False
        # Once the limit is known, a count that reaches it again is enough, unless the text is clearly short.
        is_at_limit = abs(usage.prompt_tokens - self._cut_at) <= self._cut_at // 100
        # Some servers leave the cached tokens out of the first count.
        tokens = usage.prompt_tokens + usage.cached_tokens
        if _is_longer(body, tokens * (_DENSE if is_at_limit else _FAR_TOO_MANY)):
            self._cut_at = usage.prompt_tokens
            return True
        if usage.prompt_tokens > self._cut_at and not is_at_limit:
            self._cut_at = 0
        self._most_taken = max(self._most_taken, usage.prompt_tokens, usage.cached_tokens)
        return False


def _is_longer(body: bytes, characters: int) -> bool:
    if len(body) <= characters:
        return False
    return sum(len(_PADDING.sub(" ", text)) for text in _texts(body)) > characters


def _texts(body: bytes) -> Iterator[str]:
    """Only what every chat template shows the model. Many leave out earlier reasoning and earlier calls."""
    request = load(body.decode().replace(SLOT, ""))
    for message in request["messages"]:
        yield spoken_text(message) if message["role"] == "assistant" else plain_text(message.get("content"))
    if request.get("tool_choice") != "none":
        yield from _strings(request.get("tools"))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)

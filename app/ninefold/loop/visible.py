"""Which parts of a reply that is still arriving a user may see."""

import re

from ninefold.domain.thinking import STREAMED_END, THINKING_TAGS

_SIGNS = (*THINKING_TAGS, *THINKING_TAGS.values())
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_BEGINNINGS = {sign[:length] for sign in _SIGNS for length in range(1, len(sign))}
_LONGEST = max(map(len, _SIGNS))


class VisibleText:
    """Drops thinking, and holds back what may be half a tag."""

    def __init__(self, *, thinks_first: bool = False) -> None:
        self.is_void = False  # What it gave so far turned out to be thinking. The caller clears this.
        self._held = ""
        self._searched = 0
        self._thinking_until: re.Pattern[str] | None = STREAMED_END if thinks_first else None
        self._after_thinking = False

    def add(self, text: str) -> str:
        self._held += text
        shown = ""
        while self._held and self._skip_thinking():
            if sign := _SIGN.search(self._held):
                shown, self._held = shown + self._held[: sign.start()], self._held[sign.end() :]
                if sign[0] in THINKING_TAGS:
                    self._thinking_until = STREAMED_END
                else:
                    shown, self._after_thinking, self.is_void = "", True, True
                continue
            unsure = next((n for n in range(_LONGEST, 0, -1) if self._held[-n:] in _BEGINNINGS), 0)
            cut = max(len(self._held) - unsure, 0)
            shown, self._held = shown + self._held[:cut], self._held[cut:]
            break
        return shown

    def _skip_thinking(self) -> bool:
        """False while the thinking has not ended."""
        if self._thinking_until:
            if not (found := self._thinking_until.search(self._held, self._searched)):
                self._held = self._held[-_LONGEST:]
                self._searched = int(len(self._held) == _LONGEST)  # A tag there may have lost its quote.
                return False
            self._searched = 0
            self._held, self._thinking_until, self._after_thinking = self._held[found.end() :], None, True
        if self._after_thinking:
            self._held = self._held.lstrip()
            self._after_thinking = not self._held
        return True

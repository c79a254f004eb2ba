"""Sorts a provider's failures into codes, and into those worth another attempt."""

import math
import re
import time
from email.utils import parsedate_to_datetime

from ninefold.transcript.jsontext import as_object, dump, parse

CODES = (
    "provider_auth",
    "provider_rejected",
    "provider_error",
    "provider_unavailable",
    "provider_rate_limited",
    "context_overflow",
)
LONGEST_WAIT = 30.0

_OVERFLOW = re.compile(
    r"maximum context length|context_length_exceeded|exceeds? the (available )?context (size|length)", re.I
)
_LOCAL_TROUBLE = {
    "The model server is out of memory.": re.compile(
        r"out of memory|more system memory|failed to allocate|unable to allocate|\bOOM\b", re.I
    ),
    "The model server cannot load the model.": re.compile(
        r"(unable|failed) to load|loading model|model.{0,120} (not found|does not exist)", re.I
    ),
    "The model server has crashed.": re.compile(
        r"process (has terminated|no longer running)|unexpectedly stopped|engine.{0,20}(dead|died)", re.I
    ),
}


class ProviderFault(Exception):
    def __init__(self, code: str, detail: str, retry_after: float | None = None, *, said: str = "") -> None:
        super().__init__(code)
        self.code = code
        self.detail = detail
        self.said = said  # the provider's own words, which may quote the conversation
        self.retry_after = retry_after
        self.request_id: str | None = None

    @property
    def explanation(self) -> str:
        return f"{self.detail} {self.said}".strip()

    @property
    def may_pass(self) -> bool:
        passing = self.code in ("provider_error", "provider_unavailable", "provider_rate_limited")
        return passing and (self.retry_after or 0) <= LONGEST_WAIT

    @property
    def is_rejection(self) -> bool:
        """The fault is in the request, so another model is no cure."""
        return self.code in ("provider_rejected", "context_overflow")


def from_status(status: int, body: bytes, retry_after: str | None) -> ProviderFault:
    said = _error_text(body)
    if status in (401, 403):
        code = "provider_auth"
    elif status == 429:
        code = "provider_rate_limited"
    elif status == 413 or _OVERFLOW.search(said):
        code = "context_overflow"
    elif status >= 500 or status == 408:
        code = "provider_unavailable"
    else:
        code = "provider_error" if status == 200 else "provider_rejected"
    trouble = next((f" {text}" for text, signs in _LOCAL_TROUBLE.items() if signs.search(said)), "")
    return ProviderFault(
        code, f"It sent an error with status {status}.{trouble}", _seconds(retry_after), said=said
    )


def unusable(reason: str) -> ProviderFault:
    return ProviderFault("provider_error", f"It sent {reason}.")


def _error_text(body: bytes) -> str:
    try:
        found = as_object(parse(body))
    except ValueError:
        return body[:2000].decode(errors="replace")
    said = found.get("message") or found.get("detail") or found.get("error") or ""
    return (said if isinstance(said, str) else dump(said))[:2000]


def _seconds(retry_after: str | None) -> float | None:
    if retry_after is None:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None

"""Sorts a provider's failures into codes, and into those worth another attempt."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ninefold.backoff import retry_after_seconds
from ninefold.domain.jsontext import Json, as_object, dump, parse

CODES = (
    "provider_auth",
    "provider_rejected",
    "provider_error",
    "provider_unavailable",
    "provider_rate_limited",
    "context_overflow",
    "filtered_reply",
)
KEY_CODES = ("provider_auth", "provider_rate_limited")  # They are about the key, and not the provider.
LONGEST_WAIT = 30.0

_OVERFLOW = re.compile(
    r"maximum context length|context_length_exceeded|exceeds? the (available )?context (size|length)"
    r"|longer than the (model's )?context|context length is only"
    r"|(prompt|input) is too long|request too large",
    re.I,
)
# Looser wordings, which are trusted only in a refusal: a server in trouble uses the same words.
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|max_model_len|too many (input |prompt )?tokens"
    r"|\b(prompt|input|request|conversation)\b[\w ()]{0,40}(too (long|large|big)|longer than|exceeds?\b)",
    re.I,
)
_NO_SUCH_MODEL = re.compile(
    r"(invalid|unknown|unsupported|unavailable|no such)[ _]model|not a valid model"
    r"|model(_|(\S*+\s++){1,4})(not[ _]found|does not exist|decommissioned|deprecated|retired|no longer)",
    re.I,
)
_NO_CREDIT = re.compile(r"credit balance|insufficient[ _](quota|credits?|balance|funds)", re.I)
# What is left of a limit by the minute. OpenAI's headers name no period, and mean that one.
_REMAINING = re.compile(r"x-ratelimit-remaining-(tokens|req|requests)(-minute)?")
_REPLY_LIMIT = re.compile(r"max_(completion_|new_)?tokens")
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
        self.is_about_the_model = False  # it is gone or not paid for, whatever the request
        self.is_shared_limit = False  # a 429 that any request under this key would get
        self.is_by_the_minute = False
        self.was_not_waited_for = False  # a rate limit, when the caller has another model to ask
        self.may_be_about_address = False
        # A request with fewer of them might be taken.
        self.may_be_about_messages = code in ("context_overflow", "filtered_reply")
        self.may_be_about_settings = False  # so that no message is blamed before that has been tried

    @property
    def explanation(self) -> str:
        return f"{self.detail} {self.said}".strip()

    @property
    def is_retryable(self) -> bool:
        passing = self.code in ("provider_error", "provider_unavailable", "provider_rate_limited")
        return passing and (self.is_by_the_minute or (self.retry_after or 0) <= LONGEST_WAIT)

    @property
    def may_be_about_schema(self) -> bool:
        """Local servers answer 500 if they cannot make a grammar from it."""
        is_named = bool(re.search("schema|grammar|response_format", self.said, re.I))
        return self.may_be_about_messages and (self.code == "provider_rejected" or is_named)

    @property
    def is_rejection(self) -> bool:
        """The fault is in the request, so another model is no cure."""
        rejections = ("provider_rejected", "context_overflow", "filtered_reply")
        return self.code in rejections and not self.is_about_the_model


def from_status(
    status: int, body: bytes, request: bytes | bytearray = b"", headers: Mapping[str, str] = {}
) -> ProviderFault:
    found, said = _read_error(body)

    def says(signs: re.Pattern[str]) -> bool:
        """An error may quote the request, and a customer's words are not the provider's."""
        return any(dump(each[0])[1:-1].encode() not in request for each in signs.finditer(said))

    is_refusal, allowance = status in (400, 422), _Allowance.read(headers if status == 429 else {})
    seems_too_long = str(found.get("code")) in ("3059", "context_length_exceeded") or says(_TOO_LONG)
    if status == 403 and "guardrails" in found:
        code = "filtered_reply"
    elif status in (401, 403):
        code = "provider_auth"
    elif status == 413 or allowance.is_too_small or says(_OVERFLOW) or (is_refusal and seems_too_long):
        code = "context_overflow"  # also for a 429 that says that this request alone is over the limit
    elif status == 429:
        code = "provider_rate_limited"
    elif status >= 500 or status == 408:
        code = "provider_unavailable"
    else:
        code = "provider_error" if status == 200 else "provider_rejected"
    trouble = next((f" {text}" for text, signs in _LOCAL_TROUBLE.items() if signs.search(said)), "")
    wait = retry_after_seconds(headers.get("retry-after"))
    fault = ProviderFault(code, f"It sent an error with status {status}.{trouble}", wait, said=said)
    fault.may_be_about_address = status in (404, 405) or 300 <= status < 400
    fault.is_about_the_model = code == "provider_rejected" and (
        not is_refusal
        or says(_NO_SUCH_MODEL)
        or says(_NO_CREDIT)
        or bool(_NO_SUCH_MODEL.search(f"{found.get('type')}, {found.get('code')}"))
    )
    if code == "provider_rate_limited" and str(found.get("code")) != "3505":
        fault.is_shared_limit = allowance.is_spent or not allowance.is_short
        if wait is None and (allowance.is_spent or allowance.is_short):
            fault.is_by_the_minute, fault.retry_after = True, 60
    fault.may_be_about_messages |= (
        (is_refusal and not fault.is_about_the_model)
        or status in (200, 500)  # a tokenizer may have crashed on one of them
        or (status == 403 and not found)  # a firewall's page, which some texts set off
    )
    fault.may_be_about_settings = code == "provider_rejected" or bool(_REPLY_LIMIT.search(said))
    return fault


class _Allowance(NamedTuple):
    """What the headers of a 429 say of the limits by the minute."""

    is_spent: bool  # Nothing is left, for any request.
    is_short: bool  # Too little is left for this one.
    is_too_small: bool  # This one is over the whole limit.

    @classmethod
    def read(cls, headers: Mapping[str, str]) -> "_Allowance":
        counts = {
            name.lower(): int(value) for name, value in headers.items() if re.fullmatch(r"\d{1,18}", value)
        }
        cost = counts.get("x-ratelimit-tokens-query-cost", 0)
        return cls(
            any(left == 0 and _REMAINING.fullmatch(name) for name, left in counts.items()),
            cost > counts.get("x-ratelimit-remaining-tokens-minute", cost),
            cost > (counts.get("x-ratelimit-limit-tokens-minute") or cost),
        )


def blocked(detail: str) -> ProviderFault:
    return ProviderFault("filtered_reply", detail)


def cut_in_silence(tokens: int) -> ProviderFault:
    detail = (
        f"It counted only {tokens:,} prompt tokens, so it cut the request, and its reply was not used. "
        "Give the model a larger context, such as with Ollama's num_ctx."
    )
    return ProviderFault("context_overflow", detail)


def unusable(reason: str) -> ProviderFault:
    return ProviderFault("provider_error", f"It sent {reason}.")


def no_reply(reason: str, body: bytes) -> ProviderFault:
    """A 200 that is something else altogether, such as a gateway's page for signing in."""
    fault = unusable(reason)
    fault.said, fault.may_be_about_address = _read_error(body)[1], True
    return fault


def unwrapped(body: object) -> object:
    """Google's servers put an error in a list of one."""
    return body[0] if isinstance(body, list) and len(body) == 1 else body


def _read_error(body: bytes) -> tuple[Json, str]:
    """The body as an object, and its words."""
    try:
        found = as_object(unwrapped(parse(body)))
    except ValueError:
        found = {}
    said = found.get("message") or found.get("detail") or found.get("error")
    said = said or body[:2000].decode(errors="replace")
    return found, (said if isinstance(said, str) else dump(said))[:2000]

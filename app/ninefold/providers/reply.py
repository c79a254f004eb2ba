"""A provider's reply: the message exactly as it came, and the little that is read from around it."""

from dataclasses import dataclass

from ninefold.domain.entries import Tokens
from ninefold.domain.history import MAX_CALLS_IN_A_MESSAGE
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.providers.faults import from_status, no_reply, unusable, unwrapped


@dataclass(frozen=True)
class Reply:
    message: Json
    finish: str | None
    usage: Tokens
    request_id: str | None = None


def read_object(text: bytes) -> Json:
    try:
        body = as_object(unwrapped(parse(text)))
    except ValueError:
        raise no_reply("a body that is not readable JSON", text) from None
    if body.get("error") or body.get("object") == "error":
        raise from_status(200, text)
    return body


def first_choice(body: Json) -> Json:
    choices = body.get("choices")
    return as_object(choices[0]) if isinstance(choices, list) and choices else {}


def read_reply(message: object, finish: object, usage: object) -> Reply:
    if finish in ("error", "abort"):
        raise unusable(f'a reply that ended with finish_reason "{finish}"')
    if not isinstance(message, dict):
        raise unusable("no message")
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list) or not isinstance(message.get("content"), str | list | None):
        raise unusable("a message whose content or tool_calls has the wrong type")
    if len(calls) > MAX_CALLS_IN_A_MESSAGE:
        raise unusable(f"more than the limit of {MAX_CALLS_IN_A_MESSAGE} calls in one message")
    counts = as_object(usage)
    cached = as_object(counts.get("prompt_tokens_details")).get("cached_tokens")
    return Reply(
        message,
        finish if isinstance(finish, str) else None,
        Tokens(_count(counts.get("prompt_tokens")), _count(counts.get("completion_tokens")), _count(cached)),
    )


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0

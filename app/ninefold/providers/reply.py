"""A provider's reply: the message exactly as it came, and the little that is read from around it."""

from collections import defaultdict
from dataclasses import dataclass

from ninefold.domain.entries import Tokens
from ninefold.domain.history import MAX_CALLS_IN_A_MESSAGE
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.providers.faults import from_status, no_reply, unusable, unwrapped

_DETAILS = ("prompt_tokens_details", "prompt_token_details", "completion_tokens_details")
_CACHED = ("cached_tokens", "num_cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")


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
    return Reply(message, finish if isinstance(finish, str) else None, _read_usage(as_object(usage)))


def _read_usage(usage: Json) -> Tokens:
    """Cached tokens become a part of the prompt's, and reasoning tokens a part of the completion's."""
    counts = defaultdict[str, int](int)
    for place in (usage, *map(as_object, map(usage.get, _DETAILS))):
        for name, count in place.items():
            if isinstance(count, int) and counts[name] < count < 2**31:
                counts[name] = count
    prompt, completion, total = counts["prompt_tokens"], counts["completion_tokens"], counts["total_tokens"]
    cached, reasoning = max(counts[name] for name in _CACHED), counts["reasoning_tokens"]
    # Some servers count a kind of token beside those two, and not within them. Then the total is larger.
    beside = max(total - prompt - completion, 0) if prompt else 0
    if not beside and reasoning > completion:
        beside = reasoning
    if beside != reasoning and beside in (cached, counts["audio_tokens"]):
        return Tokens(prompt + beside, completion, cached)
    return Tokens(prompt, completion + beside, cached)

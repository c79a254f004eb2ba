"""Checks the messages that a client posts, which may be a whole history from another provider."""

from ninefold.domain.attachments import kind_of
from ninefold.domain.jsontext import Json, as_object
from ninefold.domain.messages import Call, calls_of, is_text_chunk, is_usable_id, plain_text
from ninefold.errors import RequestError

MAX_MESSAGES = 2000
MAX_CALLS_IN_A_MESSAGE = 128  # Pairing is quadratic, and no provider sends more.
SYSTEM_ROLES = ("system", "developer")  # The second is OpenAI's newer name for the first.


def pair_results(messages: list[Json]) -> dict[int, Call]:
    """The call that each tool message answers, by the message's index. Refuses an ill-formed history."""
    pairs: dict[int, Call] = {}
    waiting: list[Call] = []
    asked_at = 0
    for index, message in enumerate(messages):
        role = message.get("role")
        may_be_system = not index or messages[index - 1]["role"] in SYSTEM_ROLES
        if fault := _shape_fault(message, may_be_system=may_be_system):
            raise _invalid(index, fault)
        if role == "tool":
            call = _answered(waiting, message.get("tool_call_id"))
            if call is None:
                raise _invalid(index, "answers no open call of the assistant message before it")
            waiting.remove(call)
            pairs[index] = call
        elif waiting:
            break
        elif role == "assistant":
            waiting, asked_at = calls_of(message), index
    if waiting:
        raise _invalid(asked_at, f"has no result for its call at position {waiting[0].position}")
    if messages[-1]["role"] not in ("user", "tool"):
        raise _invalid(len(messages) - 1, "is the last, so it must be a user or tool message")
    if not any(message["role"] == "user" for message in messages):
        raise _invalid(0, "starts a history that has no user message")
    return pairs


def _answered(waiting: list[Call], call_id: object) -> Call | None:
    if is_usable_id(call_id):
        return next((call for call in waiting if call.id == call_id), None)
    return next((call for call in waiting if not is_usable_id(call.id)), None)


def _shape_fault(message: Json, *, may_be_system: bool) -> str | None:
    role, content = message.get("role"), message.get("content")
    if role not in (*SYSTEM_ROLES, "user", "assistant", "tool"):
        return "needs a role of system, developer, user, assistant or tool"
    if role in SYSTEM_ROLES and not may_be_system:
        return f"is a {role} message, which must come before all others"
    if role == "assistant":
        return _assistant_fault(message)
    if role == "tool" and content is None:
        return None
    # Only known parts: one that the provider refuses would be sent again with every later turn.
    chunks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    texts = [chunk for chunk in chunks if role != "user" or not kind_of(chunk)]
    if not all(map(is_text_chunk, texts)):
        return 'needs text as its content: a string, or a list of {"type": "text", "text": ...}'
    if role != "tool" and len(texts) == len(chunks) and not plain_text(content).strip():
        return "is empty"
    return None


def _assistant_fault(message: Json) -> str | None:
    calls = message.get("tool_calls") or []
    if not isinstance(message.get("content"), str | list | None):
        return "needs a string, a list or null as its content"
    if not isinstance(calls, list) or not all(as_object(as_object(call).get("function")) for call in calls):
        return "needs tool_calls to be a list of objects, each with a function"
    if len(calls) > MAX_CALLS_IN_A_MESSAGE:
        return f"has more than the limit of {MAX_CALLS_IN_A_MESSAGE} calls"
    return None


def _invalid(index: int, fault: str) -> RequestError:
    return RequestError("invalid_history", f"messages[{index}] {fault}.", index=index)

"""Adds up a streamed reply into the message that an unstreamed one would have held."""

import re
from collections.abc import AsyncIterator, Callable
from typing import Any

from ninefold.domain.history import MAX_CALLS_IN_A_MESSAGE
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.domain.messages import is_usable_id, plain_text
from ninefold.providers.faults import unusable
from ninefold.providers.reply import Reply, first_choice, read_object, read_reply

_NO_ARGUMENTS = re.compile(r"\s*+(\{\s*+\}|null)?\s*+")


async def read_stream(chunks: AsyncIterator[bytes], on_text: Callable[[str], None]) -> Reply:
    message: Json = {}
    finish = usage = None
    async for data in _events(chunks):
        if data.strip() == b"[DONE]":
            continue  # reading on to the end lets the connection be used again
        event = read_object(data)
        choice = first_choice(event)
        delta = as_object(choice.get("delta"))
        if text := plain_text(delta.get("content")):
            on_text(text)
        _add_delta(message, delta)
        finish = choice.get("finish_reason") or finish
        usage = event.get("usage") or usage
    if finish is None:
        raise unusable("a stream that stopped without a finish_reason")
    if isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = _without_echoes(calls)
    return read_reply(message if message.get("role") else message | {"role": "assistant"}, finish, usage)


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of each event. Lines are split as bytes: as text, U+2028 and U+0085 would end one too."""
    data: list[bytes] = []
    line = bytearray()
    after_return = False
    async for chunk in chunks:
        for piece in chunk.splitlines(keepends=True):
            if not (after_return and piece == b"\n"):  # the second half of a CRLF
                line += piece
            after_return = piece.endswith(b"\r")
            if not line.endswith((b"\n", b"\r")):
                continue
            if line.startswith(b"data:"):
                data.append(bytes(line[5:]))
            elif not line.strip() and data:
                if (event := b"".join(data)).strip():
                    yield event
                data.clear()
            line.clear()
    if line.startswith(b"data:"):
        data.append(bytes(line[5:]))
    if (event := b"".join(data)).strip():
        yield event


def _add_delta(message: Json, delta: Json) -> None:
    for name, part in delta.items():
        if name == "tool_calls" and isinstance(part, list) and part:
            if not isinstance(message.get(name), list):
                message[name] = []
            for fragment in part:
                _add_call(message[name], as_object(fragment))
        elif name == "content" and part and message.get(name):
            message[name] = _add_content(message[name], part)
        elif name == "role":
            message[name] = message.get(name) or part
        else:
            message[name] = _sum(message.get(name), part)


def _sum(held: Any, part: Any) -> Any:
    if isinstance(held, dict) and isinstance(part, dict):
        return held | {name: _sum(held.get(name), each) for name, each in part.items()}
    if type(held) is type(part) and type(held) in (str, list):
        return held + part
    return held if held is not None and part in (None, "", []) else part


def _add_content(held: Any, part: Any) -> Any:
    """Content may switch between a string and a list of chunks. Neighbours of one type are joined."""
    if isinstance(held, str) and isinstance(part, str):
        return held + part
    chunks = _as_chunks(held)
    for chunk in _as_chunks(part):
        last, kind = as_object(chunks[-1]) if chunks else {}, as_object(chunk).get("type")
        if kind in ("text", "thinking") and last.get("type") == kind:
            joined = _add_content(last.get(kind) or "", chunk.get(kind) or "")
            rest = {name: _sum(last.get(name), each) for name, each in chunk.items() if name != kind}
            chunks[-1] = last | rest | {"type": kind, kind: joined}
        else:
            chunks.append(chunk)
    return chunks


def _as_chunks(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _add_call(calls: list[Json], fragment: Json) -> None:
    call = _continued(calls, fragment)
    if call is None:
        if len(calls) == MAX_CALLS_IN_A_MESSAGE:
            raise unusable(f"more than the limit of {MAX_CALLS_IN_A_MESSAGE} calls in one message")
        calls.append(fragment)
        return
    for name, part in fragment.items():
        if name == "function":
            held, piece = as_object(call.get(name)), as_object(part)
            if _is_empty(held) and not _is_empty(piece) and _is_whole(held.get("arguments")):
                held = held | {"arguments": None}  # `{}` only held the place of the real arguments
            elif _is_empty(piece) and _is_whole(held.get("arguments")):
                piece = piece | {"arguments": None}
            repeated = {"name": held.get("name")} if piece.get("name") == held.get("name") else {}
            call[name] = _sum(held, piece) | repeated
        elif name not in ("id", "type", "index"):
            call[name] = _sum(call.get(name), part)
        elif call.get(name) is None:
            call[name] = part


def _continued(calls: list[Json], fragment: Json) -> Json | None:
    """The call that a fragment adds to, or None if it starts one."""
    index, call_id = fragment.get("index"), fragment.get("id")
    same = [call for call in calls if index is None or call.get("index") in (None, index)]
    if is_usable_id(call_id):
        same = [call for call in same if call.get("id") == call_id]
    if not same:
        return None
    # A second whole call may come with the first one's id and index, or with neither.
    held, piece = as_object(same[-1].get("function")), as_object(fragment.get("function"))
    return None if piece.get("name") and _is_whole(held.get("arguments")) else same[-1]


def _without_echoes(calls: list[Json]) -> list[Json]:
    """Some servers send a call's head again, with no arguments or with the same ones. That is still one call.

    Taken as a second call, a head without arguments would run the tool again on its defaults.
    """
    kept: list[Json] = []
    for call in calls:
        place = next((place for place, earlier in enumerate(kept) if _is_echo(call, earlier)), None)
        if place is None:
            kept.append(call)
        elif _is_empty(as_object(kept[place].get("function"))):
            kept[place] = kept[place] | {"function": call.get("function")}
    return kept


def _is_echo(call: Json, earlier: Json) -> bool:
    function, before = as_object(call.get("function")), as_object(earlier.get("function"))
    if function.get("name") != before.get("name"):
        return False
    is_one_empty, index = _is_empty(function) or _is_empty(before), call.get("index")
    has_id, had_id = is_usable_id(call.get("id")), is_usable_id(earlier.get("id"))
    if had_id and not has_id and _is_empty(function):
        return True
    if not (has_id and had_id):
        return is_one_empty and (index is None or earlier.get("index") in (None, index))
    if call["id"] == earlier["id"]:
        return is_one_empty or function.get("arguments") == before.get("arguments")
    # Under a new id, only a head that has the same index and never gets so much as `{}` is an echo.
    return index is not None and index == earlier.get("index") and function.get("arguments") in ("", None)


def _is_empty(function: Json) -> bool:
    arguments = function.get("arguments")
    return bool(_NO_ARGUMENTS.fullmatch(arguments)) if isinstance(arguments, str) else not arguments


def _is_whole(arguments: object) -> bool:
    if not isinstance(arguments, str):
        return arguments is not None
    try:
        return parse(arguments) is not None
    except ValueError:
        return False

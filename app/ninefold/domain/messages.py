"""Reading a provider's message without changing it. Any field may be missing or of the wrong type."""

import re
from dataclasses import dataclass
from typing import Any

from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.domain.thinking import (
    closes_unopened_thinking,
    has_closing_tag,
    without_tagged_blocks,
    without_thinking,
)

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
TRANSFER = "transfer_to_staff"  # The tool of an agent with `handoff = true`.
WITHDRAW = "withdraw_request"  # The tool of a run that begins while an approval is pending.
SEARCH = "search_articles"  # The tool of an agent with `knowledge = true`.


@dataclass(frozen=True)
class Call:
    position: int
    id: str | None
    name: str
    raw_arguments: Any

    @property
    def arguments(self) -> Json | None:
        """The arguments as an object, or None where they are not one. Blank and null count as `{}`."""
        value = self.raw_arguments
        if isinstance(value, str):
            try:
                value = parse(value) if value.strip() else None
            except ValueError:
                return None
        if value is None:
            return {}
        return value if isinstance(value, dict) else None


def calls_of(message: Json) -> list[Call]:
    listed = message.get("tool_calls")
    calls = []
    for position, call in enumerate(map(as_object, listed if isinstance(listed, list) else [])):
        function = as_object(call.get("function"))
        call_id, name = call.get("id"), function.get("name")
        calls.append(
            Call(
                position,
                call_id if isinstance(call_id, str) else None,
                name if isinstance(name, str) else "",
                function.get("arguments"),
            )
        )
    return calls


def is_usable_id(call_id: object) -> bool:
    return isinstance(call_id, str) and call_id not in ("", "null")


def is_text_chunk(chunk: object) -> bool:
    return isinstance(chunk, dict) and chunk.get("type") == "text" and isinstance(chunk.get("text"), str)


def plain_text(content: object) -> str:
    """A content string, or the text chunks of a content list joined."""
    if isinstance(content, list):
        return "".join(chunk["text"] for chunk in content if is_text_chunk(chunk))
    return content if isinstance(content, str) else ""


def spoken_text(message: Json, *, thinks_first: bool = False) -> str:
    """What an assistant message says to the user: its text without its thinking."""
    return without_thinking(plain_text(message.get("content")), thinks_first=thinks_first)


def outside_thinking_tags(message: Json) -> str:
    return without_tagged_blocks(plain_text(message.get("content")))


def began_by_thinking(message: Json) -> bool:
    return closes_unopened_thinking(plain_text(message.get("content")))


def has_ended_thinking(message: Json) -> bool:
    """It has a closing tag, or the server has taken the thinking out of the text."""
    content = message.get("content")
    chunks = content if isinstance(content, list) else []
    return bool(
        has_closing_tag(plain_text(content))
        or message.get("reasoning")
        or message.get("reasoning_content")
        or any(as_object(chunk).get("type") == "thinking" for chunk in chunks)
    )


def answer_as_json(text: str) -> Any:
    """Models often put JSON in a Markdown fence. Raises ValueError if the text holds anything else."""
    fenced = re.fullmatch(r"```(?:json)?(.*)```", text.strip(), re.DOTALL | re.IGNORECASE)
    return parse(fenced[1] if fenced else text)


def result_message(call: Call, content: str) -> Json:
    return {"role": "tool", "tool_call_id": call.id, "name": call.name, "content": content}

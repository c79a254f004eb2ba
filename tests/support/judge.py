"""Would a provider take this request? Mistral's own validator says, with the rules it lacks added."""

import copy
import functools
import json
import re

from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.protocol.instruct.validator import ValidationMode, get_validator
from mistral_common.tokens.tokenizers.base import TokenizerVersion

FIELDS = {
    "system": {"role", "content"},
    "user": {"role", "content"},
    "assistant": {"role", "content", "tool_calls", "prefix"},
    "tool": {"role", "content", "tool_call_id", "name"},
}
VALIDATOR = get_validator(TokenizerVersion.v11, ValidationMode.serving)


def judge_mistral(body):
    assert not ("response_format" in body and "tools" in body), "response_format beside tools"
    _judge_order(body["messages"])
    assert "stream_options" not in body, "Mistral has no stream_options"
    flat = copy.deepcopy({name: value for name, value in body.items() if name != "tools"})
    for message in flat["messages"]:
        assert set(message) <= FIELDS[message["role"]], f"unknown field in {message}"
        for call in message.get("tool_calls") or []:
            assert set(call) <= {"id", "type", "function", "index"}, f"unknown field in {call}"
            assert set(call["function"]) == {"name", "arguments"}, f"wrong fields in {call}"
        if message["role"] == "user" and isinstance(message["content"], list):
            message["content"] = [part for part in message["content"] if _is_for_the_validator(part)] or "."
        elif isinstance(message.get("content"), list):
            # The validator wrongly refuses the thinking and reference chunks that the API itself sends.
            assert {chunk["type"] for chunk in message["content"]} <= {"text", "thinking", "reference"}
            assert all(len(chunk) == 2 for chunk in message["content"] if chunk["type"] == "text")
            message["content"] = _text(message)
    assert len(attachments_in(body)) <= 8, "too many images"
    VALIDATOR.validate_request(ChatCompletionRequest.from_openai(**flat))
    _judge_tools(json.dumps(body.get("tools", [])))


@functools.lru_cache
def _judge_tools(text):
    """The validator judges tools apart from the messages, and slowly, so each list is judged once."""
    tools = json.loads(text)
    assert len(tools) <= 128
    messages = [{"role": "user", "content": "."}]
    VALIDATOR.validate_request(ChatCompletionRequest.from_openai(model="any", messages=messages, tools=tools))


def judge_local(body):
    """The strictest of Ollama, vLLM and llama.cpp on each point."""
    _judge_order(body["messages"])
    assert body.get("tool_choice") != "any"
    for message in body["messages"]:
        if isinstance(message.get("content"), list):
            for part in message["content"]:
                is_image = message["role"] == "user" and isinstance(part.get("image_url"), dict)
                assert part["type"] == "text" or is_image, "only text, and images whose URL is in an object"
        for call in message.get("tool_calls") or []:
            assert call["type"] == "function"
            assert isinstance(call["function"]["arguments"], str)


def attachments_in(body):
    lists = [each["content"] for each in body["messages"] if isinstance(each.get("content"), list)]
    return [part for parts in lists for part in parts if part["type"].endswith("_url")]


def _is_for_the_validator(part):
    """It knows no documents. `tests/api/test_attachments.py` holds those to Mistral's API description."""
    assert part.keys() <= {"type", part["type"], *["document_name"] * (part["type"] == "document_url")}
    return part["type"] != "document_url"


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(c["text"] for c in content if c["type"] == "text")


def _judge_alternation(messages):
    """Ministral's chat template: one system message, then user and assistant in turn, but for calls."""
    roles = [each["role"] for each in messages if each["role"] != "tool" and not each.get("tool_calls")]
    roles = roles[1:] if roles[0] == "system" else roles
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles must alternate: {roles}"
    assert "user" in [each["role"] for each in messages[:2]], "the user must speak first"


def _judge_order(messages):
    _judge_alternation(messages)
    waiting, previous = [], "system"
    for message in messages:
        role = message["role"]
        if role == "tool":
            assert waiting, "a result without a call"
            waiting.remove(message["tool_call_id"])
            assert re.fullmatch(r"[\w-]{1,64}", message.get("name", "x"), re.ASCII)
        else:
            assert not waiting, f"calls {waiting} have no result"
            assert role != "user" or previous not in ("tool", "user"), (
                f"a user message after a {previous} one"
            )
            assert role != "system" or previous == "system", "a late system message"
        if role == "assistant":
            calls = message.get("tool_calls") or []
            assert calls or _text(message).strip(), "an empty assistant message"
            waiting = [call["id"] for call in calls]
            assert len(set(waiting)) == len(waiting) and not {"", "null", None} & set(waiting), "bad ids"
            for function in (call["function"] for call in calls):
                assert re.fullmatch(r"[\w-]{1,64}", function["name"], re.ASCII)
                arguments = function["arguments"]
                assert isinstance(json.loads(arguments) if isinstance(arguments, str) else arguments, dict)
        previous = role
    assert not waiting and previous in ("user", "tool"), "the request must end on a user message or a result"

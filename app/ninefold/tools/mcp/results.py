"""What the model is told of an MCP result, for each kind of content."""

import base64
import json
from contextlib import suppress
from typing import Any

from mcp import types

from ninefold.domain.jsontext import as_object, dump, parse
from ninefold.tools.encoding import as_text, encode
from ninefold.tools.executor import RemoteError
from ninefold.tools.remote.media import text_or_note
from ninefold.tools.remote.statuses import redacted_start
from ninefold.tools.results import InParts, error_code, fits


def read_result(result: types.CallToolResult) -> InParts:
    blocks = [(_heading(each), _text(each)) for each in result.content]
    parts = [as_text(result.structured_content), *(text for _, text in blocks)]
    return InParts(_whole_text(result, blocks), parts)


def _whole_text(result: types.CallToolResult, blocks: list[tuple[str, str]]) -> str:
    texts, data = [text for _, text in blocks if text], result.structured_content
    # The protocol asks a server to repeat its data as text, but many give only a summary there.
    has_more = data is not None and not (texts and _is_repeated(data, texts))
    extra = [as_text(data)] if has_more else []
    whole = "\n".join([*(part for block in blocks for part in block if part), *extra])
    if result.is_error:
        raise RemoteError(redacted_start(whole, 2000) or "The tool gave no reason.")
    # An object with an `error` must stay one object, or the call would pass for a success.
    for own, rest in [(as_text(data), texts if has_more else []), ("\n".join(texts), extra)]:
        if error_code(own):
            return dump(as_object(parse(own)) | {"also": "\n".join(rest)}, encode) if rest else own
    if extra and texts and not fits(whole):
        halves = [
            f"{whole.removesuffix(extra[0])}(Its structured data was too large to add.)",
            f"{extra[0]}\n(Its text was too large to add.)",
        ]
        return next(filter(fits, halves), whole)
    return whole


def _heading(block: types.ContentBlock) -> str:
    return f"Resource {_address(block.resource.uri)}:" if isinstance(block, types.EmbeddedResource) else ""


def _text(block: types.ContentBlock) -> str:
    part = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(part, types.TextContent | types.TextResourceContents):
        return part.text
    if isinstance(part, types.ResourceLink):
        link = part.model_dump(by_alias=True, exclude_none=True, exclude={"icons", "annotations", "meta"})
        return encode(link | {"uri": _address(part.uri)})
    try:
        data = base64.b64decode(part.blob if isinstance(part, types.BlobResourceContents) else part.data)
    except ValueError:
        return "(content that is not valid base64)"
    return text_or_note(data, part.mime_type)


def _address(uri: str) -> str:
    """A data URI holds the whole file."""
    return f"{uri[:100]}…" if uri.startswith("data:") and len(uri) > 100 else uri


def _is_repeated(data: Any, texts: list[str]) -> bool:
    """The SDKs put a value that is no object under `result`, and give a list's items a block each."""
    value = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    if data == {} or any(_says(text, data) or _says(text, value) for text in texts):
        return True
    return isinstance(value, list) and len(value) == len(texts) and all(map(_says, texts, value))


def _says(text: str, value: Any) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(text == value or json.loads(text) == value)
    return False

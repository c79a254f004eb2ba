"""A remote server's bytes as the model gets them: text is decoded, and binary content is only described."""

import codecs
import re
from email.message import Message

_BINARY = re.compile(r"(image|audio|video|font)/(?!.*xml).*|application/(pdf|.*zip|.*protobuf|x-tar)")


def media_type(content_type: str | None, data: bytes = b"") -> str:
    if data.startswith(b"%PDF-"):  # A small PDF may be all ASCII, and servers label files carelessly.
        return "application/pdf"
    found = re.match(r"\s*([\w.+-]{1,40}/[\w.+-]{1,100})", content_type or "", re.ASCII)
    return found[1].lower() if found else "application/octet-stream"


def is_json(kind: str) -> bool:
    return kind.endswith(("/json", "+json"))


def decoded(data: bytes, content_type: str | None) -> str | None:
    """None for binary content. A server may send its error as JSON under the type of the missing file."""
    if data and _BINARY.fullmatch(media_type(content_type, data)) and not data.startswith(b'{"'):
        return None
    header = Message()
    header["content-type"] = content_type or ""
    try:
        text = data.removeprefix(codecs.BOM_UTF8).decode(header.get_content_charset("utf-8"), "replace")
    except (LookupError, ValueError):  # The call has run, so a charset such as "utf8mb4" must not fail it.
        return decoded(data, media_type(content_type))
    return None if "\0" in text else text


def text_or_note(data: bytes, content_type: str | None, size: str | None = None) -> str:
    """`size` is that of the whole content, if `data` may be only its beginning."""
    if (text := decoded(data, content_type)) is not None:
        return text
    return f"({media_type(content_type, data)} of {size or len(data)} bytes, which cannot be shown as text)"

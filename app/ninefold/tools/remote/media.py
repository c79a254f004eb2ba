"""Reads bytes as text where they are text, whatever their label says. The rest is only described."""

import codecs
import json
import re
from contextlib import suppress
from email.message import Message

_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BINARY = re.compile(r"(image|audio|video|font)/(?!.*xml).*|application/(pdf|.*zip|.*protobuf|x-tar)")
# A declaration that can be read as ASCII is not in UTF-16, although .NET writes that it is.
_DECLARED = re.compile(
    rb"""<(?:\?xml[^>]*encoding|meta[^>]*charset)=["']?(?!utf-?(?:16|32))([\w-]+)""", re.IGNORECASE
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f\ufffd]")


def media_type(label: str | None, data: bytes = b"") -> str:
    if data.startswith(b"%PDF-"):  # A small PDF may be all ASCII, and servers label files carelessly.
        return "application/pdf"
    found = re.match(r"\s*([\w.+-]{1,40}/[\w.+-]{1,100})", label or "", re.ASCII)
    return found[1].lower() if found else "application/octet-stream"


def is_json(kind: str) -> bool:
    return kind.endswith(("/json", "+json"))


def readable(data: bytes, label: str | None) -> str | None:
    """`label` is a Content-Type. `data` may be only the beginning."""
    kind = media_type(label, data)
    if data and _BINARY.fullmatch(kind) and not data.startswith(b'{"'):
        return None
    text = _decode(data, label or "", kind)
    is_labelled_text = kind.startswith("text/") or is_json(kind) or kind.endswith("xml")
    # About one byte in twelve is a control character in data that is compressed.
    tolerated = max(len(text) // 50, 1) if is_labelled_text else 0
    if len(_CONTROLS.findall(text)) > tolerated:
        return None
    is_mostly_ascii = len(text.encode("ascii", "ignore")) * 2 >= len(text)
    return text if is_labelled_text or is_mostly_ascii or _is_declared_or_utf8(data, label) else None


def described(data: bytes, label: str | None, size: object = None) -> str:
    return f"({media_type(label, data)} of {size or len(data)} bytes, which cannot be shown as text)"


def _decode(data: bytes, label: str, kind: str) -> str:
    declared = _DECLARED.search(data[:1024]) if kind.endswith(("xml", "html")) else None
    for charset in (
        *(charset for mark, charset in _MARKS.items() if data.startswith(mark)),
        _charset(label),
        declared and declared[1].decode(),
        is_json(kind) and b"\0" in data[:4] and json.detect_encoding(data),
    ):
        with suppress(LookupError, ValueError):
            if charset and (name := codecs.lookup(charset).name) != "ascii":
                return data.decode("cp1252" if name == "iso8859-1" else name, "replace")  # as browsers do
    with suppress(ValueError):
        return data.decode()
    text = data.decode(errors="replace")
    # With no sign of UTF-8 beside its faults, it is most likely from Windows.
    return text if _NOT_ASCII.search(text) else data.decode("cp1252", "replace")


def _charset(label: str | None) -> str | None:
    header = Message()
    header["content-type"] = label or ""
    return header.get_content_charset()


def _is_declared_or_utf8(data: bytes, label: str | None) -> bool:
    faults = data.decode(errors="replace").removesuffix("\ufffd").count("\ufffd")
    return not faults or bool(_charset(label)) or data.startswith(tuple(_MARKS))

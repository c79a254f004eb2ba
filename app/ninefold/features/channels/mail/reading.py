"""Reads a raw e-mail. It takes a while for a large one, so it runs in a thread."""

import codecs
import re
from contextlib import suppress
from email import policy
from email.message import EmailMessage
from email.parser import BytesParser
from email.utils import getaddresses
from typing import Any, cast

from ninefold.domain.jsontext import digest, without_half_characters
from ninefold.domain.masking import CardMask
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import Attached, Ignored, Incoming, Report
from ninefold.features.channels.mail.addresses import MESSAGE_ID, OWN_MESSAGE_ID, plain_address
from ninefold.features.channels.mail.automatic import bounce_in, sign_of_a_machine
from ninefold.features.channels.mail.quotes import Quotes

_LONGEST_HEADER = 10_000
_MOST_PARTS, _MOST_LINES = 1000, 600_000  # These bound the time that any mail can take.
_NO_CHARSETS = ("ascii", "idna", "punycode")  # The last two would take minutes for a long text.
_FORWARDED = re.compile(r"(fwd?|wg|tr|rv) ?:", re.IGNORECASE)
_SIGNATURE_FILE = re.compile(r"application/[\w-]+-signature|text/(x-)?vcard")
_LARGEST_LOGO = 30_000


class _ShortHeaders(policy.EmailPolicy):
    """The time that parsing a header takes grows with the square of its length."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        return super().header_fetch_parse(name, value[:1000])


def read_mail(raw: bytes, own_address: str) -> Incoming | Report | Ignored:
    raw = raw.removeprefix(b"\xef\xbb\xbf").lstrip()
    if len(re.findall(rb"(?m)^--\S", raw)) > _MOST_PARTS or max(map(raw.count, b"\r\n")) > _MOST_LINES:
        raise RequestError(
            "body_too_large", f"The mail has over {_MOST_PARTS:,} parts or {_MOST_LINES:,} lines."
        )
    try:
        mail = cast("EmailMessage", BytesParser(policy=_ShortHeaders()).parsebytes(raw))
        headers = _headers(mail)
        if sign := sign_of_a_machine(headers):
            return bounce_in(mail, headers, raw) or Ignored(sign)
        name, address = _sender(headers)
        if address == own_address:
            return Ignored("from")
        return _incoming(mail, headers, address, Quotes(own_address, name))
    except RequestError:
        raise
    except Exception:  # The library raises all kinds of errors at damaged headers.
        raise RequestError("invalid_request", "The body is not an e-mail that can be read.") from None


def _headers(mail: EmailMessage) -> dict[str, str]:
    """As they were written, by their names in lower case. Only the subject is decoded."""
    found: dict[str, str] = {}
    for name, value in mail.raw_items():
        text = " ".join(
            value[:_LONGEST_HEADER].encode(errors="surrogateescape").decode(errors="replace").split()
        )
        name = name.lower()
        found[name] = "" if name == "from" and name in found else found.get(name, text)  # Two name nobody.
    return found | {"subject": _decoded(found.get("subject", ""))}


def _decoded(header: str) -> str:
    text = str(policy.default.header_factory("subject", header[:1000]))
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", without_half_characters(text)).split())


def _sender(headers: dict[str, str]) -> tuple[str, str]:
    """`Reply-To` and `Sender` do not count: with them, a forger would be sent the answers."""
    named = [each for each in getaddresses([headers.get("from", "")]) if "@" in each[1]]
    if len(named) != 1 or not (address := plain_address(named[0][1])):
        detail = "The body must be a raw e-mail whose From has one address, with only ASCII before its @."
        raise RequestError("invalid_request", detail)
    return _decoded(named[0][0]), address


def _incoming(mail: EmailMessage, headers: dict[str, str], address: str, quotes: Quotes) -> Incoming:
    texts, files = _parts(mail)
    subject, whole = headers["subject"], "\n\n".join(texts)
    text = whole.strip() if _FORWARDED.match(subject) else quotes.new_text(whole)
    own = MESSAGE_ID.findall(headers.get("message-id", "")) or [headers.get("message-id", "")[:250]]
    earlier = [
        each
        for header in ("references", "in-reply-to")
        for each in MESSAGE_ID.findall(headers.get(header, ""))
    ]
    return Incoming(
        f"email:{address}",
        own[0] or digest(headers.get("date"), CardMask().text(f"{subject} {text[:10_000]}"), len(files)),
        text,
        files,
        quotes.sender_name,
        subject[:200],
        whole,
        earlier,
        OWN_MESSAGE_ID.findall(" ".join(earlier)),
    )


def _parts(part: EmailMessage) -> tuple[list[str], list[Attached]]:
    """Apple's clients put photos between several parts of text."""
    kind, name = part.get_content_type(), part.get_filename()
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        found = [_parts(each) for each in part.iter_parts() if isinstance(each, EmailMessage)]
        texts = [each for each, _ in found if "".join(each).strip()]
        chosen = texts[:1] if kind == "multipart/alternative" else texts
        return [text for each in chosen for text in each], [file for _, each in found for file in each]
    payload = part.get_payload(decode=True)
    content = payload if isinstance(payload, bytes) else b""
    if kind in ("text/plain", "text/html") and not (name or part.is_attachment()):
        return [_text(part, content)], []

    async def read() -> bytes:
        return content

    is_inline = "content-id" in part and not part.is_attachment()
    file = Attached(_decoded(name or kind), read, is_inline, is_inline and len(content) < _LARGEST_LOGO)
    return [], [] if _SIGNATURE_FILE.fullmatch(kind) else [file]


def _text(part: EmailMessage, content: bytes) -> str:
    """UTF-8 stands in for a charset that is missing or unknown, and for ASCII, which it includes."""
    text, charset = content.decode(errors="replace"), part.get_content_charset("us-ascii")
    with suppress(LookupError, ValueError):
        if (name := codecs.lookup(charset).name) not in _NO_CHARSETS:
            text = content.decode("cp1252" if name == "iso8859-1" else name, "replace")
    if part.get_content_subtype() == "plain":
        return _unwrapped(text, part) if str(part.get_param("format")).lower() == "flowed" else text
    from ninefold.web_pages import as_markdown  # Most replicas never need its libraries.

    try:
        return as_markdown(text)
    except ValueError as error:
        raise RequestError("invalid_request", f"The mail's HTML cannot be read: {error}.") from None


def _unwrapped(flowed: str, part: EmailMessage) -> str:
    """By RFC 3676, a line that ends in a space goes on, and a space at its start protects a `>`."""
    gap = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    return re.sub(r"(?m)^(?!>|-- \r?$)(.*) \r?\n(?!>|-- \r?$|\r?$) ?", rf"\1{gap}", flowed)

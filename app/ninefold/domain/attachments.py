"""Photos and documents in users' messages.

They arrive as `data:` URLs in Mistral's `image_url` and `document_url` parts. Before anything else reads a
message, each URL is taken out and a short reference takes its place, so that the log stays small. The URL is
stored once, beside the log. It is put back only in the transcript and in a request that shows it to a model.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ninefold.domain.jsontext import Json, as_object, digest, dump, load
from ninefold.errors import ErrorCode, RequestError

Kind = Literal["image", "document"]

MOST_IN_A_MESSAGE = 4
MOST_BYTES = 10_000_000  # Of all the files in one message, decoded.

# Each accepted media type, and how its files begin. Only a file's bytes decide: its label is often wrong.
MEDIA_TYPES: dict[Kind, dict[str, bytes]] = {
    "image": {
        "image/png": rb"\x89PNG\r\n\x1a\n",
        "image/jpeg": rb"\xff\xd8\xff",
        "image/webp": rb"RIFF....WEBP",
        "image/gif": rb"GIF8[79]a",
    },
    "document": {"application/pdf": rb".{0,1024}?%PDF-"},
}
SLOT = "\0"  # An attachment's id stands between two of these. No JSON text can hold one.

_KINDS: dict[str, Kind] = {"image_url": "image", "document_url": "document"}
_HEAD = re.compile(rb"data:[^,]{0,600};base64,", re.IGNORECASE)
_REFERENCE = re.compile(r"attachment:([\w/]+);(\d+);(\w+)")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Attachment(NamedTuple):
    id: str  # A hash of its URL.
    media_type: str
    size: int
    kind: Kind
    name: str | None
    part: int  # Its index in the message's content.


class File(NamedTuple):
    media_type: str
    size: int
    url: bytes  # As it was posted.

    @property
    def id(self) -> str:
        return base64.b32encode(hashlib.sha256(self.url).digest()[:15]).decode().lower()

    @property
    def content(self) -> bytes:
        return base64.b64decode(_payload(self.url))

    @property
    def clean_url(self) -> bytes:
        """As any provider takes it: with the true media type, and without line breaks."""
        return b"data:%b;base64,%b" % (self.media_type.encode(), _payload(self.url))


def data_url(media_type: str, content: bytes) -> bytes:
    return b"data:%b;base64,%b" % (media_type.encode(), base64.b64encode(content))


def _payload(url: bytes) -> bytes:
    payload = url[url.index(b",") + 1 :].translate(_FROM_URL_SAFE, b" \t\r\n")
    return payload + b"=" * (-len(payload) % 4)


def kind_of(part: object) -> Kind | None:
    name = as_object(part).get("type")
    return _KINDS.get(name) if isinstance(name, str) else None


def attachment_part(url: str, *, is_image: bool, name: object = None) -> Json:
    if is_image:
        return {"type": "image_url", "image_url": url}
    return {"type": "document_url", "document_url": url} | ({"document_name": name} if name else {})


def _url_places(message: Json) -> Iterator[tuple[int, Kind, Json, str]]:
    """For each attachment: its part's index, its kind, and the object and key that hold its URL."""
    content = message.get("content")
    for index, part in enumerate(content if isinstance(content, list) else ()):
        if kind := kind_of(part):
            inner = part.get(key := part["type"])
            yield (index, kind, inner, "url") if isinstance(inner, dict) else (index, kind, part, key)


def take_attachments(messages: list[Json]) -> dict[str, File]:
    """Gives the files by id. It changes the messages in place, so that no second copy of a file is left."""
    files = {}
    for index, message in enumerate(messages):
        places, total = list(_url_places(message)) if message.get("role") == "user" else [], 0
        if len(places) > MOST_IN_A_MESSAGE:
            raise _refusal(index, f"has more than the limit of {MOST_IN_A_MESSAGE} attachments")
        for position, kind, holder, key in places:
            try:
                true_kind, file = _read(holder.get(key))
            except ValueError as error:
                raise _refusal(index, f"has an attachment that {error}") from None
            if (total := total + file.size) > MOST_BYTES:
                raise _refusal(index, "has over the limit of 10 MB of attachments", "body_too_large")
            files[file_id := file.id] = file
            holder[key] = reference = f"attachment:{file.media_type};{file.size};{file_id}"
            if true_kind != kind:  # A client chooses the part by the label.
                message["content"][position] = attachment_part(reference, is_image=true_kind == "image")
    return files


def _read(given: object) -> tuple[Kind, File]:
    url = given.encode(errors="replace") if isinstance(given, str) else b""
    if not _HEAD.match(url):
        raise ValueError("is not a data: URL in base64. The service fetches nothing")
    try:
        content = base64.b64decode(_payload(url), validate=True)
    except ValueError:
        raise ValueError("is not valid base64") from None
    if len(url) > len(content) * 1.5 + 1000:  # Limits count a file's size, and so its URL must keep to that.
        raise ValueError("has more white space than base64 needs")
    for kind, accepted in MEDIA_TYPES.items():
        for media_type, beginning in accepted.items():
            if re.match(beginning, content, re.DOTALL):
                return kind, File(media_type, len(content), url)
    choices = ", ".join(each for accepted in MEDIA_TYPES.values() for each in accepted)
    raise ValueError(f"is, by its bytes, none of these: {choices}")


def _refusal(index: int, fault: str, code: ErrorCode = "invalid_history") -> RequestError:
    return RequestError(code, f"messages[{index}] {fault}.", index=index)


def attachments_of(message: Json) -> list[Attachment]:
    """Of a user message whose attachments have been taken out."""
    found = []
    for index, kind, holder, key in _url_places(message):
        if reference := _REFERENCE.fullmatch(str(holder.get(key))):
            media_type, size, file_id = reference.groups()
            name = message["content"][index].get("document_name")
            name = name if isinstance(name, str) else None
            found.append(Attachment(file_id, media_type, int(size), kind, name, index))
    return found


def with_slots(message: Json) -> str:
    """The message as JSON text, with a slot where each attachment's URL belongs, between its quotes."""
    text = dump(message)
    copy = load(text)
    mark = digest(text)  # A user's own text may look like a reference, but never holds this.
    for attachment, (_, _, holder, key) in zip(attachments_of(copy), _url_places(copy), strict=True):
        holder[key] = f"{mark}{attachment.id}{mark}"
    return dump(copy).replace(mark, SLOT)

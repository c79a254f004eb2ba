"""Which attachments a request shows to the model. A note stands in for each of the others."""

from ninefold.domain.attachments import MOST_BYTES, Attachment, Kind
from ninefold.domain.entries import Recipient
from ninefold.domain.jsontext import Json, as_object
from ninefold.domain.state import ConversationState

MOST_IN_A_REQUEST = 8  # Mistral's limit for images, which counts those of earlier turns too.

Shown = frozenset[tuple[int, int]]  # The seq of each one's message, and the index of its part.


def shown_attachments(
    state: ConversationState, recipient: Recipient, trim: int, refused: frozenset[int]
) -> Shown:
    """The newest, for as long as they fit. A turn of several messages may fill twice the usual room."""
    shown, size = set[tuple[int, int]](), 0
    for entry in reversed(state.attached):
        if entry.seq < trim or entry.seq in refused:
            continue
        room = MOST_BYTES * (2 if entry.seq >= state.turn_start else 1)
        for each in reversed([each for each in entry.attachments if can_be_shown(each.kind, recipient)]):
            if len(shown) == MOST_IN_A_REQUEST or (size := size + each.size) > room:
                return frozenset(shown)
            shown.add((entry.seq, each.part))
    return frozenset(shown)


def can_be_shown(kind: Kind, recipient: Recipient) -> bool:
    """Only Mistral has a part for documents."""
    return (kind == "image" or recipient.dialect == "mistral") and f"{kind}_url" not in recipient.omit


def note_for(attachment: Attachment) -> Json:
    return {"type": "text", "text": f"(The user's {attachment.kind} is not shown here. Staff can see it.)"}


def legal_part(part: Json, attachment: Attachment, recipient: Recipient, repair_version: int) -> Json:
    key = part["type"]
    given = as_object(part[key])
    url = given.get("url", part[key])
    if attachment.kind == "document":
        return {"type": key, key: url} | ({"document_name": attachment.name} if attachment.name else {})
    # Only Mistral's own API takes a bare URL. A host of its models that has no cache key, as Azure, does not.
    is_hosted_elsewhere = repair_version >= 4 and "prompt_cache_key" in recipient.omit
    if not given and recipient.dialect == "mistral" and not is_hosted_elsewhere:
        return {"type": key, key: url}
    detail = {"detail": given["detail"]} if given.get("detail") in ("low", "auto", "high") else {}
    return {"type": key, key: {"url": url} | detail}

"""How large a post, a conversation and its queue may grow."""

from collections.abc import Sequence

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, UserMessage
from ninefold.domain.state import ConversationState
from ninefold.errors import RequestError
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.user_bytes import text_size

_WITH_REFUSED_MESSAGES = 4


async def bytes_left(
    store: Conversations, conversation: Conversation, state: ConversationState, limit: int
) -> int:
    """Refused messages that no run loads do not count. With them, it may be a few times as large."""
    left = limit - conversation.loaded_bytes
    if any(seq < state.first or _is_unread(*state.between(seq, seq + 1)) for seq in state.refused):
        return min(left, limit * _WITH_REFUSED_MESSAGES - await store.stored_bytes(conversation.id))
    return left


def _is_unread(entry: Entry) -> bool:
    return isinstance(entry, UserMessage) and entry.is_unread


def require_bytes(added: Sequence[Entry], left: int, limit: int) -> None:
    if text_size(added) > left:
        detail = (
            f"With this message, the conversation would be over its limit of {limit:,} bytes. "
            "The message was not stored. Send less, or start a new conversation."
        )
        raise RequestError("conversation_too_large", detail)


def require_entries(count: int, limit: int) -> None:
    if count > limit:
        detail = (
            f"With this message, the conversation would be over its limit of {limit:,} entries. "
            "The message was not stored. Start a new conversation."
        )
        raise RequestError("conversation_too_large", detail)


def require_few_messages(count: int, limit: int) -> None:
    if count > limit:
        detail = f"messages: a user token can post at most {limit:,} at once. Nothing was stored."
        raise RequestError("invalid_request", detail)


def require_room_in_queue(conversation_id: str, length: int, limit: int) -> None:
    if length > limit:
        detail = (
            f"That would be over the limit of {limit} messages that wait at once. "
            "Nothing was stored. Send fewer, or send again when the run has ended."
        )
        raise RequestError("queue_full", detail, retry_after=5, conversation_id=conversation_id)

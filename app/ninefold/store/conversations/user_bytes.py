"""The limit on how many bytes one user has stored, in all of their conversations.

Each conversation's row counts its own bytes, in the statement that stores them. A user's total is the sum of
those rows, so erasure and retention give room back without knowing of this limit.

An ordinary turn does not add that sum up. A replica takes a thousandth of the limit from a user on credit,
and checks when that is spent or a file arrives. It never gives more credit than the room that it last saw.
"""

from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, Message, RunStarted, UserMessage
from ninefold.errors import RequestError
from ninefold.store.db.schema import conversations, escape_name
from ninefold.store.scope import Scope

# What each takes beside its text: its row and indexes, its idempotency record and its webhooks' events.
ENTRY_BYTES = 500
CONVERSATION_BYTES = 2000

_USER_LOCKS = 0x75736572  # Any number that all replicas agree on.
_MOST_REMEMBERED = 50_000


def text_size(added: Sequence[Entry]) -> int:
    """Only these parts can be large, so the entries need not be encoded to be counted."""
    bodies = [len(each.body) for each in added if isinstance(each, Message)]
    contexts = [len(str(each.context)) for each in added if isinstance(each, RunStarted | UserMessage)]
    ids = [len(each.client_id or "") for each in added if isinstance(each, UserMessage)]
    return sum(bodies + contexts + ids)


def stored_size(added: Sequence[Entry]) -> int:
    return text_size(added) + ENTRY_BYTES * len(added)


class UserBytes:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._most_credit = limit // 1000
        self._credit: dict[int, int] = {}  # By a hash of the tenant and the user. The newest comes last.

    def is_on_credit(self, conversation: Conversation, size: int) -> bool:
        """Takes that many bytes from the user's credit. If it says no, call `require_room`."""
        if conversation.user is None:
            return True
        left = self._credit.get(_whose(conversation), self._most_credit) - size
        self._remember(conversation, left)
        return left >= 0

    async def require_room(
        self, connection: AsyncConnection, conversation: Conversation, more: int = 0
    ) -> None:
        """Call it once the conversation's row is locked and has counted its entries. It counts `more` too."""
        if conversation.user is None:
            return
        theirs, count = (
            Scope(conversation.tenant, conversation.user).conversations,
            conversations.c.stored_bytes,
        )
        if more:
            growing = update(conversations).where(theirs, conversations.c.id == conversation.id)
            await connection.execute(growing.values(stored_bytes=count + more))
        if connection.dialect.name != "sqlite":  # There, writers take turns anyway.
            name = func.hashtext(escape_name(f"{conversation.tenant}/{conversation.user}"))
            await connection.execute(select(func.pg_advisory_xact_lock(_USER_LOCKS, name)))
        room = self._limit - int(await connection.scalar(select(func.sum(count)).where(theirs)) or 0)
        self._remember(conversation, min(room, self._most_credit))
        if room < 0:
            detail = (
                f"This user's conversations would be over their limit of {self._limit:,} bytes in all. "
                "Nothing was stored. Send less, or ask for earlier conversations to be erased."
            )
            raise RequestError("user_storage_full", detail)

    def _remember(self, conversation: Conversation, credit: int) -> None:
        self._credit.pop(whose := _whose(conversation), None)
        self._credit[whose] = credit
        if len(self._credit) > _MOST_REMEMBERED:
            self._credit = dict(list(self._credit.items())[_MOST_REMEMBERED // 2 :])


def _whose(conversation: Conversation) -> int:
    return hash((conversation.tenant, conversation.user))

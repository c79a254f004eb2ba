"""Who works on which conversation. Each change is decided under the lock on the conversation's row."""

import contextlib
from dataclasses import dataclass

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.errors import ErrorCode, RequestError
from ninefold.features.desk.answers import DeskItem, colleague, desk_item
from ninefold.features.desk.store import waiting
from ninefold.features.desk.store.assignments import Assignment, Assignments
from ninefold.service.log_writer import LogWriter
from ninefold.store.db.database import Transaction
from ninefold.store.outbox.events import Event
from ninefold.store.outbox.subscribers import Outbox


class _Gone(Exception):
    """The customer has been taken, answered or given back since the list was read."""


def refusal(
    code: ErrorCode, detail: str, conversation: Conversation, held: Assignment | None
) -> RequestError:
    assignee = colleague(held.holder) if held else None
    return RequestError(code, detail, conversation_id=conversation.id, assignee=assignee)


def assigned_to_other(conversation: Conversation, held: Assignment) -> RequestError:
    detail = f"This conversation is assigned to {held.holder.name or 'a colleague'}."
    return refusal("assigned_to_other", detail, conversation, held)


@dataclass
class Assigning:
    caller: Caller
    store: Assignments
    writer: LogWriter
    outbox: Outbox

    async def assign(self, conversation: Conversation, to: str | None) -> None:
        """Only "me" is refused if a colleague has it. Whoever names a holder means to move it."""
        me = self.caller.actor.id

        async def change(connection: Transaction) -> None:
            held = await self.store.of(connection, conversation)
            if to == "me" and held and held.holder.id != me:
                raise assigned_to_other(conversation, held)
            await self._give(connection, conversation, held, me if to == "me" else to)

        await self.writer.commit(conversation, change)

    async def take_next(self) -> DeskItem | None:
        database, scope = self.store.database, self.caller.scope
        while candidates := await waiting.longest_waits(database, scope):
            for conversation in candidates:
                with contextlib.suppress(_Gone):
                    await self._take(conversation)
                    for row in await waiting.details(database, scope, [conversation.id]):
                        return desk_item(row)
        return None

    async def _take(self, conversation: Conversation) -> None:
        async def change(connection: Transaction) -> None:
            if not await waiting.waits_for_anybody(connection, self.caller.scope, conversation.id):
                raise _Gone
            await self._give(connection, conversation, None, self.caller.actor.id)

        try:
            await self.writer.commit(conversation, change)
        except RequestError as error:
            if error.code == "not_found":
                raise _Gone from None
            raise

    async def after_writing(
        self, connection: Transaction, conversation: Conversation, held: Assignment | None
    ) -> None:
        """The sender has it from now on, so a colleague's answer of the same moment is refused."""
        me = self.caller.actor.id
        if await self.store.is_colleague(connection, me):
            await self.store.put(connection, conversation, me, is_taken=bool(held and held.is_taken))
            await self._tell(connection, conversation, held, me)

    async def keep(self, connection: Transaction, conversation: Conversation) -> None:
        """Renews the assignment if it is the caller's."""
        held = await self.store.of(connection, conversation)
        if held and held.holder.id == self.caller.actor.id:
            await self.store.put(connection, conversation, held.holder.id, is_taken=held.is_taken)

    async def _give(
        self, connection: Transaction, conversation: Conversation, held: Assignment | None, to: str | None
    ) -> None:
        if to is None:
            await self.store.end(connection, conversation)
        elif await self.store.is_colleague(connection, to):
            await self.store.put(connection, conversation, to, is_taken=True)
        else:
            raise RequestError("invalid_request", "to: is not one of those that GET /desk/colleagues lists.")
        await self._tell(connection, conversation, held, to)

    async def _tell(
        self, connection: Transaction, conversation: Conversation, held: Assignment | None, to: str | None
    ) -> None:
        if to != (held.holder.id if held else None):
            data = {"assignee_id": to, "key_id": self.caller.actor.id}
            await self.outbox.add(
                connection, [Event(conversation, "conversation.assigned", clock.now(), data)]
            )

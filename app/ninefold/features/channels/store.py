"""The messages that came and went on channels."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, func, insert, select, update

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.features.channels.adapters import Incoming, Report
from ninefold.store.conversations.rows import CONVERSATION, read_conversation
from ninefold.store.db.database import AnyRow, Database, Transaction
from ninefold.store.db.schema import conversations, incoming_messages, outgoing_messages
from ninefold.store.paging import Page, Paging, newest_first
from ninefold.store.scope import Scope

State = Literal["waiting", "sending", "sent", "failed"]

_MOST_CODES = 50
_FIRST_NOTICE = 100_000  # A notice is one more part of the last message, with a number from here on.

_in, _out = incoming_messages.c, outgoing_messages.c
_IN_ORDER = _out.seq, _out.part
_IS_HELD = _out.error.startswith("window_closed", autoescape=True) & ~_out.asks_consent


class Message(NamedTuple):
    """A row of `outgoing_messages`."""

    conversation_id: str
    seq: int
    part: int
    id: str
    text: str
    asks_consent: bool
    state: State
    tries: int
    provider_id: str | None
    error: str | None
    created_at: float
    tried_at: float | None


class Thread(NamedTuple):
    """What an answer needs to know of the customer's messages."""

    subject: str | None
    ids: list[str]  # Of the first and the last.
    last_at: float


def _new(conversation_id: str, seq: int, part: int, text: str, asks_consent: bool = False) -> dict[str, Any]:
    its_id = secrets.token_hex(12)
    return Message(
        conversation_id, seq, part, its_id, text, asks_consent, "waiting", 0, None, None, clock.now(), None
    )._asdict()


def _on_channel(scope: Scope, channel: str) -> ColumnElement[bool]:
    return scope.conversations & (conversations.c.channel == channel)


async def reported_message(database: Database, tenant: str, channel: str, report: Report) -> Message | None:
    is_it = _out.id == report.own_id if report.own_id else _out.provider_id == report.provider_id
    query = select(outgoing_messages).join(conversations).where(_on_channel(Scope(tenant), channel), is_it)
    return next((Message(*row) for row in await database.read(query.limit(1))), None)


@dataclass(frozen=True)
class SenderHistory:
    """All of one sender's conversations on one channel."""

    database: Database
    scope: Scope
    channel: str

    @property
    def _theirs(self) -> ColumnElement[bool]:
        return _on_channel(self.scope, self.channel)

    async def latest(self, *conditions: ColumnElement[bool]) -> Conversation | None:
        query = (
            select(*CONVERSATION).where(self._theirs, *conditions).order_by(conversations.c.created_at.desc())
        )
        return next(map(read_conversation, await self.database.read(query.limit(1))), None)

    async def named(self, conversation_id: str) -> Conversation | None:
        return await self.latest(conversations.c.id == conversation_id)

    async def of_thread(self, mail: Incoming) -> Conversation | None:
        ours = select(_out.conversation_id).where(_out.id.in_(mail.own_ids))
        theirs = exists().where(
            _in.conversation_id == conversations.c.id, _in.provider_id.in_(mail.replies_to)
        )
        return await self.latest(conversations.c.id.in_(ours) | theirs) if mail.replies_to else None

    async def count_since(self, moment: float) -> int:
        query = select(func.count()).select_from(incoming_messages.join(conversations))
        return int((await self.database.read(query.where(self._theirs, _in.created_at > moment)))[0][0])

    async def requests_for_consent(self) -> list[Message]:
        """Newest first. Whoever has a number on WhatsApp has also been sent its SMS."""
        user = self.scope.user or ""
        is_theirs = conversations.c.user_id.in_([user, user.replace("whatsapp:", "sms:")])
        on_channel = _on_channel(Scope(self.scope.tenant), self.channel)
        query = select(outgoing_messages).join(conversations).where(on_channel, is_theirs, _out.asks_consent)
        rows = await self.database.read(query.order_by(_out.created_at.desc()).limit(_MOST_CODES))
        return [Message(*row) for row in rows]


@dataclass(frozen=True)
class Traffic:
    """The messages of one conversation, which the caller has loaded or is storing."""

    database: Database
    conversation_id: str

    @property
    def _outgoing(self) -> Select[*tuple[Any, ...]]:
        return select(outgoing_messages).where(_out.conversation_id == self.conversation_id)

    @property
    def _last(self) -> Select[*tuple[Any, ...]]:
        return self._outgoing.order_by(*(each.desc() for each in _IN_ORDER)).limit(1)

    async def _messages(self, query: Select[*tuple[Any, ...]]) -> list[Message]:
        return [Message(*row) for row in await self.database.read(query)]

    async def last(self, *, unless_failed: bool = False) -> Message | None:
        query = self._last.where(_out.state != "failed") if unless_failed else self._last
        return next(iter(await self._messages(query)), None)

    async def next_to_send(self) -> Message | None:
        query = self._outgoing.where(_out.state.in_(["waiting", "sending"]))
        return next(iter(await self._messages(query.order_by(*_IN_ORDER).limit(1))), None)

    async def undelivered(self) -> list[Message]:
        return await self._messages(self._outgoing.where(_out.state == "failed").order_by(*_IN_ORDER))

    async def holds_messages(self) -> bool:
        return bool(await self._messages(self._outgoing.where(_IS_HELD).limit(1)))

    async def thread(self) -> Thread:
        query = select(_in.provider_id, _in.subject, _in.created_at).where(
            _in.conversation_id == self.conversation_id
        )
        rows = await self.database.read(query.order_by(_in.created_at))
        if not rows:  # It has just been erased.
            return Thread(None, [], 0)
        ids = dict.fromkeys([rows[0].provider_id, rows[-1].provider_id])
        return Thread(rows[0].subject, list(ids), rows[-1].created_at)

    async def wrong_codes(self, request: Message) -> int:
        query = select(func.count()).where(
            _in.conversation_id == self.conversation_id, _in.wrong_code_for == request.seq
        )
        return int((await self.database.read(query))[0][0])

    async def add_outgoing(self, parts: Iterable[Sequence[Any]]) -> None:
        """Those that another replica has added already stay as they are."""
        if rows := [_new(self.conversation_id, *each) for each in parts]:
            kept = select(conversations.c.id).where(conversations.c.id == self.conversation_id)
            async with self.database.transaction() as connection:
                if await connection.scalar(kept.with_for_update(read=True, key_share=True)):
                    await connection.execute(
                        self.database.insert(outgoing_messages).on_conflict_do_nothing(), rows
                    )

    async def begin_try(self, message: Message) -> Message | None:
        """None if another replica, or a report, has changed it since it was read."""
        trying = update(outgoing_messages).where(_is_as_read(message))
        rows = await self.database.write(
            trying.values(state="sending", tries=message.tries + 1, tried_at=clock.now()).returning(
                outgoing_messages
            )
        )
        return Message(*rows[0]) if rows else None

    async def put_back(self, message: Message) -> None:
        await self.database.write(
            update(outgoing_messages).where(_is_as_read(message)).values(state="waiting")
        )

    async def mark_sent(self, message: Message, provider_id: str | None) -> None:
        """A report of a failure stands, even if it has overtaken this news."""
        is_open = (_out.state != "failed") | _out.error.startswith("no_answer", autoescape=True)
        marking = update(outgoing_messages).where(_out.id == message.id, is_open)
        await self.database.write(marking.values(state="sent", error=None, provider_id=provider_id))

    async def mark_failed(
        self, connection: Transaction, message: Message, error: str, *, is_reported: bool
    ) -> bool:
        """False if that is no news. A report is right, whatever the message's state was taken to be."""
        is_news = (
            (_out.id == message.id) & _out.error.is_distinct_from(error)
            if is_reported
            else _is_as_read(message)
        )
        marking = update(outgoing_messages).where(is_news).values(state="failed", error=error)
        return bool((await connection.execute(marking)).rowcount)

    async def add_incoming(
        self, connection: Transaction, message: Incoming, wrong_code_for: int | None
    ) -> None:
        row = {"provider_id": message.id, "subject": message.subject, "text": message.whole_text}
        adding = self.database.insert(incoming_messages).on_conflict_do_nothing().values(row)
        await connection.execute(
            adding.values(
                conversation_id=self.conversation_id, wrong_code_for=wrong_code_for, created_at=clock.now()
            )
        )

    async def mails(self, paging: Paging) -> Page[AnyRow]:
        query = select(_in.provider_id.label("id"), _in.subject, _in.text, _in.created_at)
        its = _in.conversation_id == self.conversation_id, _in.text.is_not(None)
        return await newest_first(self.database.read, query.where(*its), paging)

    async def add_notice(self, connection: Transaction, text: str) -> None:
        """For a text that is in no log. The conversation's row must be locked, and it must have a message."""
        last = (await connection.execute(self._last)).one()
        row = _new(self.conversation_id, last.seq, max(last.part + 1, _FIRST_NOTICE), text)
        await connection.execute(insert(outgoing_messages).values(row))

    async def reopen_window(self, connection: Transaction) -> bool:
        """What WhatsApp refused is to be sent again. A new id keeps the old reports from counting for it."""
        again = update(outgoing_messages).where(_out.conversation_id == self.conversation_id, _IS_HELD)
        values = {"id": _out.id + "x", "provider_id": None, "error": None, "created_at": clock.now()}
        return bool((await connection.execute(again.values(state="waiting", tries=0, **values))).rowcount)


def _is_as_read(message: Message) -> ColumnElement[bool]:
    return (_out.id == message.id) & (_out.state == message.state) & (_out.tries == message.tries)

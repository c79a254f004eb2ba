"""One message on its way in. Its sender is a caller like a user with a token, under the same limits."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ninefold.api.replica import Access, Service
from ninefold.auth.callers import Caller
from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import digest
from ninefold.domain.locales import locale_for
from ninefold.features.channels.adapters import Incoming
from ninefold.features.channels.consent import without_codes
from ninefold.features.channels.directory import Channel
from ninefold.features.channels.formatting import printable
from ninefold.features.channels.sending import wake_sender
from ninefold.features.channels.store import SenderHistory, Traffic
from ninefold.store.db.database import Transaction
from ninefold.store.runs.idempotency import IdempotencyRecord

_KNOWN_SECONDS = 30 * 86400  # A mail server gives up after about five days.
_LONGEST_KEPT_TEXT = 50_000
_REPLY_MARKS = re.compile(r"^(\w{1,4} ?: ?)+")


@dataclass
class Arrival:
    service: Service
    channel: Channel
    message: Incoming
    codes: Collection[str] | None = None  # Those to hide in it. None hides any six digits.

    @cached_property
    def record(self) -> IdempotencyRecord:
        key = digest(self.channel.tenant.id, self.channel.name, self.message.user, self.message.id)
        return IdempotencyRecord(key, "channel", _KNOWN_SECONDS)

    @cached_property
    def access(self) -> Access:
        name = self.channel.name
        caller = Caller(self.channel.tenant, Actor(f"channel:{name}"), self.message.user, channel=name)
        return Access(self.service, caller, self.record)

    @property
    def history(self) -> SenderHistory:
        return SenderHistory(self.access.database, self.access.caller.scope, self.channel.name)

    @property
    def locale(self) -> str:
        return locale_for(None, self.channel.tenant)

    def name(self, *more: str) -> str:
        """Every replica makes the same one for this sender, and nobody else can."""
        return digest(self.channel.secret, self.message.user, *more)[:20]

    def traffic(self, conversation_id: str) -> Traffic:
        return Traffic(self.access.database, conversation_id)

    def without_codes(self, text: str) -> str:
        return without_codes(printable(text), self.codes)

    async def new_subject(self, conversation: Conversation | None) -> str:
        """Its subject, unless the thread has had that. People say things there too."""
        if not (subject := self.without_codes(self.message.subject or "")) or not conversation:
            return subject
        earlier = (await self.traffic(conversation.id).thread()).subject or ""
        masked = self.access.agents.masked_text(conversation, subject) or ""
        old, new = (_REPLY_MARKS.sub("", each).casefold() for each in (earlier, masked))
        return "" if new in old or (old and old in new) else subject

    def as_stored(self, conversation: Conversation) -> Incoming:
        def masked(text: str | None) -> str | None:
            text = text and self.without_codes(text[:_LONGEST_KEPT_TEXT])
            return self.access.agents.masked_text(conversation, text)

        return replace(
            self.message, subject=masked(self.message.subject), whole_text=masked(self.message.whole_text)
        )

    def storing_in(self, conversation: Conversation) -> Access:
        """Whichever commit this access makes also records that the message came."""
        traffic, stored = self.traffic(conversation.id), self.as_stored(conversation)

        async def store(connection: Transaction) -> None:
            await traffic.add_incoming(connection, stored, None)
            if not conversation.may_be_forged and await traffic.reopen_window(connection):
                await wake_sender(connection, conversation)

        return replace(self.access, also=store)

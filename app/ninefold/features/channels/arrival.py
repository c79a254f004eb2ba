"""One message on its way in. Its sender is a caller like a user with a token, under the same limits."""

from dataclasses import dataclass, replace
from functools import cached_property

from ninefold.api.replica import Access, Service
from ninefold.auth.callers import Caller
from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import digest
from ninefold.domain.locales import locale_for
from ninefold.features.channels.adapters import Incoming
from ninefold.features.channels.directory import Channel
from ninefold.features.channels.sending import wake_sender
from ninefold.features.channels.store import SenderHistory, Traffic, Transaction
from ninefold.store.runs.idempotency import IdempotencyRecord

_KNOWN_SECONDS = 30 * 86400  # A mail server gives up after about five days.


@dataclass
class Arrival:
    service: Service
    channel: Channel
    message: Incoming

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

    def storing_in(self, conversation: Conversation, subject: str | None = None) -> Access:
        """Whichever commit this access makes also records that the message came."""
        traffic = self.traffic(conversation.id)

        async def store(connection: Transaction) -> None:
            await traffic.add_incoming(connection, self.message.id, subject, None)
            if not conversation.may_be_forged and await traffic.reopen_window(connection):
                await wake_sender(connection, conversation)

        return replace(self.access, also=store)

"""The one way out: a reader of the log that composes a conversation's new messages, and sends them in order.

Any event makes it do all that is due in that conversation. A message is stored before it is sent:

    waiting   It has not left. It is tried until it is a quarter of an hour old.
    sending   It may have left. Mail is sent again, under the same Message-ID. Twilio would deliver both
              copies, so we wait for its report, and without one give the message up.
    sent      The provider has taken it. A report or a bounce may still say that it failed.
    failed    Its conversation has been put on the desk.
"""

from dataclasses import dataclass
from functools import partial

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.backoff import backoff
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json, load
from ninefold.domain.receipts import unsettled
from ninefold.domain.state import ConversationState
from ninefold.engine.readers import Reader, Retry
from ninefold.engine.resources import Resources
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import SEND_SECONDS, Failure, Outgoing
from ninefold.features.channels.composing import compose
from ninefold.features.channels.consent import code_of, with_code
from ninefold.features.channels.directory import Channel, Directory
from ninefold.features.channels.failures import give_up, kind_of
from ninefold.features.channels.store import Message, Traffic
from ninefold.ids import timestamp
from ninefold.service.answers import Undelivered
from ninefold.store.conversations import Conversations
from ninefold.store.db.database import Transaction
from ninefold.store.outbox.deliveries import Delivery
from ninefold.store.outbox.events import Event, EventType
from ninefold.store.outbox.subscribers import Outbox, Subscriber
from ninefold.store.scope import Scope
from ninefold.telemetry.logs import Logger

GIVE_UP_SECONDS = 15 * 60
REPORT_SECONDS = 20  # How long after a try without an answer its report is waited for.
WINDOW_SECONDS = 24 * 3600

_NAME = "ninefold:channels"  # No webhook can have it.
_EVENTS: tuple[EventType, ...] = (
    "run.finished",
    "approval.requested",
    "approval.withdrawn",
    "effect.resolved",
)
_BEGIN_SECONDS = 3  # After that, the next message is left to a new try, which has the whole timeout.


class _OfChannels(Reader):
    def wants(self, event: Event) -> bool:
        return bool(event.conversation.channel) and (
            super().wants(event) or event.data.get("author") == "staff"
        )


def readers(resources: Resources) -> list[Reader]:
    directory: Directory = resources.features[Directory]
    timeout = _BEGIN_SECONDS + SEND_SECONDS + 2
    reader = _OfChannels(_NAME, _EVENTS, ["*"], partial(_handle, directory), timeout, must_finish=True)
    return [reader] if directory.settings.encryption_keys else []


async def wake_sender(connection: Transaction, conversation: Conversation) -> None:
    """For a message that is due although the log has not grown."""
    own = Outbox([Subscriber(_NAME, ["message.created"], ["*"])])
    await own.add(connection, [Event(conversation, "message.created", clock.now(), {})])


async def conversation_fields(
    resources: Resources, conversation: Conversation, caller: Caller, *_: object
) -> Json:
    if caller.is_user or not conversation.channel:
        return {}
    failed = await Traffic(resources.database, conversation.id).undelivered()
    return {
        "undelivered": [
            Undelivered(each.text, each.error or "", timestamp(each.created_at)) for each in failed
        ]
    }


async def _handle(directory: Directory, delivery: Delivery, logger: Logger) -> Retry | None:
    database, deadline = directory.resources.database, clock.monotonic() + _BEGIN_SECONDS
    traffic = Traffic(database, delivery.conversation_id)
    try:
        last = await traffic.last()
        first = last.seq + 1 if last else 0
        conversation, state = await Conversations(database, Scope(delivery.tenant)).load_tail(
            traffic.conversation_id, first
        )
        is_told = last and (last.state != "failed" or await traffic.last(unless_failed=True))
        await traffic.add_outgoing(compose(conversation, state, first, discloses=not is_told))
        while message := await traffic.next_to_send():
            if retry := await _Sender(directory, conversation, traffic, logger).advance(message):
                return retry
            if clock.monotonic() > deadline:
                return Retry("more_to_send", 0)
    except RequestError as error:
        if error.code == "not_found":  # It has been erased.
            return None
        raise
    return Retry("not_in_the_log_yet", 0.5) if _is_ahead_of_the_log(delivery, conversation, state) else None


def _is_ahead_of_the_log(delivery: Delivery, conversation: Conversation, state: ConversationState) -> bool:
    """No event comes when a staff message leaves the queue, or when a settled outcome joins the log."""
    if conversation.queued and conversation.handler == "staff" and state.run.ending:
        return True
    effect_id = load(delivery.body)["data"].get("effect_id")
    if effect_id is None or effect_id in state.settled:
        return False
    return effect_id in unsettled(state) or (state.first > 0 and delivery.tries < 60)


@dataclass(frozen=True)
class _Sender:
    directory: Directory
    conversation: Conversation
    traffic: Traffic
    logger: Logger

    async def advance(self, message: Message) -> Retry | None:
        """Takes the message one step further, or says when to come back."""
        try:
            channel = await self.directory.get(self.conversation.tenant, self.conversation.channel or "")
        except RequestError as error:
            if error.code not in ("not_found", "channel_unreadable"):
                raise
            return await self._give_up(message, Failure("channel_removed"))
        if message.state == "sending" and not channel.adapter.may_send_twice:
            if clock.now() < (message.tried_at or 0) + REPORT_SECONDS:
                return Retry("no_answer", 1)
            return await self._give_up(message, Failure("no_answer"))
        thread, user = await self.traffic.thread(), self.conversation.user or ""
        if self.conversation.medium == "whatsapp" and clock.now() > thread.last_at + WINDOW_SECONDS:
            return await self._give_up(message, Failure("window_closed"))
        if not (trying := await self.traffic.begin_try(message)):
            return None
        outgoing = Outgoing(message.id, user, self._text(channel, message), thread.subject, thread.ids)
        return await self._record(trying, await channel.adapter.send(outgoing))

    def _text(self, channel: Channel, message: Message) -> str:
        has_code = message.asks_consent and self.conversation.may_be_forged
        return with_code(message.text, code_of(channel.secret, message.id)) if has_code else message.text

    async def _record(self, message: Message, result: str | Failure | None) -> Retry | None:
        if not isinstance(result, Failure):
            self._count("sent")
            await self.traffic.mark_sent(message, result)
            return None
        has_time = message.tries < 3 or clock.now() < message.created_at + GIVE_UP_SECONDS
        if result.retry_after is None or not has_time:
            self._count("failed")
            return None if result.reason == "no_answer" else await self._give_up(message, result)
        self._count("retried")
        about = {"tenant": self.conversation.tenant, "conversation_id": self.conversation.id}
        self.logger.warning("message_retried", **about, code=result.detail, tries=message.tries)
        await self.traffic.put_back(message)
        return Retry(result.detail, max(min(result.retry_after, 300), backoff(1, message.tries, longest=60)))

    async def _give_up(self, message: Message, failure: Failure) -> Retry | None:
        await give_up(self.directory.resources, self.conversation, message, failure)
        return None

    def _count(self, outcome: str) -> None:
        with (metrics := self.directory.resources.telemetry.metrics).harmless():
            metrics.outgoing.labels(kind_of(self.conversation), outcome).inc()

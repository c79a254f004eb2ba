"""What needs a person: a message that did not arrive, and a sender who may be a machine."""

from contextlib import suppress

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import HandoffStarted
from ninefold.engine.observe.instrumentation import report_handler
from ninefold.engine.resources import Resources
from ninefold.features.channels.adapters import Failure, Reason, Report
from ninefold.features.channels.directory import Channel
from ninefold.features.channels.store import Message, Traffic, reported_message
from ninefold.store.conversations import Conversations
from ninefold.store.db.database import Transaction
from ninefold.store.runs.queue import Also, EntriesToAdd, LockedConversation
from ninefold.store.scope import Scope

_FOR_STAFF: dict[Reason, str] = {
    "window_closed": "WhatsApp's 24 hours are over. The message will be sent when the customer writes again.",
    "refused": "The provider refused a message to the customer.",
    "bounced": "A mail to the customer has bounced.",
    "no_answer": "Twilio did not confirm a message. It may have arrived, so it was not sent again.",
    "unreachable": "A message was not sent, because the provider could not be reached.",
    "channel_removed": "A message was not sent, because its channel has been removed or cannot be decrypted.",
}


class _NoNews(Exception):
    """Somebody else has recorded what became of the message."""


def kind_of(conversation: Conversation) -> str:
    return "email" if conversation.medium == "email" else "twilio"


async def hand_to_staff(
    resources: Resources, conversation: Conversation, code: str, reason: str, news: Also | None = None
) -> None:
    """With `news`, a conversation that staff have already goes back among those that wait for them."""

    def choose(now: LockedConversation) -> EntriesToAdd:
        stops_run = now.handler == "agent" and now.is_active and not now.is_cancelled
        handoff = HandoffStarted(0, clock.now(), cause="code", code=code, reason=reason, stops_run=stops_run)
        return EntriesToAdd([handoff] if news or now.handler == "agent" else [], {}, stops_run=True)

    stored = await resources.queue.add(conversation, choose, also=news)
    report_handler(resources.telemetry, conversation, stored.entries)


async def give_up(
    resources: Resources,
    conversation: Conversation,
    message: Message,
    failure: Failure,
    *,
    is_reported: bool = False,
) -> None:
    """The message is marked, and its conversation is put on the desk, in one commit."""
    traffic, telemetry = Traffic(resources.database, conversation.id), resources.telemetry

    async def mark(connection: Transaction) -> None:
        if not await traffic.mark_failed(connection, message, str(failure), is_reported=is_reported):
            raise _NoNews

    with suppress(_NoNews):
        await hand_to_staff(resources, conversation, "undelivered", _FOR_STAFF[failure.reason], mark)
        about = {
            "tenant": conversation.tenant,
            "channel": conversation.channel,
            "conversation_id": conversation.id,
        }
        telemetry.logger.error("message_undelivered", **about, code=failure.reason, detail=failure.detail)
        with telemetry.metrics.harmless():
            telemetry.metrics.undelivered.labels(kind_of(conversation), failure.reason).inc()


async def take_report(resources: Resources, channel: Channel, report: Report) -> None:
    """One about a message that we do not know is dropped: the number may send others too."""
    database, tenant = resources.database, channel.tenant.id
    if not (message := await reported_message(database, tenant, channel.name, report)):
        return
    if report.failure:
        conversation = await Conversations(database, Scope(tenant)).get(message.conversation_id)
        await give_up(resources, conversation, message, report.failure, is_reported=True)
    elif message.state != "sent":
        await Traffic(database, message.conversation_id).mark_sent(message, report.provider_id)

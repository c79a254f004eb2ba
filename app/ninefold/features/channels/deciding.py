"""A code or a yes decides a request for consent, as a button would. It is no message, so no model sees it."""

import asyncio

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalRequested, UserMessage, approval_id
from ninefold.features.channels.arrival import Arrival
from ninefold.features.channels.consent import code_in, code_of, is_yes
from ninefold.features.channels.sending import wake_sender
from ninefold.features.channels.store import Message
from ninefold.loop.replies import shown_text
from ninefold.service.approvals import Decision
from ninefold.store.db.database import Transaction
from ninefold.texts import words

MOST_WRONG_CODES = 3

_SENDING_SECONDS = 5  # A reply may overtake Twilio's own answer to us.
_LONGEST_SIGNATURE = 60  # In lines.


async def take_as_answer(
    arrival: Arrival, conversation: Conversation | None, requests: list[Message]
) -> bool:
    """False if it is an ordinary message. A mail of no thread may answer any of its sender's requests."""
    message = arrival.message
    if conversation or message.subject is None:
        requests = [each for each in requests if conversation and each.conversation_id == conversation.id]
    if not requests or not all(each.is_inline for each in message.files):
        return False
    if message.user.startswith("whatsapp:"):
        return await _take_as_yes(arrival, requests[0])
    return await _take_as_code(arrival, requests)


async def _take_as_yes(arrival: Arrival, request: Message) -> bool:
    """A yes counts only if the request has gone out, and is the last message that has."""
    if not (asked := await _if_open(arrival, request)) or not is_yes(arrival.message.text, asked.locale):
        return False
    traffic, deadline = arrival.traffic(request.conversation_id), clock.monotonic() + _SENDING_SECONDS
    while (last := await traffic.last()) and last.state == "sending" and clock.monotonic() < deadline:
        await asyncio.sleep(0.05)
    # With more tries than when the yes came, it has gone out only since.
    if not last or (last.id, last.state, last.tries) != (request.id, "sent", request.tries):
        return False
    if any(each != last.provider_id for each in arrival.message.replies_to):
        return False
    await _decide(arrival, request, Decision(True))
    return True


async def _code_in_reply(arrival: Arrival, request: Message) -> str | None:
    """What the sender's earlier messages had below their first line is taken for a signature."""
    message = arrival.message
    conversation, state = await arrival.access.store.load_tail(request.conversation_id)
    earlier = (shown_text(each) for each in state.log if isinstance(each, UserMessage))
    subject = (message.subject or "") if await arrival.new_subject(conversation) else ""
    return code_in(
        f"{subject}\n{message.text}",
        f"{message.sender_name} {message.user.partition(':')[2]}",
        [line for each in earlier for line in each.splitlines()[1:][-_LONGEST_SIGNATURE:]],
    )


async def _take_as_code(arrival: Arrival, requests: list[Message]) -> bool:
    if not (code := await _code_in_reply(arrival, newest := requests[0])):
        return False
    own = next((each for each in requests if code_of(arrival.channel.secret, each.id) == code), None)
    if own and await _if_open(arrival, own):
        await _decide(arrival, own, Decision(True))
    elif not await _if_open(arrival, newest):
        if not own:  # It may be an order's number.
            return False
        await _notify(arrival, own, "old_code")
    elif await arrival.traffic(newest.conversation_id).wrong_codes(newest) + 1 < MOST_WRONG_CODES:
        await _notify(arrival, newest, "wrong_code", newest.seq)
    else:
        await _decide(arrival, newest, Decision(False, "The user sent a wrong code too often."))
    return True


async def _if_open(arrival: Arrival, request: Message) -> ApprovalRequested | None:
    _, state = await arrival.access.store.load_tail(request.conversation_id)
    asked = (each.request for each in state.open_approvals)
    return next((each for each in asked if each.seq == request.seq and each.expires_at > clock.now()), None)


async def _decide(arrival: Arrival, request: Message, decision: Decision) -> None:
    access = arrival.storing_in(await arrival.access.store.get(request.conversation_id))
    await access.approvals.decide(approval_id(request.conversation_id, request.seq), decision)


async def _notify(arrival: Arrival, request: Message, word: str, wrong_code_for: int | None = None) -> None:
    conversation = await arrival.access.store.get(request.conversation_id)
    traffic = arrival.traffic(conversation.id)

    async def store(connection: Transaction) -> None:
        await traffic.add_incoming(connection, arrival.as_stored(conversation), wrong_code_for)
        await traffic.add_notice(connection, words(arrival.locale, "channels")[word])
        await wake_sender(connection, conversation)

    await arrival.access.writer.commit(conversation, store)

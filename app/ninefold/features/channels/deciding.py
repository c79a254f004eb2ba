"""A code or a yes decides a request for consent, as a button would. It is no message, so no model sees it."""

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalRequested, approval_id
from ninefold.features.channels.arrival import Arrival
from ninefold.features.channels.consent import code_in, code_of, is_yes
from ninefold.features.channels.sending import wake_sender
from ninefold.features.channels.store import Message, Transaction
from ninefold.service.approvals import Decision
from ninefold.texts import words

MOST_WRONG_CODES = 3


async def take_as_answer(
    arrival: Arrival, conversation: Conversation | None, requests: list[Message]
) -> bool:
    """False if it is an ordinary message. A mail of no thread may answer any of its sender's requests."""
    sent = [each for each in requests if each.tries]
    sent = [each for each in sent if each.conversation_id == conversation.id] if conversation else sent
    if not sent or not all(each.is_decoration for each in arrival.message.files):
        return False
    if arrival.message.user.startswith("whatsapp:"):
        return await _take_as_yes(arrival, sent[0])
    return await _take_as_code(arrival, sent)


async def _take_as_yes(arrival: Arrival, request: Message) -> bool:
    """A yes to any other message is no consent."""
    last = await arrival.traffic(request.conversation_id).last()
    quotes_another = any(each != request.provider_id for each in arrival.message.replies_to)
    if not last or last.id != request.id or quotes_another:
        return False
    if not (asked := await _if_open(arrival, request)) or not is_yes(arrival.message.text, asked.locale):
        return False
    await _decide(arrival, request, Decision(True))
    return True


async def _take_as_code(arrival: Arrival, requests: list[Message]) -> bool:
    message, newest = arrival.message, requests[0]
    if not (code := code_in(message.text, f"{message.sender_name} {message.user.partition(':')[2]}")):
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
        await traffic.add_incoming(connection, arrival.message.id, None, wrong_code_for)
        await traffic.add_notice(connection, words(arrival.locale, "channels")[word])
        await wake_sender(connection, conversation)

    await arrival.access.writer.commit(conversation, store)

"""The one way in: it finds a message's conversation, and posts the message there.

Whatever a message leads to is one commit, which also holds its idempotency record. So a repeat does nothing.
"""

import asyncio
from dataclasses import replace
from typing import Literal

from ninefold import clock
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import by_language
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import Outgoing
from ninefold.features.channels.arrival import Arrival
from ninefold.features.channels.consent import code_of
from ninefold.features.channels.deciding import take_as_answer
from ninefold.features.channels.directory import Directory
from ninefold.features.channels.failures import hand_to_staff
from ninefold.features.channels.files import take_files
from ninefold.service.new_runs import Post
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.idempotency import WriteConflict, earlier_request
from ninefold.texts import CATALOGUES, words

Outcome = Literal["accepted", "repeated"]

_DAY = 86400
_IDLE_SECONDS = 7 * _DAY  # After such a silence, a text begins a new conversation.
_TELL_EVERY_SECONDS = 600
# Something else has changed the conversation since it was read.
_LOOK_AGAIN = ("already_decided", "approval_expired", "approval_withdrawn", "conversation_busy", "not_found")
_CANNOT_GO_ON = ("conversation_too_large", "agent_not_allowed")
_WORD_FOR = {
    "quota_exceeded": "overLimit",
    "overloaded": "overLimit",
    "queue_full": "tooFast",
    "too_many_requests": "tooFast",
    "user_storage_full": "storageFull",
    "body_too_large": "tooLong",
    "conversation_too_large": "tooLong",
}


async def receive(directory: Directory, arrival: Arrival) -> Outcome:
    """It returns once the message is committed. A sender's messages take turns, and so keep their order."""
    try:
        async with directory.turns.setdefault(arrival.name(), asyncio.Lock()):
            return await _unless_repeated(arrival)
    except RequestError as error:
        is_lasting = not (isinstance(error, Unavailable) or error.code == "draining")
        if is_lasting and not arrival.channel.adapter.tells_of_refusals:
            await _tell_of_refusal(directory.told_of_refusal, arrival, error)
        raise


async def _unless_repeated(arrival: Arrival) -> Outcome:
    """A copy on another replica may itself be why a try is refused."""
    refusals = list[RequestError]()
    while not await earlier_request(arrival.access.database, arrival.record):
        if refusals and (len(refusals) == 3 or refusals[-1].code not in _LOOK_AGAIN):
            raise refusals[-1]
        try:
            await _take(arrival)
        except WriteConflict:
            refusals.append(RequestError("conversation_busy", "Try again.", retry_after=1))
        except RequestError as error:
            refusals.append(error)
        else:
            return "accepted"
    return "repeated"


async def _tell_of_refusal(told: dict[str, float], arrival: Arrival, error: RequestError) -> None:
    """Nothing is stored, so it is tried once. Each text costs money, so a flood gets few of them."""
    moment, locale = clock.monotonic(), arrival.locale
    while told and next(iter(told.values())) < moment - _TELL_EVERY_SECONDS:
        del told[next(iter(told))]
    if arrival.name() not in told:
        told[arrival.name()], why = moment, words(locale, "widget")[_WORD_FOR.get(error.code, "unavailable")]
        text = f"{words(locale, 'channels')['not_taken']} {why}"
        await arrival.channel.adapter.send(Outgoing("refusal", arrival.message.user, text))


async def _take(arrival: Arrival) -> None:
    """A new conversation's id is the same on every replica, so messages that race still share one."""
    message, history = arrival.message, arrival.history
    requests, latest = await history.requests_for_consent(), await history.latest()
    if message.subject is None:
        new_id = f"conv_{arrival.name(latest.id if latest else '')}"
        conversation = latest if latest and not await _is_over(arrival, latest) else None
    else:
        new_id = f"conv_{arrival.name([*message.replies_to, message.id][0])}"
        conversation = await history.of_thread(message) or await history.named(new_id)
    # Somebody else's reply to one of our mails may hold a code too. It must not learn which number that is.
    if conversation or not message.own_ids:
        arrival.codes = [code_of(arrival.channel.secret, each.id) for each in requests]
    if latest and (sign := await _sign_of_a_machine(arrival)):
        conversation = conversation or latest
        arrival.message = replace(message, whole_text=None)  # Only the daily limit bounds what these take.
        await hand_to_staff(arrival.service.resources, conversation, "automatic_sender", sign)
    elif await take_as_answer(arrival, conversation, requests):
        return
    while conversation:
        try:
            await _post(arrival, conversation, conversation.id)
        except RequestError as error:
            if error.code not in _CANNOT_GO_ON:
                raise
            conversation = await history.named(new_id := f"conv_{arrival.name(conversation.id)}")
        else:
            return
    await _post(arrival, None, new_id)


async def _is_over(arrival: Arrival, conversation: Conversation) -> bool:
    is_at_rest = conversation.handler == "agent" and conversation.status not in ACTIVE
    is_old = is_at_rest and conversation.updated_at < clock.now() - _IDLE_SECONDS
    return is_old and not await arrival.traffic(conversation.id).holds_messages()


async def _sign_of_a_machine(arrival: Arrival) -> str | None:
    settings, agents = arrival.service.settings, arrival.service.resources.agents.values()
    disclosures = [each["service"]["disclosure"] for each in CATALOGUES.values()]
    disclosures += [text for each in agents for text in by_language(each.config.disclosure).values()]
    if arrival.message.text.startswith(tuple(disclosures)):
        return "The sender says that it is an AI assistant too."
    most = settings.max_texts_per_sender if arrival.message.subject is None else settings.max_mails_per_sender
    if await arrival.history.count_since(clock.now() - _DAY) >= most:
        return f"The sender has written over {most} times in a day, and may be a machine."
    return None


async def _post(arrival: Arrival, old: Conversation | None, its_id: str) -> None:
    message, channel, agents = arrival.message, arrival.channel, arrival.access.agents
    about = its_id, channel.tenant.id, channel.config.agent, message.user
    conversation = old or Conversation(*about, {}, "running", 0, 0, channel=channel.name)
    config = agents.serving(conversation).config
    files = [each._replace(name=arrival.without_codes(each.name)) for each in message.files]
    taken = await take_files(files, config.attachments, words(arrival.locale, "widget"))
    paragraphs = [await arrival.new_subject(old), arrival.without_codes(message.text), *taken.notes]
    text = "\n\n".join(filter(str.strip, paragraphs))
    if len(text.encode()) > (limit := arrival.service.settings.max_body_bytes):
        raise RequestError("body_too_large", f"The message's text is over the limit of {limit:,} bytes.")
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    content = parts + taken.parts if taken.parts else text or words(arrival.locale, "channels")["no_text"]
    post = Post([{"role": "user", "content": content}], files=taken.files)
    if old:  # No channel can turn a second message away.
        post = replace(post, on_busy="interrupt" if config.on_busy == "interrupt" else "queue")
        await arrival.storing_in(old).commands.post_or_resume(its_id, post)
    else:
        await arrival.storing_in(conversation).commands.create(conversation.agent, post, its_id)

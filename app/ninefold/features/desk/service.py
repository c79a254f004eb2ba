"""What people do with a conversation: hand it off, answer as staff, give it back, and close it."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import NamedTuple

from ninefold import clock
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, Arrival, HandoffEnded, HandoffStarted, StaffMessage
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.observe.instrumentation import report_handler
from ninefold.engine.run.waiting_messages import start_for_waiting
from ninefold.errors import RequestError
from ninefold.features.desk import standing
from ninefold.features.desk.assigning import Assigning, assigned_to_other, refusal
from ninefold.features.desk.store.assignments import Assignment
from ninefold.features.desk.store.closings import Closing, last_closing, put_closing
from ninefold.features.desk.store.latest import latest_entries
from ninefold.ids import new_id, timestamp
from ninefold.service import answers
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.log_writer import LogWriter
from ninefold.service.queries import Queries
from ninefold.store.db.database import Transaction
from ninefold.store.db.outages import Unavailable
from ninefold.store.outbox.events import Event
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.runs.idempotency import EarlierRequest, WriteConflict
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation
from ninefold.telemetry import Telemetry

# How long a request waits for the run that a handoff has stopped. Only a write under way takes that long.
STOP_WAIT_SECONDS = 5


class _Message(NamedTuple):
    content: str
    by: str | None
    after: str | None


class Verdict(NamedTuple):
    """What staff say of a conversation that they close."""

    outcome: str | None
    topic: str | None


@dataclass
class Desk:
    caller: Caller
    agents: CallerAgents
    queries: Queries
    writer: LogWriter
    assigning: Assigning
    outbox: Outbox
    telemetry: Telemetry

    async def hand_off(self, conversation_id: str, reason: str | None) -> answers.Conversation:
        conversation = await self.queries.store.get(conversation_id)
        if self.caller.is_user and not self.agents.serving(conversation).config.handoff:
            raise forbidden("This agent does not let users ask for staff. That needs `handoff = true`.")
        await self._take_over(conversation, self.agents.masked_text(conversation, reason))
        await self._until_stopped(conversation_id)
        return await self.queries.conversation(conversation_id)

    async def _take_over(
        self, conversation: Conversation, reason: str | None, message: _Message | None = None
    ) -> Json:
        caller = self.caller

        def choose(now: LockedConversation) -> EntriesToAdd:
            added: list[Arrival] = []
            moment, message_id = clock.now(), new_id("msg")
            if now.handler == "agent":
                handoff = HandoffStarted(
                    0,
                    moment,
                    cause="user" if caller.is_user else "staff",
                    reason=reason,
                    actor=caller.actor,
                    stops_run=now.is_active and not now.is_cancelled,
                )
                added.append(handoff)
            if message:
                body = dump({"role": "assistant", "name": "staff", "content": message.content})
                added.append(
                    StaffMessage(0, moment, body, message_id=message_id, actor=caller.actor, by=message.by)
                )
            return EntriesToAdd(added, {"id": message_id, "at": moment}, stops_run=True)

        async def admit(connection: Transaction) -> None:
            after = message.after if message else None
            held = await self._require_turn(connection, conversation, after, writes=True)
            await self.assigning.after_writing(connection, conversation, held)

        stored = await self.writer.add(conversation, choose, admit if message else None)
        report_handler(self.telemetry, conversation, stored.entries)
        return stored.answer

    async def _require_turn(
        self, connection: Transaction, conversation: Conversation, after: str | None, *, writes: bool = False
    ) -> Assignment | None:
        """Refuses a caller who has missed something, or who would cut in on a colleague."""
        me, latest = self.caller.actor, await latest_entries(connection, conversation)
        held = await self.assigning.store.of(connection, conversation)
        if after is not None and standing.has_later_message(conversation.id, latest, after):
            raise refusal("stale_view", "There is a later message. Read it first.", conversation, held)
        if writes and standing.has_missed_release(conversation.id, latest, after, me):
            detail = "The conversation has been released or closed. To write, hand it off again first."
            raise refusal("stale_view", detail, conversation, held)
        if held and held.holder.id != me.id and (held.is_taken or after is None):
            raise assigned_to_other(conversation, held)
        return held

    async def _until_stopped(self, conversation_id: str) -> bool:
        """The handoff holds whether or not the run has ended. Waiting only lets the caller see it ended."""
        with contextlib.suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(STOP_WAIT_SECONDS):
                pause = 0.01
                while True:
                    row = await self.queries.store.get(conversation_id)
                    if row.handler == "agent" or row.status not in ACTIVE:
                        return True
                    await asyncio.shield(self.writer.act_now())
                    await asyncio.sleep(pause := min(pause * 2, 0.25))
        return False

    async def write_as_staff(
        self, conversation_id: str, content: str, by: str | None = None, after: str | None = None
    ) -> answers.VisibleMessage:
        async def attempt() -> Json:
            conversation = await self.queries.store.get(conversation_id)
            return await self._take_over(conversation, None, _Message(content, by, after))

        async def again(_: str, earlier: EarlierRequest) -> Json:
            return earlier.answer or {}

        stored = await self.writer.run_idempotently(attempt, again)
        is_queued = not await self._until_stopped(conversation_id)
        return answers.VisibleMessage(
            "assistant",
            content,
            timestamp(stored["at"]),
            stored["id"],
            "staff",
            queued=is_queued,
            key_name=self.caller.actor.name,
            by=by or self.caller.actor.name,
        )

    async def release(
        self, conversation_id: str, after: str | None = None, closing: Verdict | None = None
    ) -> answers.Conversation:
        """Only closing changes anything in a conversation that the agent has."""
        await self._until_stopped(conversation_id)

        async def attempt() -> None:
            conversation, state = await self.writer.load(conversation_id)
            is_writing = state.handoff and not state.run.ending  # Staff have approved a write.
            if is_writing or (conversation.handler == "staff" and conversation.queued):
                detail = "The agent's last run has not ended yet. Try again."
                raise RequestError(
                    "conversation_busy", detail, retry_after=1, conversation_id=conversation_id
                )
            if state.handoff or closing:
                await self._leave(conversation, state, after, closing)

        await self.writer.retry_conflicts(attempt)
        return await self.queries.conversation(conversation_id)

    async def _leave(
        self, conversation: Conversation, state: ConversationState, after: str | None, closing: Verdict | None
    ) -> None:
        ended = [HandoffEnded(state.head, clock.now(), actor=self.caller.actor)] if state.handoff else []
        seen = state.copy()  # Starting a run adds to `state`.

        async def tidy_up(connection: Transaction) -> None:
            if after is not None:
                await self._require_turn(connection, conversation, after)
            await self.assigning.store.end(connection, conversation)
            if closing:
                await self._close(connection, conversation, seen, closing)

        def choose(now: LockedConversation) -> EntriesToAdd:
            if (now.head != state.head or now.is_active) if ended else now.handler == "staff":
                raise WriteConflict
            return EntriesToAdd(ended, {})

        if state.handoff and standing.agent_must_answer(state, closes=bool(closing)):
            given_back, agent = state.copy(), self.agents.serving(conversation)
            apply(given_back, ended[0])
            if not given_back.unanswered:  # The agent goes back to its last turn, and nobody has asked anew.
                given_back.is_cut_short = True
            start = start_for_waiting(given_back, conversation, self.caller.tenant, agent, state.handoff.seq)
            await self.writer.start(conversation, state, [*ended, start], also=tidy_up)
        else:
            await self.writer.add(conversation, choose, tidy_up)
        report_handler(self.telemetry, conversation, ended)

    async def _close(
        self, connection: Transaction, conversation: Conversation, state: ConversationState, verdict: Verdict
    ) -> None:
        """Closing what is closed can only correct its outcome or its topic."""
        outcome, topic = verdict.outcome, self.agents.masked_text(conversation, verdict.topic)
        earlier = await last_closing(connection, conversation)
        if earlier and standing.is_still_closed(earlier, state):
            outcome, topic = outcome or earlier.outcome, topic or earlier.topic
            if (outcome, topic) == (earlier.outcome, earlier.topic):
                return
        actor, moment = self.caller.actor, clock.now()
        await put_closing(
            connection, conversation, Closing(state.head, outcome, topic, actor.id, actor.name, moment)
        )
        data = {"outcome": outcome, "key_id": actor.id}
        await self.outbox.add(connection, [Event(conversation, "conversation.closed", moment, data)])

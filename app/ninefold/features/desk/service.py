"""What people do with a conversation: hand it off, answer as staff, and give it back."""

import asyncio
import contextlib
from dataclasses import dataclass

from ninefold import clock
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, Arrival, HandoffEnded, HandoffStarted, StaffMessage
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.state import apply
from ninefold.engine.observe.instrumentation import report_handler
from ninefold.engine.run.waiting_messages import start_for_waiting
from ninefold.errors import RequestError
from ninefold.features.desk.store import WithStaff
from ninefold.ids import new_id, timestamp
from ninefold.service import answers, views
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.log_writer import LogWriter
from ninefold.service.queries import Queries
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.idempotency import EarlierRequest, WriteConflict
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation
from ninefold.telemetry import Telemetry

# How long a request waits for the run that a handoff has stopped. Only a write under way takes that long.
STOP_WAIT_SECONDS = 5


@dataclass(frozen=True)
class DeskItem(answers.ConversationRow):
    handoff: answers.Handoff
    waiting_since: answers.Timestamp | None  # None if staff have answered.
    text: str  # A line of the user's last message.


@dataclass(frozen=True)
class HandoffOptions:
    may_ask_for_staff: bool  # A user's token may hand a conversation off.


def desk_item(row: WithStaff) -> DeskItem:
    return DeskItem(
        **vars(views.conversation_row(row.conversation)),
        handoff=views.handoff_answer(row.handoff, for_user=False),
        waiting_since=None if row.waiting_since is None else timestamp(row.waiting_since),
        text=row.text,
    )


@dataclass
class Desk:
    caller: Caller
    agents: CallerAgents
    queries: Queries
    writer: LogWriter
    telemetry: Telemetry

    async def hand_off(self, conversation_id: str, reason: str | None) -> answers.Conversation:
        conversation = await self.queries.store.get(conversation_id)
        if self.caller.is_user and not self.agents.serving(conversation).config.handoff:
            raise forbidden("This agent does not let users ask for staff.")
        await self._take_over(conversation, self.agents.masked_text(conversation, reason))
        await self._until_stopped(conversation_id)
        return await self.queries.conversation(conversation_id)

    async def _take_over(
        self, conversation: Conversation, reason: str | None, content: str | None = None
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
            if content is not None:
                body = dump({"role": "assistant", "name": "staff", "content": content})
                added.append(StaffMessage(0, moment, body, message_id=message_id, actor=caller.actor))
            return EntriesToAdd(added, {"id": message_id, "at": moment}, stops_run=True)

        stored = await self.writer.add(conversation, choose)
        report_handler(self.telemetry, conversation, stored.entries)
        return stored.answer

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

    async def write_as_staff(self, conversation_id: str, content: str) -> answers.VisibleMessage:
        async def attempt() -> Json:
            conversation = await self.queries.store.get(conversation_id)
            return await self._take_over(conversation, None, content)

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
        )

    async def release(self, conversation_id: str) -> answers.Conversation:
        await self._until_stopped(conversation_id)

        async def attempt() -> None:
            conversation, state = await self.writer.load(conversation_id)
            if conversation.handler == "staff" and conversation.queued:
                detail = "The agent's last run has not ended yet. Try again."
                raise RequestError(
                    "conversation_busy", detail, retry_after=1, conversation_id=conversation_id
                )
            if not state.handoff:
                return
            ended, after = HandoffEnded(state.head, clock.now(), actor=self.caller.actor), state.copy()
            apply(after, ended)

            def choose(now: LockedConversation) -> EntriesToAdd:
                if now.head != ended.seq or now.is_active:
                    raise WriteConflict
                return EntriesToAdd([ended], {})

            if after.needs_run:
                agent = self.agents.serving(conversation)
                start = start_for_waiting(after, conversation, self.caller.tenant, agent, state.handoff.seq)
                await self.writer.start(conversation, state, [ended, start])
            else:
                await self.writer.add(conversation, choose)
            report_handler(self.telemetry, conversation, [ended])

        await self.writer.retry_conflicts(attempt)
        return await self.queries.conversation(conversation_id)

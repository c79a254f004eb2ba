"""What people do with a conversation: hand it off, answer as staff, give it back, and judge it."""

import asyncio
import contextlib

from ninefold import clock
from ninefold.auth.callers import forbidden
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ACTIVE, Arrival, HandoffEnded, HandoffStarted, StaffMessage
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.state import apply
from ninefold.engine.observe.instrumentation import report_handler
from ninefold.engine.observe.variant_metrics import count_feedback
from ninefold.engine.run.waiting_messages import start_for_waiting
from ninefold.errors import RequestError, not_found
from ninefold.ids import new_id, timestamp
from ninefold.service import answers, views
from ninefold.service.command_base import CommandBase
from ninefold.store.conversations.feedback import FROM_USER, Feedback, Verdict
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.idempotency import EarlierRequest, WriteConflict
from ninefold.store.runs.queue import EntriesToAdd, LockedConversation

# How long a request waits for the run that a handoff has stopped. Only a write under way takes that long.
STOP_WAIT_SECONDS = 5


class Desk(CommandBase):
    async def hand_off(self, conversation_id: str, reason: str | None) -> answers.Conversation:
        conversation = await self.queries.store.get(conversation_id)
        if self.caller.is_user and not self.queries.serving(conversation).config.handoff:
            raise forbidden("This agent does not let users ask for staff.")
        await self._take_over(conversation, self._masked_text(conversation, reason))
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

        added_now = await self._add(conversation, choose)
        report_handler(self._resources.telemetry, conversation, added_now.entries)
        return added_now.answer

    async def _until_stopped(self, conversation_id: str) -> bool:
        """The handoff holds whether or not the run has ended. Waiting only lets the caller see it ended."""
        with contextlib.suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(STOP_WAIT_SECONDS):
                pause = 0.01
                while True:
                    row = await self.queries.store.get(conversation_id)
                    if row.handler == "agent" or row.status not in ACTIVE:
                        return True
                    await asyncio.shield(self._act_now())
                    await asyncio.sleep(pause := min(pause * 2, 0.25))
        return False

    async def give_feedback(
        self, conversation_id: str, *, good: bool, run_id: str | None, comment: str | None
    ) -> answers.Feedback:
        """Without a `run_id`, it is about the last run that has ended."""
        conversation, state = await self.queries.store.load_for_run(conversation_id)
        ended = next((run for run in reversed(state.runs) if run.ending), state.run)
        if not (run := ended if run_id is None else state.find_run(run_id)):
            raise not_found("run")
        by = FROM_USER if self.caller.is_user else self.caller.actor.id
        verdict = Verdict(run.id, by, good, self._masked_text(conversation, comment), clock.now())
        await Feedback(self._resources.database, conversation).put(verdict, self._resources.user_bytes)
        with (metrics := self._resources.telemetry.metrics).harmless():
            label = "good" if good else "bad"
            metrics.feedback.labels(conversation.agent, label).inc()
            count_feedback(metrics, self._resources.agents, conversation.agent, run, label)
        return views.feedback_answer(conversation.id, verdict)


class StaffDesk(Desk):
    """What only a tenant's key may do."""

    def __post_init__(self) -> None:
        self.caller.require_key()
        super().__post_init__()

    async def write_as_staff(self, conversation_id: str, content: str) -> answers.VisibleMessage:

        async def attempt() -> Json:
            conversation = await self.queries.store.get(conversation_id)
            return await self._take_over(conversation, None, content)

        async def again(_: str, earlier: EarlierRequest) -> Json:
            return earlier.answer or {}

        stored = await self._run_idempotently(attempt, again)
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
            conversation, state = await self._load(conversation_id)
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
                agent = self.queries.serving(conversation)
                start = start_for_waiting(after, conversation, self.caller.tenant, agent, state.handoff.seq)
                await self._start(conversation, state, [ended, start])
            else:
                await self._add(conversation, choose)
            report_handler(self._resources.telemetry, conversation, [ended])

        await self._retry_conflicts(attempt)
        return await self.queries.conversation(conversation_id)

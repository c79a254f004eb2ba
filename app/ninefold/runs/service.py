"""What one caller can do to runs: start, continue, resume, approve and cancel."""

import asyncio
import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from ninefold.agents.agent import Agent
from ninefold.auth.callers import Caller, forbidden
from ninefold.errors import Refusal, not_found
from ninefold.runs.following import Follower
from ninefold.runs.owned import OwnedRun
from ninefold.runs.posting import Post, add_run, new_id
from ninefold.runs.replica import Replica
from ninefold.runs.views import is_withheld
from ninefold.store.conversations import Conversations
from ninefold.store.effects import Effects
from ninefold.store.openings import Outrun, Receipt
from ninefold.store.outages import Unavailable
from ninefold.store.rows import Conversation
from ninefold.store.usage import Usage
from ninefold.transcript.entries import ACTIVE, Log, Run

CANCEL_WAIT_SECONDS = 60

_WITH_REFUSED_MESSAGES = 4
_APPROVAL_ID = re.compile(r"(.+)-([0-9]{1,9})")


@dataclass(frozen=True)
class Decision:
    approve: bool
    reason: str | None = None
    by: str | None = None


@dataclass
class Runs:
    replica: Replica
    caller: Caller
    receipt: Receipt | None = None
    streaming: bool = False

    def __post_init__(self) -> None:
        resources = self.replica.resources
        self.store = Conversations(resources.database, self.caller.scope)
        self._openings = resources.openings

    @property
    def effects(self) -> Effects:
        """The whole tenant's, so only for a key."""
        return Effects(self.store.database, self.caller.tenant.id)

    @property
    def usage(self) -> Usage:
        """The whole tenant's, so only for a key."""
        return Usage(self.store.database, self.caller.tenant.id)

    @property
    def agents(self) -> dict[str, Agent]:
        return {
            name: each for name, each in self.replica.resources.agents.items() if self.caller.has_agent(name)
        }

    def agent(self, name: str | None) -> Agent:
        agents = self.agents
        if name is None and len(agents) == 1:
            return next(iter(agents.values()))
        choices = f"Yours are: {', '.join(agents) or 'none'}."
        if name is None:
            raise Refusal(422, "agent_required", f"Name an agent. {choices}")
        if name not in agents:
            raise Refusal(404, "unknown_agent", f"No such agent. {choices}")
        return agents[name]

    def agent_of(self, conversation: Conversation) -> Agent:
        if conversation.agent not in self.agents:
            raise Refusal(403, "agent_not_allowed", "This conversation's agent is no longer available.")
        return self.agents[conversation.agent]

    async def create(
        self, agent_name: str | None, post: Post, conversation_id: str | None = None
    ) -> Follower:
        post.check_allowed(self.caller)

        async def attempt() -> Follower:
            caller, agent, log, moment = self.caller, self.agent(agent_name), Log(), time.time()
            conversation = Conversation(
                id=conversation_id or new_id("conv"),
                tenant=caller.tenant.id,
                agent=agent.name,
                user=caller.user or post.user,
                context=caller.context | (post.context or {}),
                status="running",
                created_at=moment,
                updated_at=moment,
            )
            add_run(log, caller, agent, conversation, post)
            await self._refuse_if_too_large(conversation, log, 0)
            return await self._open(conversation, log, 0)

        return await self._once(attempt)

    async def carry_on(self, conversation_id: str, post: Post) -> Follower:
        """A new turn; or, with no messages, a new run after a failed or cancelled one."""
        post.check_allowed(self.caller)

        async def attempt() -> Follower:
            load = self.store.load_for_run if post.messages else self.store.load  # a resume may send more
            conversation, log = await load(conversation_id)
            last, first = log.last_run, len(log)
            if not post.messages and last.status not in ("failed", "cancelled"):
                raise _conflict("nothing_to_resume", f"The last run is {last.status}.", conversation, last)
            if last.status in ACTIVE:
                raise _conflict("conversation_busy", f"Run {last.id} is {last.status}.", conversation, last)
            add_run(log, self.caller, self.agent_of(conversation), conversation, post)
            if post.messages:
                await self._refuse_if_too_large(conversation, log, first)
            return await self._open(conversation, log, first)

        return await self._once(attempt)

    async def decide(self, approval_id: str, decision: Decision) -> Follower:
        if not (parts := _APPROVAL_ID.fullmatch(approval_id)):
            raise not_found("approval")
        seq = int(parts[2])

        async def attempt() -> Follower:
            conversation, log = await self.store.load_for_run(parts[1])
            if seq >= len(log) or log[seq].kind != "approval_requested":
                raise not_found("approval")
            if is_withheld(log[seq], for_user=self.caller.is_user):
                raise forbidden("This approval is for staff.")
            if seq + 1 < len(log):
                return self._decided_before(conversation, log, seq, decision)
            log.add(
                "approval_decided",
                time.time(),
                approval=seq,
                approve=decision.approve,
                reason=decision.reason,
                by=self.caller.user or decision.by,
                key_id=self.caller.key_id,
            )
            return await self._open(conversation, log, seq + 1)

        return await self._once(attempt)

    def _decided_before(self, conversation: Conversation, log: Log, seq: int, decision: Decision) -> Follower:
        earlier, run = log[seq + 1].facts, log.run_at(seq)
        if "approve" not in earlier:
            raise _conflict("approval_withdrawn", "The run ended before this was decided.", conversation, run)
        if earlier["approve"] != decision.approve:
            if "expired" in earlier:
                raise _conflict("approval_expired", "This approval has expired.", conversation, run)
            raise _conflict("already_decided", "This approval was decided the other way.", conversation, run)
        return Follower(self.replica, self.store, conversation, log, seq + 1)

    async def follow(self, conversation_id: str, after: int | None = None) -> Follower:
        """The last run from its start; or the run of the next entry, from that entry."""
        conversation, log = await self.store.load_for_run(conversation_id)
        return Follower(
            self.replica,
            self.store,
            conversation,
            log,
            log.last_run.start.seq if after is None else after + 1,
        )

    async def cancel(self, conversation_id: str, run_id: str | None = None) -> Follower:
        follower = await self.follow(conversation_id)
        if run_id not in (None, follower.run.id):
            if not (named := follower.log.run(str(run_id))):
                raise not_found("run")
            detail = "That run has ended, and a later one has begun. Nothing was cancelled."
            raise _conflict("run_ended", detail, follower.conversation, named)
        if follower.run.status in ACTIVE:
            await self.store.ask_to_cancel(conversation_id, follower.first)
            await self.replica.notice_cancels()
            await self.replica.claim()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(CANCEL_WAIT_SECONDS):
                    await follower.settled(ACTIVE)
        return follower

    async def _refuse_if_too_large(self, conversation: Conversation, log: Log, first: int) -> None:
        """Refused messages that no run loads do not count. With them, it may be a few times as large."""
        limit, posted = self.replica.resources.max_conversation_bytes, sum(each.size for each in log[first:])
        is_over = log.loaded_bytes + posted > limit
        if not is_over and any(entry.is_unread for entry in log):
            is_over = await self.store.stored_bytes(conversation.id) + posted > limit * _WITH_REFUSED_MESSAGES
        if is_over:
            detail = (
                f"With this message, the conversation would be over its limit of {limit:,} bytes. "
                "The message was not stored. Send less, or start a new conversation."
            )
            raise Refusal(413, "conversation_too_large", detail)

    async def _open(self, conversation: Conversation, log: Log, first: int) -> Follower:
        with self.replica.room(replace(self.caller.holder, user=conversation.user)):
            try:
                lease = await self._openings.open(self.caller.tenant, conversation, log[first:], self.receipt)
            except Unavailable as error:
                if error.in_doubt:
                    error.detail += " The request may have been stored. If so, its run will go on: follow it."
                    error.extra = {"conversation_id": conversation.id, "run_id": log.last_run.id}
                raise
            owned = None
            if lease:
                owned = OwnedRun(self.replica.resources, lease, Log(log), streaming=self.streaming)
                self.replica.start(owned, self.caller.tenant)
        return Follower(self.replica, self.store, conversation, log, first, owned=owned)

    async def _once(self, attempt: Callable[[], Awaitable[Follower]]) -> Follower:
        """Carries a request out unless its Idempotency-Key shows that it has been, on any replica."""
        for wait in (0, 0.05, 0.25, 1):
            if wait:
                await asyncio.sleep(wait)
            if repeat := await self._repeat():
                return repeat
            try:
                return await attempt()
            except Outrun:
                await self.replica.claim()  # an approval may have expired, with nobody the wiser yet
            except Unavailable:
                raise
            except Refusal:
                if repeat := await self._repeat():  # the duplicate itself may be the cause
                    return repeat
                raise
        raise Refusal(
            409, "conversation_busy", "Other requests keep changing this conversation.", retry_after=1
        )

    async def _repeat(self) -> Follower | None:
        if not self.receipt or not (earlier := await self._openings.earlier(self.receipt)):
            return None
        request, conversation_id, first = earlier
        if request != self.receipt.request:
            raise Refusal(422, "idempotency_key_reused", "This Idempotency-Key was used for another request.")
        if conversation_id is None:
            raise Refusal(410, "conversation_erased", "This request was carried out, and then erased.")
        follower = await self.follow(conversation_id, first - 1)
        if follower.run.status == "running":
            detail = "The first request with this Idempotency-Key is still running."
            raise _conflict("request_in_progress", detail, follower.conversation, follower.run)
        return follower


def _conflict(code: str, detail: str, conversation: Conversation, run: Run) -> Refusal:
    return Refusal(409, code, detail, conversation_id=conversation.id, run_id=run.id)

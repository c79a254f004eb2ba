"""A replica's worker: it drives runs, keeps their leases, and takes over the runs that have no owner."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import AsyncIterator, Iterator
from functools import partial

from ninefold import clock
from ninefold.domain.entries import ApprovalDecided, RunRecovered
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.engine.calls.charges import configured_windows
from ninefold.engine.calls.reconciler import Reconciler
from ninefold.engine.chores import cancel_all, every, one_round, spawn
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.observe.instrumentation import report_active, report_takeover
from ninefold.engine.resources import Resources
from ninefold.engine.run.driver import Driver
from ninefold.engine.run.polling import SharedPoll
from ninefold.engine.run.waiting_messages import apply_queue
from ninefold.errors import RequestError
from ninefold.loop.endings import End, fail
from ninefold.shares import Holder, Shares
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.retention import delete_expired
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.leases import Claim, Lease, Leases
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants

MAX_RECOVERIES = 3

_CLAIMS_AT_ONCE = 100


class Worker:
    def __init__(self, resources: Resources, *, runs: Shares, retention_seconds: float | None = None) -> None:
        self.resources = resources
        self.leased: dict[str, LeasedRun] = {}
        self.drained_at: float | None = None
        self.draining = False
        self._leases = Leases(resources.database, resources.journal.owner, resources.journal.lease_seconds)
        self.runs = runs
        self.poll = SharedPoll(resources.database)
        self._reconciler = Reconciler(resources)
        self._retention_seconds = retention_seconds
        self._logger = resources.telemetry.logger
        self._tasks: set[asyncio.Task[None]] = set()
        self._starting = 0
        self._claims_from = 0.0

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        lease = self._leases.lease_seconds
        chores = [
            asyncio.create_task(every(seconds, chore, self._chore_failed))
            for seconds, chore in (
                (lease / 4, self._renew),
                (clock.poll_seconds, self.notice_cancels),
                (clock.poll_seconds, self._poll),
                (min(lease / 4, 1), self.claim),
                (min(lease / 4, 1), self._watch_database),
                (min(lease / 4, 1), self._reconcile),
                (min(self._retention_seconds or 600, 600), self._tidy),
            )
        ]
        try:
            yield
        finally:
            await cancel_all([*chores, *self._tasks])
            await self._reconciler.close()

    @contextlib.contextmanager
    def reserve_slot(self, holder: Holder) -> Iterator[None]:
        """Holds a place for one more run while it is being stored."""
        self.refuse_if_draining()
        with self.runs.hold(holder), self._taking_runs():
            yield

    @contextlib.contextmanager
    def _taking_runs(self) -> Iterator[None]:
        self._starting += 1
        try:
            yield
        finally:
            self._starting -= 1

    async def require_ready(self) -> None:
        self.refuse_if_draining()
        await self.resources.database.ping()

    def refuse_if_draining(self) -> None:
        if self.draining:
            raise RequestError("draining", "This replica is shutting down.", retry_after=1)

    def start(self, leased: LeasedRun, tenant: Tenant, ending: End | None = None) -> None:
        """Drives the run in a task of its own, which outlives the request that asked for it."""
        if stale := self.leased.get(leased.conversation.id):
            if stale.lease.epoch > leased.lease.epoch and stale.run.id == leased.run.id:
                return leased.feed.close()
            stale.stop("lost")
        self.leased[leased.conversation.id] = leased
        leased.streaming |= self.poll.is_followed(leased.conversation.id)
        self.poll.wake(leased.conversation.id)
        if self.draining:
            leased.stop("handover")
        task = spawn(self._tasks, self._drive(leased, tenant, ending), leased.conversation.id)
        holder = Holder(leased.conversation.tenant, leased.conversation.user)
        self.runs.add(holder, 1)

        def free_slot(_: object) -> None:
            self.runs.add(holder, -1)
            if leased.leaves_queue and not task.cancelled():
                spawn(self._tasks, one_round(self.claim, self._chore_failed))

        task.add_done_callback(free_slot)
        return None

    def tasks_of(self, conversation_id: str) -> list[asyncio.Task[None]]:
        return [task for task in self._tasks if task.get_name() == conversation_id]

    async def drain(self) -> None:
        """Takes no more runs, lets writes under way finish, and hands every run over."""
        if not self.draining:
            self._logger.info("draining", runs=len(self.leased))
        self.draining = True
        for leased in self.leased.values():
            leased.stop("handover")
        while self._starting or any(not leased.feed.stalled for leased in self.leased.values()):
            await asyncio.sleep(0.02)
        if self._tasks:  # these wait for the database; after a lease, others may take them anyway
            await asyncio.wait(self._tasks, timeout=self._leases.lease_seconds)
        self.drained_at = clock.monotonic()

    async def claim(self) -> None:
        # Half of the room at a time, so that one tenant's backlog reaches its share before it fills the rest.
        most = min(math.ceil((self.runs.capacity - self.runs.used) / 2), _CLAIMS_AT_ONCE)
        if self.draining or most <= 0 or clock.monotonic() < self._claims_from:
            return
        with self._taking_runs():
            claims = await self._leases.claim(most, self.runs.full_tenants)
            for error in await asyncio.gather(*map(self._take_over, claims), return_exceptions=True):
                if error:  # its lease runs out, and it is claimed again
                    self._logger.error("takeover_failed", error=error)

    async def _take_over(self, claim: Claim) -> None:
        conversation, database = claim.lease.conversation, self.resources.database
        _, state = await Conversations(database, Scope(conversation.tenant)).load_tail(conversation.id)
        tenant = await Tenants(database).get(conversation.tenant)
        assert tenant
        if state.run.ending:
            return await self._take_queue(claim.lease, state, tenant)
        leased = LeasedRun(self.resources, claim.lease, state)
        if not (approval := state.run.open_approval):
            leased.add(RunRecovered(*leased.stamp(), crashed=claim.crashed))
        elif not claim.cancel:
            seq, reason = approval.request.seq, "Nobody answered in time."
            leased.add(
                ApprovalDecided(*leased.stamp(), request_seq=seq, approve=False, reason=reason, expired=True)
            )
        if claim.crashed:
            report_takeover(leased, claim.crashes)
        ending = fail("crash_loop") if claim.crashes > MAX_RECOVERIES else None
        # In an empty context: whichever request set this claim off, the run is no part of its trace.
        contextvars.Context().run(self.start, leased, tenant, End("cancelled") if claim.cancel else ending)
        return None

    async def _take_queue(self, lease: Lease, state: ConversationState, tenant: Tenant) -> None:
        """A user who is at their share of runs waits, since their messages can no longer be refused."""
        conversation = lease.conversation
        holder = Holder(tenant.id, conversation.user, has_token=conversation.user is not None)
        needs_slot = conversation.handler == "agent"
        if needs_slot and self.runs.refusal(holder):
            return await self._leases.put_off(lease, 1)
        agent = self.resources.agents.get(conversation.agent)
        applying = partial(apply_queue, state, conversation, tenant, agent and agent.serving(conversation))
        with self.runs.hold(holder) if needs_slot else contextlib.nullcontext():
            await self.resources.queue.move_to_log(lease, tenant, state, applying)
        if not state.run.ending:
            contextvars.Context().run(self.start, LeasedRun(self.resources, lease, state), tenant)
        return None

    async def _drive(self, leased: LeasedRun, tenant: Tenant, ending: End | None) -> None:
        report_active(leased, 1)
        try:
            await Driver(leased, tenant).drive(ending)
        except Exception as error:  # its lease runs out, and it is recovered like any crashed run
            leased.logger.error("internal_error", error=error)
        finally:
            if self.leased.get(leased.conversation.id) is leased:
                del self.leased[leased.conversation.id]
            leased.feed.close()
            report_active(leased, -1)

    async def _renew(self) -> None:
        if held := dict(self.leased):
            kept = await self._leases.renew(list(held))
            for conversation_id, leased in held.items():
                if (conversation_id, leased.lease.epoch) not in kept:
                    leased.stop("lost")

    async def notice_cancels(self) -> None:
        # A run from the queue may start during the read, under the epoch that was read as cancelled.
        held = dict(self.leased)
        for conversation_id, epoch in await self._leases.cancelled() if held else ():
            if (leased := held.get(conversation_id)) and leased.lease.epoch == epoch:
                leased.stop("cancelled")

    async def _reconcile(self) -> None:
        if not self.draining:
            await self._reconciler.claim()

    async def _tidy(self) -> None:
        if erased := await delete_expired(self.resources.database, self._retention_seconds):
            self._logger.info("conversations_expired", count=erased)
        await self.resources.journal.caps.forget_expired(configured_windows(self.resources.agents.values()))

    async def _poll(self) -> None:
        try:
            await self.poll.poll(
                {each: leased.feed for each, leased in self.leased.items() if self.poll.is_followed(each)}
            )
        finally:
            if self.drained_at is not None:  # so that each follower sees when it is time to leave
                self.poll.wake()

    async def _watch_database(self) -> None:
        """Finds a read-only database even while no run is trying to write to it."""
        if ended := await self.resources.database.end_orphans():
            self._logger.warning("orphaned_connections_ended", count=ended)
        await self.resources.database.ping()

    def _chore_failed(self, error: Exception) -> None:
        if isinstance(error, Unavailable):
            # An outage expires every lease. Live owners get time to renew theirs before we claim any.
            self._claims_from = clock.monotonic() + self._leases.lease_seconds
        else:
            self._logger.error("internal_error", error=error)

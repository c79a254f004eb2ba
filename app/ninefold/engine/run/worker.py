"""A replica's worker: it drives runs, keeps their leases, and takes over the runs that have no owner."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import partial

from ninefold import clock
from ninefold.auth.connections import decrypt_connection
from ninefold.domain.entries import RunRecovered
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.engine.calls.reconciler import Reconciler
from ninefold.engine.calls.undecided import expiry_of, refusal_by_message, setting_aside
from ninefold.engine.chores import Chore, cancel_all, every, one_round, spawn
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.observe.instrumentation import report_active, report_takeover
from ninefold.engine.resources import Resources
from ninefold.engine.run.driver import Driver
from ninefold.engine.run.live_runs import LiveRuns
from ninefold.engine.run.waiting_messages import apply_queue
from ninefold.loop.endings import End, fail
from ninefold.shares import Holder, Shares
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.settlements import Settlements
from ninefold.store.db.outages import Unavailable
from ninefold.store.runs.leases import Claim, Lease, Leases
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants
from ninefold.telemetry.secrets import redacting_for_run

MAX_RECOVERIES = 3

_CLAIMS_AT_ONCE = 100


class Worker:
    def __init__(self, resources: Resources, live: LiveRuns, runs: Shares) -> None:
        self._resources = resources
        self._live = live
        self._runs = runs
        self._leases = Leases(resources.database, resources.journal.owner, resources.journal.lease_seconds)
        self._reconciler = Reconciler(resources)
        self._logger = resources.telemetry.logger
        self._tasks: set[asyncio.Task[None]] = set()
        self._starting = 0
        self._claims_from = 0.0

    @contextlib.asynccontextmanager
    async def running(self, more_chores: Sequence[Chore]) -> AsyncIterator[None]:
        lease = self._leases.lease_seconds
        own = [
            Chore(lease / 4, self._renew),
            Chore(clock.poll_seconds, self.notice_cancels),
            Chore(clock.poll_seconds, self._poll),
            Chore(min(lease / 4, 1), self.claim),
            Chore(min(lease / 4, 1), self._watch_database),
            Chore(min(lease / 4, 1), self._reconcile),
            Chore(1, Settlements(self._resources.database).catch_up),
        ]
        chores = [asyncio.create_task(every(chore, self._chore_failed)) for chore in (*own, *more_chores)]
        try:
            yield
        finally:
            await cancel_all([*chores, *self._tasks])
            await self._reconciler.close()

    @contextlib.contextmanager
    def reserve_slot(self, holder: Holder) -> Iterator[None]:
        """Holds a place for one more run while it is being stored."""
        self._live.refuse_if_draining()
        with self._runs.hold(holder), self._taking_runs():
            yield

    @contextlib.contextmanager
    def _taking_runs(self) -> Iterator[None]:
        self._starting += 1
        try:
            yield
        finally:
            self._starting -= 1

    def start(
        self, lease: Lease, state: ConversationState, tenant: Tenant, *, streaming: bool = False
    ) -> LeasedRun:
        """Drives a run whose first entries have just been stored."""
        self._start(leased := LeasedRun(self._resources, lease, state, streaming=streaming), tenant)
        return leased

    def _start(self, leased: LeasedRun, tenant: Tenant, ending: End | None = None) -> None:
        """The run gets a task of its own, which outlives the request that asked for it."""
        if stale := self._live.leased.get(leased.conversation.id):
            if stale.lease.epoch > leased.lease.epoch and stale.run.id == leased.run.id:
                return leased.feed.close()
            stale.stop("lost")
        self._live.leased[leased.conversation.id] = leased
        leased.streaming |= self._live.poll.is_followed(leased.conversation.id)
        self._live.poll.wake(leased.conversation.id)
        if self._live.draining:
            leased.stop("handover")
        task = spawn(self._tasks, self._drive(leased, tenant, ending), leased.conversation.id)
        holder = Holder(leased.conversation.tenant, leased.conversation.user)
        self._runs.add(holder, 1)

        def free_slot(_: object) -> None:
            self._runs.add(holder, -1)
            if leased.leaves_queue and not task.cancelled():
                spawn(self._tasks, one_round(self.claim, self._chore_failed))

        task.add_done_callback(free_slot)
        return None

    def tasks_of(self, conversation_id: str) -> list[asyncio.Task[None]]:
        return [task for task in self._tasks if task.get_name() == conversation_id]

    async def drain(self) -> None:
        """Takes no more runs, lets writes under way finish, and hands every run over."""
        if not self._live.draining:
            self._logger.info("draining", runs=len(self._live.leased))
        self._live.draining = True
        for leased in self._live.leased.values():
            leased.stop("handover")
        while self._starting or any(not leased.feed.stalled for leased in self._live.leased.values()):
            await asyncio.sleep(0.02)
        if self._tasks:  # these wait for the database; after a lease, others may take them anyway
            await asyncio.wait(self._tasks, timeout=self._leases.lease_seconds)
        self._live.drained_at = clock.monotonic()

    async def claim(self) -> None:
        # Half of the room at a time, so that one tenant's backlog reaches its share before it fills the rest.
        most = min(math.ceil((self._runs.capacity - self._runs.used) / 2), _CLAIMS_AT_ONCE)
        if self._live.draining or most <= 0 or clock.monotonic() < self._claims_from:
            return
        with self._taking_runs():
            claims = await self._leases.claim(most, self._runs.full_tenants)
            for error in await asyncio.gather(*map(self._take_over, claims), return_exceptions=True):
                if error:  # its lease runs out, and it is claimed again
                    self._logger.error("takeover_failed", error=error)

    async def _take_over(self, claim: Claim) -> None:
        conversation, database = claim.lease.conversation, self._resources.database
        _, state = await Conversations(database, Scope(conversation.tenant)).load_tail(conversation.id)
        tenant = await Tenants(database).get(conversation.tenant)
        assert tenant
        if state.run.ending:
            return await self._take_queue(claim.lease, state, tenant)
        leased = LeasedRun(self._resources, claim.lease, state)
        if not (approval := state.run.open_approval):
            leased.add(RunRecovered(*leased.stamp(), crashed=claim.crashed))
        elif not claim.cancel and conversation.handler == "staff":
            leased.add(setting_aside(approval.request, state.head))
        elif not claim.cancel and conversation.channel and conversation.queued:
            leased.add(refusal_by_message(approval.request, state.head))
        elif not claim.cancel:
            leased.add(expiry_of(approval.request, state.head))
        if claim.crashed:
            report_takeover(leased, claim.crashes)
        ending = fail("crash_loop") if claim.crashes > MAX_RECOVERIES else None
        # In an empty context: whichever request set this claim off, the run is no part of its trace.
        contextvars.Context().run(self._start, leased, tenant, End("cancelled") if claim.cancel else ending)
        return None

    async def _take_queue(self, lease: Lease, state: ConversationState, tenant: Tenant) -> None:
        """A user who is at their share of runs waits, since their messages can no longer be refused."""
        conversation = lease.conversation
        holder = Holder(tenant.id, conversation.user, has_token=conversation.user is not None)
        needs_slot = conversation.handler == "agent"
        if needs_slot and self._runs.refusal(holder):
            return await self._leases.put_off(lease, 1)
        agent = self._resources.agents.get(conversation.agent)
        applying = partial(apply_queue, state, conversation, tenant, agent and agent.serving(conversation))
        with self._runs.hold(holder) if needs_slot else contextlib.nullcontext():
            await self._resources.queue.move_to_log(lease, tenant, state, applying)
        if not state.run.ending:
            contextvars.Context().run(self.start, lease, state, tenant)
        return None

    async def _drive(self, leased: LeasedRun, tenant: Tenant, ending: End | None) -> None:
        report_active(leased, 1)
        try:
            with redacting_for_run():
                for toolset in tenant.connections:  # Any of its tools may quote one of them.
                    decrypt_connection(self._resources.cipher, tenant, toolset)
                await Driver(leased, tenant).drive(End("cancelled") if tenant.deleted_at else ending)
        except Exception as error:  # its lease runs out, and it is recovered like any crashed run
            leased.logger.error("internal_error", error=error)
        finally:
            if self._live.leased.get(leased.conversation.id) is leased:
                del self._live.leased[leased.conversation.id]
            leased.feed.close()
            report_active(leased, -1)

    async def _renew(self) -> None:
        if held := dict(self._live.leased):
            kept = await self._leases.renew(list(held))
            for conversation_id, leased in held.items():
                if (conversation_id, leased.lease.epoch) not in kept:
                    leased.stop("lost")

    async def notice_cancels(self) -> None:
        # A run from the queue may start during the read, under the epoch that was read as cancelled.
        held = dict(self._live.leased)
        for conversation_id, epoch in await self._leases.cancelled() if held else ():
            if (leased := held.get(conversation_id)) and leased.lease.epoch == epoch:
                leased.stop("cancelled")

    async def _reconcile(self) -> None:
        if not self._live.draining:
            await self._reconciler.claim()

    async def _poll(self) -> None:
        live = self._live
        feeds = {each: leased.feed for each, leased in live.leased.items() if live.poll.is_followed(each)}
        try:
            await live.poll.poll(feeds)
        finally:
            if live.drained_at is not None:  # so that each follower sees when it is time to leave
                live.poll.wake()

    async def _watch_database(self) -> None:
        """Finds a read-only database even while no run is trying to write to it."""
        if ended := await self._resources.database.end_orphans():
            self._logger.warning("orphaned_connections_ended", count=ended)
        await self._resources.database.ping()

    def _chore_failed(self, error: Exception) -> None:
        if isinstance(error, Unavailable):
            # An outage expires every lease. Live owners get time to renew theirs before we claim any.
            self._claims_from = clock.monotonic() + self._leases.lease_seconds
        else:
            self._logger.error("internal_error", error=error)

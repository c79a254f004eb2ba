"""Ends the pending approvals that nobody decides: those that are withdrawn, and those that expire."""

from contextlib import suppress
from dataclasses import dataclass

from ninefold import clock
from ninefold.domain.actor import Actor
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalWithdrawn, Entry
from ninefold.domain.state import apply
from ninefold.engine.calls.undecided import expiry_of, setting_aside
from ninefold.engine.resources import Resources
from ninefold.engine.run.resuming import resuming
from ninefold.engine.run.worker import Worker
from ninefold.errors import RequestError
from ninefold.shares import Holder
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.pending_approvals import due, mark_withdrawn
from ninefold.store.db.database import AnyRow
from ninefold.store.runs.idempotency import WriteConflict
from ninefold.store.runs.run_starts import RunStarts
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants


@dataclass(frozen=True)
class PendingApprovals:
    resources: Resources
    worker: Worker
    run_starts: RunStarts

    async def withdraw(self, conversation: Conversation, seq: int, actor: Actor | None) -> bool:
        """False if it is no longer pending. Otherwise it will never run, though its log may say so later."""
        is_withdrawn = await mark_withdrawn(self.resources.database, conversation, seq, actor)
        with suppress(RequestError):
            await self.catch_up(conversation.id)
        return is_withdrawn

    async def catch_up(self, conversation_id: str | None = None) -> None:
        """What cannot be done now, as when a run has just begun, is left to the next round."""
        for row in await due(self.resources.database, conversation_id):
            with suppress(RequestError, WriteConflict):
                await self._end(row)

    async def _end(self, row: AnyRow) -> None:
        resources = self.resources
        conversation, state = await Conversations(resources.database, Scope(row.tenant)).load_tail(row.id)
        if not (approval := state.pending.get(row.seq)) or state.run.status == "running":
            return
        if row.is_withdrawn:
            actor = Actor(row.key_id, row.key_name) if row.key_id else None
            withdrawn = ApprovalWithdrawn(state.head, clock.now(), request_seq=row.seq, actor=actor)
            await resources.queue.add_between_runs(conversation, withdrawn)
            return
        if not (tenant := await Tenants(resources.database).get(row.tenant)):
            return
        added: list[Entry]
        if waited_for := state.run.open_approval:  # The next round finds the conversation free.
            added = [setting_aside(waited_for.request, state.head)]
        else:
            added = resuming(state, conversation, tenant, resources.agents, expiry_of(approval.request, 0))
        for entry in added:
            apply(state, entry)
        with self.worker.reserve_slot(Holder(tenant.id, conversation.user)):
            if lease := await self.run_starts.start(tenant, conversation, added, None):
                self.worker.start(lease, state, tenant)

"""A replica while it runs, and the parts of it that one request uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ninefold.api.limits import Limits
from ninefold.auth.callers import Caller, Gate
from ninefold.engine.resources import Resources
from ninefold.engine.run.live_runs import LiveRuns
from ninefold.engine.run.pending import PendingApprovals
from ninefold.engine.run.worker import Worker
from ninefold.service.approvals import Approvals
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.commands import Commands
from ninefold.service.log_writer import LogWriter
from ninefold.service.queries import ConversationFields, Queries
from ninefold.service.transcripts import Transcripts
from ninefold.settings import Settings
from ninefold.shares import Shares
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.database import Database
from ninefold.store.runs.idempotency import IdempotencyRecord
from ninefold.store.runs.queue import Also
from ninefold.store.runs.run_starts import RunStarts
from ninefold.telemetry import Telemetry


@dataclass(frozen=True)
class Service:
    settings: Settings
    resources: Resources
    worker: Worker
    live: LiveRuns
    run_starts: RunStarts
    pending: PendingApprovals
    run_slots: Shares
    user_bytes: UserBytes
    gate: Gate
    limits: Limits
    telemetry: Telemetry
    conversation_fields: Sequence[ConversationFields]


@dataclass
class Access:
    """A route is given this, and hands each class only the parts that it uses."""

    service: Service
    caller: Caller
    # `LogWriter` explains these four.
    record: IdempotencyRecord | None = None
    streaming: bool = False
    with_history: bool = False
    also: Also | None = None

    def __post_init__(self) -> None:
        self.database: Database = self.service.resources.database
        self.agents = CallerAgents(self.service.resources.agents, self.caller)

    @cached_property
    def store(self) -> Conversations:
        return Conversations(self.database, self.caller.scope, self.caller.memory)

    @cached_property
    def queries(self) -> Queries:
        service = self.service
        return Queries(
            self.caller, self.agents, self.store, service.live, service.resources, service.conversation_fields
        )

    @property
    def writer(self) -> LogWriter:
        service, how = self.service, (self.record, self.streaming, self.with_history, self.also)
        return LogWriter(
            self.caller, self.queries, service.worker, service.run_starts, service.resources.queue, *how
        )

    @property
    def commands(self) -> Commands:
        shared = self.service.settings, self.service.telemetry.metrics
        return Commands(self.caller, self.agents, self.store, self.queries, self.writer, *shared)

    @property
    def approvals(self) -> Approvals:
        return Approvals(
            self.caller, self.agents, self.store, self.queries, self.writer, self.service.pending
        )

    @property
    def transcripts(self) -> Transcripts:
        return Transcripts(
            self.caller.tenant, self.agents, self.store, self.service.resources.attachment_bytes
        )

    @property
    def unknown_outcomes(self) -> UnknownOutcomes:
        return UnknownOutcomes(self.database, self.caller.tenant.id, self.service.resources.outbox)

"""Puts a replica together from its settings and its configuration, and closes its parts in order."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ninefold.agents.agent import Agent
from ninefold.agents.config import AgentConfig, Config
from ninefold.agents.lint import LOGGED_AT_THE_START, lint
from ninefold.agents.loading import open_agents, open_providers, require_descriptions
from ninefold.agents.secrets import Secrets
from ninefold.api.feature import Feature, MakeWayIn
from ninefold.api.limits import Limits
from ninefold.api.problems import start_refusals_at_zero
from ninefold.api.replica import Service
from ninefold.auth.callers import Gate
from ninefold.auth.provider_keys import KeyCipher
from ninefold.engine.calls.dropped_guards import require_guards_kept
from ninefold.engine.chores import Chore
from ninefold.engine.observe.instrumentation import DatabaseFaults
from ninefold.engine.observe.zero_series import start_at_zero
from ninefold.engine.readers import Reader, reading
from ninefold.engine.resources import Resources
from ninefold.engine.run.live_runs import LiveRuns
from ninefold.engine.run.pending import PendingApprovals
from ninefold.engine.run.polling import SharedPoll
from ninefold.engine.run.tidying import tidying
from ninefold.engine.run.worker import Worker
from ninefold.providers.protocol import Provider
from ninefold.settings import Settings
from ninefold.shares import Shares
from ninefold.store.conversations.snapshots import Snapshots
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.database import Database, Deadlines
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate, require_current
from ninefold.store.outbox.subscribers import Outbox
from ninefold.store.reports.reader import LogReader
from ninefold.store.runs.journal import Journal
from ninefold.store.runs.queue import Queue
from ninefold.store.runs.run_starts import RunStarts
from ninefold.store.runs.write_permissions import WritePermissionReader
from ninefold.store.tenants import Tenants
from ninefold.telemetry import Telemetry
from ninefold.telemetry.logs import open_logger
from ninefold.telemetry.metrics import Metrics
from ninefold.telemetry.output import Output
from ninefold.telemetry.secrets import Redactor, named_like_secrets
from ninefold.telemetry.traces import Traces, new_tracer_provider
from ninefold.tools.definition import Tool
from ninefold.tools.python.lifespans import open_lifespans

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

# Each is a folder in `features/`. Delete a folder and its line here, and the service runs without it.
_FOLDERS = (
    "channels",
    "desk",
    "feedback",
    "knowledge",
    "outcomes",
    "replay",
    "reports",
    "sign_in",
    "tenants",
    "webhooks",
)
FEATURES: list[Feature] = [import_module(f"ninefold.features.{name}.feature").FEATURE for name in _FOLDERS]


def feature_tools(agent: AgentConfig) -> list[Tool]:
    return [tool for feature in FEATURES for tool in feature.tools(agent)]


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings,
    config: Config,
    folder: Path,
    environment: Mapping[str, str],
    log_stream: TextIO,
    *,
    may_migrate: bool = True,
    tracer_provider: "TracerProvider | None" = None,
    providers: Mapping[str, Provider] | None = None,
    deps: Mapping[str, Any] | None = None,
    require_secrets: bool = True,
) -> AsyncIterator[Service]:
    """Checks everything before it touches the database, so a bad configuration stores nothing.

    For tests, `providers` stand in for the configured ones, and `deps` for toolsets' lifespans.
    """
    url, configured = parse_url(settings.database_url), Secrets(environment, required=require_secrets)
    opening = open_parts(
        settings, config, folder, environment, log_stream, configured, tracer_provider, providers, deps
    )
    async with opening as parts:
        await (migrate(url) if may_migrate else require_current(url))
        async with open_replica(settings, parts) as service:
            yield service


@dataclass(frozen=True)
class Parts:
    """All of a replica that needs no database. Evals open it once, and give each attempt its own store."""

    config: Config
    providers: Mapping[str, Provider]
    agents: dict[str, Agent]
    deps: Mapping[str, Any]
    readers: Sequence[Reader]
    telemetry: Telemetry
    redact: Redactor
    redact_logs: Redactor
    ways_in: Sequence[MakeWayIn]


@contextlib.asynccontextmanager
async def open_parts(
    settings: Settings,
    config: Config,
    folder: Path,
    environment: Mapping[str, str],
    log_stream: TextIO,
    configured: Secrets,
    tracer_provider: "TracerProvider | None" = None,
    providers: Mapping[str, Provider] | None = None,
    deps: Mapping[str, Any] | None = None,
) -> AsyncIterator[Parts]:
    url, metrics = parse_url(settings.database_url), Metrics()
    async with contextlib.AsyncExitStack() as stack:
        providers = providers or await stack.enter_async_context(open_providers(config, configured, metrics))
        opening = open_agents(config, folder, configured, metrics, feature_tools, providers)
        agents = await stack.enter_async_context(opening)
        require_descriptions(config, agents.values())
        readers: list[Reader] = []
        for feature in FEATURES:
            readers += await stack.enter_async_context(feature.open_readers(config, configured, metrics))
        ways_in = [make for feature in FEATURES if (make := feature.way_in(settings, config, configured))]
        start_at_zero(metrics, agents.values())
        start_refusals_at_zero(metrics)
        known = [*configured.values, settings.admin_key, settings.metrics_token]
        known += settings.token_secrets + settings.encryption_keys
        # Logs lose what only looks secret too. Results do not: a guess could garble a real answer.
        suspected = [url.password, *named_like_secrets(environment)]
        output = stack.enter_context(contextlib.closing(Output(log_stream, partial(metrics.lost, "log"))))
        redact = Redactor(known + suspected)
        logger = open_logger(output, redact, log_content=settings.log_content)

        for finding in lint(config, agents):
            if finding.rule in LOGGED_AT_THE_START:
                logger.warning(finding.rule, place=finding.place, detail=finding.problem)

        if tracer_provider := tracer_provider or new_tracer_provider(environment):
            stack.push_async_callback(asyncio.to_thread, tracer_provider.force_flush)
        telemetry = Telemetry(logger, metrics, Traces(metrics, tracer_provider))
        # They open before the worker, which may recover a run at once, and so close after its last write.
        tools = [tool for agent in agents.values() for tool in agent.tools.values()]
        opened = await stack.enter_async_context(open_lifespans(tools, deps or {}, logger, redact))
        yield Parts(config, providers, agents, opened, readers, telemetry, Redactor(known), redact, ways_in)


@contextlib.asynccontextmanager
async def open_replica(settings: Settings, parts: Parts) -> AsyncIterator[Service]:
    """The database must be migrated already."""
    telemetry = parts.telemetry
    async with contextlib.AsyncExitStack() as stack:
        database = Database(
            parse_url(settings.database_url),
            connections=settings.database_connections,
            reports_at_once=settings.max_reports or max(settings.database_connections // 5, 1),
            deadlines=_deadlines(settings),
            on_fault=DatabaseFaults(telemetry.logger, telemetry.metrics),
        )
        stack.push_async_callback(database.close)
        await require_guards_kept(database, parts.agents.values())
        owner, outbox = secrets.token_hex(6), Outbox()
        buffered, user_bytes = settings.max_buffered_bytes, UserBytes(settings.max_user_bytes)
        resources = Resources(
            agents=parts.agents,
            providers=parts.providers,
            deps=parts.deps,
            database=database,
            journal=Journal(database, owner, settings.lease_seconds, outbox),
            write_permissions=WritePermissionReader(database),
            snapshots=Snapshots(database),
            telemetry=telemetry,
            redact=parts.redact,
            approval_seconds=settings.approval_seconds,
            queue=Queue(database, outbox, user_bytes),
            outbox=outbox,
            reports=LogReader(database),
            cipher=KeyCipher(settings.encryption_keys),
            attachment_bytes=Shares("bytes of attachments", buffered, settings.tenant_share, buffered // 4),
        )
        live = LiveRuns(SharedPoll(database))
        run_slots = Shares("runs", settings.max_runs, settings.tenant_share, settings.max_runs_per_user)
        worker = Worker(resources, live, run_slots)
        run_starts = RunStarts(database, owner, settings.lease_seconds, outbox, user_bytes)
        pending = PendingApprovals(resources, worker, run_starts)
        for start in (feature.start for feature in FEATURES if feature.start):
            started = await stack.enter_async_context(start(settings, parts.config, resources))
            resources.features[type(started)] = started
        ways_in = [make(resources) for make in parts.ways_in]
        resources.features.update({type(way): way for way in ways_in})
        readers = [*parts.readers, *(each for feature in FEATURES for each in feature.readers(resources))]
        outbox.subscribers.extend(readers)
        await stack.enter_async_context(reading(readers, database, telemetry.logger))
        chores = [chore for feature in FEATURES for chore in feature.chores(resources)]
        retention = settings.retention_days and settings.retention_days * 86400
        chores += (
            tidying(resources, retention),
            Chore(1, pending.catch_up),
            Chore(1, resources.reports.keep_up, at_once=1),
        )
        await stack.enter_async_context(worker.running(chores))
        yield Service(
            settings,
            resources,
            worker,
            live,
            run_starts,
            pending,
            run_slots,
            user_bytes,
            Gate(
                Tenants(database), settings.admin_key, settings.token_secrets, settings.metrics_token, ways_in
            ),
            Limits(settings),
            telemetry,
            [feature.conversation_fields for feature in FEATURES if feature.conversation_fields],
        )


def _deadlines(settings: Settings) -> Deadlines:
    """A silent connection is given up, and its locks freed, before the leases behind them run out."""
    half_a_lease = settings.lease_seconds / 2
    work = settings.database_seconds or min(max(half_a_lease, 2), 10)
    return Deadlines(work, min(max(half_a_lease, 0.5), work), settings.report_seconds)

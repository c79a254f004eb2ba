"""Builds one replica from its settings, and serves it."""

import contextlib
import gc
import logging
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Mapping
from functools import partial
from pathlib import Path
from types import FrameType
from typing import TextIO

import uvicorn

from ninefold.agents.config import Config, Secrets
from ninefold.agents.lint import ABOUT_IDENTITY, lint
from ninefold.agents.loading import open_agents, require_descriptions
from ninefold.api.access import Service
from ninefold.api.app import build_app
from ninefold.api.connections import protocol_with_deadline
from ninefold.api.limits import Limits
from ninefold.auth.callers import Gate
from ninefold.errors import SetupError
from ninefold.runs.following import LINGER_SECONDS
from ninefold.runs.replica import Replica
from ninefold.runs.reports import DatabaseFaults, start_at_zero
from ninefold.runs.resources import Resources
from ninefold.settings import Settings
from ninefold.shares import Shares
from ninefold.store.database import Database, Deadlines, parse_url
from ninefold.store.journal import Journal
from ninefold.store.migrate import migrate, require_current
from ninefold.store.openings import Openings
from ninefold.store.snapshots import Snapshots
from ninefold.store.standing import Standings
from ninefold.store.tenants import Tenants
from ninefold.telemetry import Telemetry
from ninefold.telemetry.logs import LibraryLogs, open_log
from ninefold.telemetry.metrics import Metrics
from ninefold.telemetry.output import Output
from ninefold.telemetry.secrets import Redactor, named_like_secrets
from ninefold.telemetry.traces import open_traces


@contextlib.asynccontextmanager
async def open_service(
    settings: Settings,
    config: Config,
    folder: Path,
    environment: Mapping[str, str],
    log_stream: TextIO,
    *,
    may_migrate: bool = True,
) -> AsyncIterator[Service]:
    """Checks everything before it touches the database, so a bad configuration stores nothing."""
    url, metrics, configured = parse_url(settings.database_url), Metrics(), Secrets(environment)
    async with contextlib.AsyncExitStack() as stack:
        agents = await stack.enter_async_context(open_agents(config, folder, configured, metrics))
        require_descriptions(config, agents.values())
        start_at_zero(metrics, agents.values())
        known = [*configured.values, settings.admin_key, settings.token_secret, settings.metrics_token]
        # Logs lose what only looks secret too. Results do not: a guess could garble a real answer.
        suspected = [url.password, *named_like_secrets(environment)]
        output = stack.enter_context(contextlib.closing(Output(log_stream, partial(metrics.lost, "log"))))
        log = open_log(output, Redactor(known + suspected), log_content=settings.log_content)

        for finding in lint(config, agents):
            if finding.rule in ABOUT_IDENTITY:
                log.warning(finding.rule, place=finding.place, detail=finding.problem)

        traces = await stack.enter_async_context(open_traces(environment, metrics))
        await (migrate(url) if may_migrate else require_current(url))
        database = Database(
            url,
            connections=settings.database_connections,
            reports_at_once=settings.max_reports or max(settings.database_connections // 5, 1),
            deadlines=_deadlines(settings),
            on_fault=DatabaseFaults(log, metrics),
        )
        stack.push_async_callback(database.close)
        owner = secrets.token_hex(6)
        resources = Resources(
            agents=agents,
            database=database,
            journal=Journal(database, owner, settings.lease_seconds),
            openings=Openings(database, owner, settings.lease_seconds),
            standings=Standings(database),
            snapshots=Snapshots(database),
            telemetry=Telemetry(log, metrics, traces),
            redact=Redactor(known),
            approval_seconds=settings.approval_seconds,
            max_conversation_bytes=settings.max_conversation_bytes,
        )
        retention = settings.retention_days and settings.retention_days * 86400
        runs = Shares("runs", settings.max_runs, settings.tenant_share, settings.max_runs_per_user)
        replica = Replica(resources, runs=runs, retention_seconds=retention)
        await stack.enter_async_context(replica.running())
        gate = Gate(Tenants(database), settings.admin_key, settings.token_secret)
        yield Service(replica, gate, Limits(settings), settings.metrics_token)


def _deadlines(settings: Settings) -> Deadlines:
    """A silent connection is given up, and its locks freed, before the leases behind them run out."""
    half_a_lease = settings.lease_seconds / 2
    work = settings.database_seconds or min(max(half_a_lease, 2), 10)
    return Deadlines(work, min(max(half_a_lease, 0.5), work), settings.report_seconds)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


class Server(uvicorn.Server):
    def __init__(self, service: Service, cors_origins: list[str]) -> None:
        self._replica = service.replica
        super().__init__(
            uvicorn.Config(
                build_app(service, cors_origins),
                # Long enough for a late body to get its 408 first.
                http=protocol_with_deadline(service.limits.body_seconds + 2, service.limits.header_bytes),
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                backlog=4096,
                timeout_keep_alive=75,  # longer than load balancers keep an idle connection
                timeout_graceful_shutdown=LINGER_SECONDS + 2,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Drains while the port is still open, so that /readyz can say so."""
        await self._replica.drain()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, does not raise the signal again: what was opened is closed first."""
        if self.should_exit and sig == signal.SIGINT:
            raise KeyboardInterrupt
        self.should_exit = True


async def serve(service: Service, settings: Settings, listener: socket.socket) -> None:
    log = service.replica.resources.telemetry.log
    logging.basicConfig(handlers=[LibraryLogs(log)], force=True)
    host, port = listener.getsockname()[:2]
    log.info("serving", host=host, port=port, agents=list(service.replica.resources.agents))
    server = Server(service, settings.cors_origins)
    # What the start has built lives for ever, and a run's objects are mostly freed by their counts.
    gc.freeze()
    gc.set_threshold(50_000)
    await server.serve([listener])

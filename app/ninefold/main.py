"""Serves one replica in a process of its own, whose logging, signals and garbage collection it sets up."""

import gc
import logging
import signal
import socket
from types import FrameType

import uvicorn
from fastapi import APIRouter

from ninefold.api.connections import protocol_with_deadline
from ninefold.api.replica import Service
from ninefold.asgi import build_app
from ninefold.errors import SetupError
from ninefold.service.subscription import LINGER_SECONDS
from ninefold.settings import Settings
from ninefold.telemetry.logs import LibraryLogs


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


class Server(uvicorn.Server):
    def __init__(
        self, service: Service, cors_origins: list[str], root_path: str = "", site: APIRouter | None = None
    ) -> None:
        self._worker, traces, limits = service.worker, service.telemetry.traces, service.limits
        app = build_app(service, cors_origins, root_path=root_path, tracer_provider=traces.provider)
        if site:
            app.include_router(site)
        super().__init__(
            uvicorn.Config(
                app,
                # Long enough for a late body to get its 408 first.
                http=protocol_with_deadline(
                    limits.body_seconds + 2, limits.header_bytes, limits.send_seconds
                ),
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
        await self._worker.drain()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, does not raise the signal again: what was opened is closed first."""
        if self.should_exit and sig == signal.SIGINT:
            raise KeyboardInterrupt
        self.should_exit = True


async def serve(
    service: Service, settings: Settings, listener: socket.socket, site: APIRouter | None = None
) -> None:
    """`site` has routes to serve beside the service's own."""
    logger = service.telemetry.logger
    logging.basicConfig(handlers=[LibraryLogs(logger)], force=True)
    host, port = listener.getsockname()[:2]
    logger.info("serving", host=host, port=port, agents=list(service.resources.agents))
    server = Server(service, settings.cors_origins, settings.root_path, site)
    # What the start has built lives for ever, and a run's objects are mostly freed by their counts.
    gc.freeze()
    gc.set_threshold(50_000)
    await server.serve([listener])

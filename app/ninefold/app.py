"""The service as a Python object: settings in, an ASGI app and its lifespan out."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, ClassVar, TextIO

from fastapi import FastAPI

from ninefold.agents.config import read_config
from ninefold.asgi import build_app
from ninefold.assembly import open_service
from ninefold.errors import SetupError
from ninefold.settings import read_settings
from ninefold.telemetry.traces import new_tracer_provider
from ninefold.telemetry.workers import added_up_with_other_workers


class Ninefold:
    """One replica, to be served alone or mounted in another app.

    Each keyword is a setting, named like its variable without `NINEFOLD_`, and wins over that variable. It
    changes nothing of the process: no logger, signal handler, metrics registry or garbage collector.
    """

    _running: ClassVar[set["Ninefold"]] = set()

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        migrate: bool = True,
        log_stream: TextIO | None = None,
        **settings: Any,
    ) -> None:
        self.settings = read_settings(**settings)
        self._path = Path(config or self.settings.config).absolute()
        self._config = read_config(self._path)
        self._migrate = migrate
        self._log_stream = log_stream
        self._was_given_its_database = "database_url" in settings
        self._tracer_provider = new_tracer_provider(os.environ)
        self.app = build_app(
            None,
            self.settings.cors_origins,
            root_path=self.settings.root_path,
            tracer_provider=self._tracer_provider,
            lifespan=self.lifespan,
        )

    @contextlib.asynccontextmanager
    async def lifespan(self, app: FastAPI | None = None) -> AsyncIterator[None]:
        """Starts the replica, and at the end drains and closes it. It can be entered again afterwards."""
        with self._counted_as_running():
            async with open_service(
                self.settings,
                self._config,
                self._path.parent,
                os.environ,
                self._log_stream or sys.stderr,
                may_migrate=self._migrate,
                tracer_provider=self._tracer_provider,
            ) as self.app.state.service:
                metrics = self.app.state.service.telemetry.metrics
                async with added_up_with_other_workers(metrics, f"{self._path} {len(self._running)}"):
                    try:
                        yield
                    finally:
                        await self.drain()

    async def drain(self) -> None:
        """Takes no more runs, lets writes under way finish, and hands every run over to other replicas."""
        if service := self.app.state.service:
            await service.worker.drain()

    @contextlib.contextmanager
    def _counted_as_running(self) -> Iterator[None]:
        for other in list(self._running):
            if other is self:
                raise SetupError("This Ninefold is running already. Enter its lifespan only once at a time.")
            is_shared = other.settings.database_url == self.settings.database_url
            is_meant = self._was_given_its_database and other._was_given_its_database
            if is_shared and not is_meant and other._path != self._path:
                raise SetupError(
                    f"{self._path} and {other._path} would share one database, and so take over each "
                    "other's runs. Give each Ninefold a database_url of its own."
                )
        self._running.add(self)
        try:
            yield
        finally:
            self.app.state.service = None
            self._running.remove(self)

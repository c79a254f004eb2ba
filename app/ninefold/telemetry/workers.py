"""Adds up the metrics of a server's worker processes, as under `uvicorn --workers 2`.

Workers share one port, and any of them may answer a scrape. So each keeps a file of its counts in a common
folder, and answers with the sum of all files. A worker's file outlives it, so no counter ever falls.

prometheus_client's own multiprocess mode cannot be used: a variable must turn it on before the first import,
and it would take over the host's metrics too.
"""

import asyncio
import hashlib
import json
import multiprocessing
import operator
import os
import shutil
import tempfile
import uuid
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from prometheus_client import Metric

from ninefold.errors import SetupError
from ninefold.telemetry.metrics import Metrics

_SAVE_SECONDS = 1
_SILENT_SECONDS = 30  # A worker whose file is older has ended, and its gauges no longer count.
_STARTED = "process_start_time_seconds"  # Alerts read it as the time since which the counters count.
_COMBINE: dict[str, Callable[[float, float], float]] = {_STARTED: min, "agent_step_ceiling": max}


@asynccontextmanager
async def added_up_with_other_workers(metrics: Metrics, service: str) -> AsyncIterator[None]:
    """`service` tells it from any other service in the same processes."""
    is_worker = multiprocessing.parent_process() or "gunicorn" in os.environ.get("SERVER_SOFTWARE", "")
    if not is_worker:
        yield
        return
    files = _Files(metrics, service)
    metrics.source, saving = files.collect, asyncio.create_task(files.keep_saving())
    try:
        yield
    finally:
        saving.cancel()
        with metrics.harmless():
            files.close()


class _Files:
    def __init__(self, metrics: Metrics, service: str) -> None:
        name = hashlib.sha256(f"{os.getppid()} {service}".encode()).hexdigest()[:24]
        self._metrics = metrics
        try:
            self._folder = Path(tempfile.gettempdir(), f"ninefold-metrics-{name}")
            self._own = self._folder / f"{uuid.uuid4().hex}.json"
            self._save()
        except OSError as error:
            raise SetupError(f"Workers share their metrics in a folder: {error}. Set TMPDIR.") from None

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            with self._metrics.harmless():
                self._save()

    def collect(self) -> Iterable[Metric]:
        """Even its own counts are read from its file, so that no other worker can answer with less."""
        with self._metrics.harmless():
            self._save()
        families: dict[str, Metric] = {}
        values: dict[tuple[str, str, Any], float] = {}
        for path, is_alive in self._all().items():
            for family, text, kind, samples in json.loads(path.read_bytes()):
                families.setdefault(family, Metric(family, text, kind))
                combine = _COMBINE.get(family, operator.add)
                for name, labels, value in (
                    samples if is_alive or kind != "gauge" or family == _STARTED else ()
                ):
                    key = family, name, tuple(labels.items())
                    values[key] = combine(values[key], value) if key in values else value
        for (family, name, labels), value in values.items():
            families[family].add_sample(name, dict(labels), value)
        return families.values()

    def close(self) -> None:
        """The last worker to end removes the folder."""
        self._save()
        others_are_alive = sum(self._all().values()) > 1
        os.utime(self._own, (0, 0))
        if not others_are_alive:
            shutil.rmtree(self._folder)

    def _save(self) -> None:
        own = [
            (each.name, each.documentation, each.type, [sample[:3] for sample in each.samples])
            for each in self._metrics.own()
        ]
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (draft := self._own.with_suffix(".new")).write_text(json.dumps(own))
        draft.replace(self._own)

    def _all(self) -> dict[Path, bool]:
        """Each worker's file, and whether that worker is alive."""
        since = self._own.stat().st_mtime - _SILENT_SECONDS
        return {path: path.stat().st_mtime > since for path in sorted(self._folder.glob("*.json"))}

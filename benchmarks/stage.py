"""Starts the contenders, the stand-in model and a durable PostgreSQL, and reads what they have used."""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import shop
from tests.support.client import Client, eventually
from tests.support.ports import free_port
from tests.support.postgres import Cluster, new_database, query
from tests.support.service import ROOT, ninefold

PEERS = {"LangGraph": "on_langgraph", "Agno": "on_agno", "Pydantic AI": "on_pydantic_ai"}


@dataclass
class Server:
    url: str
    process: psutil.Process
    database: str = ""
    key: str = "none"

    @property
    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    @property
    def peak_megabytes(self) -> float:
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])
            * 1024
            / 1e6
        )


class Stage(ExitStack):
    def __enter__(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.cluster = self.enter_context(Cluster(durable=True))
        self.model = self._start([sys.executable, "-m", "benchmarks.model"])
        (self.folder / "ninefold.toml").write_text(
            f'providers.mistral.base_url = "{self.model.url}/v1"\n'
            'toolsets.shop.python = "benchmarks.ninefold_tools"\n'
            '[agents.support]\nprovider = "mistral"\nmodel = "mistral-small-2603"\ntoolsets = ["shop"]\n'
            f'instructions = "{shop.INSTRUCTIONS}"\n'
        )
        return self

    def ninefold(self, code: Path = ROOT / "app", **settings: object) -> Server:
        """As it ships: with authentication, guards, logs, metrics and durable commits."""
        database = self.enter_context(new_database(self.cluster.url))
        settings |= {"NINEFOLD_DATABASE_URL": database, "PYTHONPATH": os.pathsep.join(map(str, (code, ROOT)))}
        made = ninefold("tenant", "create", "acme", cwd=self.folder, fresh=True, **settings)
        server = self._start([sys.executable, "-m", "ninefold", "serve", "--port"], **settings)
        server.database, server.key = database, made.stdout.split()[-1]
        return server

    def peer(self, name: str) -> Server:
        database = self.enter_context(new_database(self.cluster.url))
        command = [ROOT / ".venv-bench/bin/python", "-m", "uvicorn", f"benchmarks.peers.{PEERS[name]}:app"]
        return self._start(
            [*command, "--no-access-log", "--port"], DATABASE_URL=database, MODEL_URL=self.model.url
        )

    @property
    def database_cpu(self) -> float:
        main = psutil.Process(self.cluster.pid)
        total = sum(main.cpu_times()[:4])  # with the children that have ended
        for child in main.children():
            with suppress(psutil.NoSuchProcess):
                total += sum(child.cpu_times()[:2])
        return total

    @property
    def commits(self) -> int:
        """Transactions that wrote: only they are given an id."""
        return int(query(self.cluster.url, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text")[0][0])

    def _start(self, command: list, **variables: object) -> Server:
        port = free_port()
        # Nothing of the caller's environment, which might turn a peer's hosted tracing on.
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)} | {
            k: str(v) for k, v in variables.items()
        }
        log = self.folder / f"{port}.log"
        output = self.enter_context(log.open("w"))
        process = subprocess.Popen(
            [*command, str(port)], cwd=self.folder, env=environment, stdout=output, stderr=output
        )
        self.enter_context(process)
        self.callback(process.kill)

        def is_up() -> bool:
            assert process.poll() is None, log.read_text()
            return Client(f"http://127.0.0.1:{port}").is_up("/healthz")

        eventually(is_up, 120)
        return Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid))

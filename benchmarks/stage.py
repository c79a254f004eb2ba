"""Starts the contenders, the stand-in model and a durable PostgreSQL, and reads what they have used."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks import shop
from tests.support.checkout import ROOT
from tests.support.client import Client, eventually
from tests.support.ports import free_port
from tests.support.postgres import Cluster, new_database, query
from tests.support.processes import ninefold

PEERS = {"LangGraph": "on_langgraph", "Agno": "on_agno", "Pydantic AI": "on_pydantic_ai"}
SERVE = [sys.executable, "-m", "ninefold", "serve", "--port"]
# These are the settings of Ninefold's own server.
UVICORN = "--loop uvloop --http httptools --ws none --backlog 4096 --timeout-keep-alive 75 --no-access-log"
CONFIG = """
providers.mistral.base_url = "{model}/v1"
{toolset}
[agents.support]
provider = "mistral"
model = "mistral-small-2603"
toolsets = ["shop"]
"""


@dataclass
class Server:
    url: str
    process: psutil.Process
    database: str = ""
    key: str = "none"
    variables: dict[str, object] = field(default_factory=dict)

    @property
    def cpu(self) -> float:
        """Linux's clock for that process, which is much finer than the ticks that psutil reads."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def until_reported(self) -> None:
        """Filling the reports is part of a conversation's cost, so a measure of CPU waits for it."""
        flag = "SELECT FROM information_schema.columns WHERE column_name = 'is_reported'"
        if self.database and query(self.database, flag):  # A peer has none, nor has an old commit.
            unread = "SELECT FROM conversations WHERE NOT is_reported LIMIT 1"
            eventually(lambda: time.sleep(0.2) or not query(self.database, unread), 600)

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6

    def client(self) -> Client:
        return Client(self.url, self.key)

    def take_counts(self) -> Counter[str]:
        """What a stand-in has seen since it was last asked."""
        with self.client() as client:
            return Counter(client.delete("/counts").json())


class Stage(ExitStack):
    def __enter__(self):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.cluster = self.enter_context(Cluster(durable=True))
        self._databases: set[str] = set()
        self.model = self.start_module("benchmarks.model")
        return self

    def ninefold(
        self,
        config: str = "",
        *,
        instructions: str = f'instructions = "{shop.INSTRUCTIONS}"',
        toolset: str = 'toolsets.shop.python = "benchmarks.ninefold_tools"',
        code: Path = ROOT / "app",
        **settings: object,
    ) -> Server:
        """As it ships, on a database of its own. `config` is TOML that goes on from the agent's table."""
        database = self.enter_context(new_database(self.cluster.url))
        path = self.folder / f"{_name_of(database)}.toml"
        path.write_text(f"{CONFIG.format(model=self.model.url, toolset=toolset)}{instructions}\n{config}")
        settings |= {"NINEFOLD_CONFIG": path, "NINEFOLD_DATABASE_URL": database}
        settings |= {"PYTHONPATH": os.pathsep.join(map(str, (code, ROOT)))}
        made = ninefold("tenant", "create", "acme", cwd=self.folder, fresh=True, **settings)
        return self._start(SERVE, settings, database, made.stdout.split()[-1])

    def replica_of(self, server: Server) -> Server:
        return self._start(SERVE, server.variables, server.database, server.key)

    def peer(self, name: str) -> Server:
        database = self.enter_context(new_database(self.cluster.url))
        command = [ROOT / ".venv-bench/bin/python", "-m", "uvicorn", f"benchmarks.peers.{PEERS[name]}:app"]
        variables = {"DATABASE_URL": database, "MODEL_URL": self.model.url}
        return self._start([*command, *UVICORN.split(), "--port"], variables, database)

    def embedding_model(self) -> Server:
        """It is given the caller's environment, which may say how to reach the model hub."""
        command = [ROOT / ".venv-bench/bin/python", "-m", "benchmarks.embedding_model"]
        return self._start(command, dict(os.environ))

    def start_module(self, name: str) -> Server:
        return self._start([sys.executable, "-m", name], {})

    def database_cpu(self, server: Server) -> float:
        """That of PostgreSQL, without its connections to the other servers, which poll while idle."""
        others = {_name_of(each) for each in self._databases - {server.database}}
        main = psutil.Process(self.cluster.pid)
        total = sum(main.cpu_times()[:4])  # This includes the children that have ended.
        for child in main.children():
            with suppress(psutil.NoSuchProcess):
                if others.isdisjoint(" ".join(child.cmdline()).split()):
                    total += sum(child.cpu_times()[:2])
        return total

    @property
    def commits(self) -> int:
        """Transactions that wrote: only they are given an id."""
        return int(query(self.cluster.url, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text")[0][0])

    def _start(self, command: list, variables: dict, database: str = "", key: str = "none") -> Server:
        self._databases |= {database} - {""}
        port = free_port()
        # Nothing of the caller's environment, which might turn a peer's hosted tracing on.
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
        environment |= {name: str(value) for name, value in variables.items()}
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
        return Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid), database, key, variables)


def _name_of(database: str) -> str:
    return database.rpartition("/")[2]

"""The real service on a real socket: in a thread, where tests can see its tools, or as a process."""

import asyncio
import io
import json
import math
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import tomllib
import types
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from ninefold import main
from ninefold.agents.config import Config
from ninefold.settings import Settings
from tests.support import postgres
from tests.support.client import ADMIN_KEY, TOKEN_SECRET, Client, eventually
from tests.support.forks import Fork
from tests.support.ports import free_port

PROVIDER_KEY = "the-provider-key-of-the-tests"
ROOT = Path(__file__).parents[2]

# This marks a test whose SQL is all run on both databases by other tests.
on_one_database = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def as_module(tools):
    module = types.ModuleType(f"tools_{secrets.token_hex(4)}")
    vars(module).update({f"tool_{number}": each for number, each in enumerate(tools)})
    sys.modules[module.__name__] = module
    return module.__name__


def config_for(
    model_url,
    tools=(),
    agent=None,
    provider=None,
    providers=None,
    toolsets=None,
    agents=None,
    caps=None,
    webhooks=None,
):
    toolsets = ({"shop": {"python": as_module(tools)}} if tools else {}) | (toolsets or {})
    mistral = {"base_url": f"{model_url}/v1", "api_key_env": "PROVIDER_KEY", "backoff": 0.001} | (
        provider or {}
    )
    base = {
        "provider": "mistral",
        "model": "small-2603",
        "instructions": "Be brief.",
        "toolsets": list(toolsets),
    }
    return {
        "providers": {"mistral": mistral} | (providers or {}),
        "toolsets": toolsets,
        "agents": {name: base | each for name, each in ({"support": agent or {}} | (agents or {})).items()},
        "caps": caps or {},
        "webhooks": webhooks or {},
    }


def sql(database_url, statement):
    if not database_url.startswith("sqlite"):
        return postgres.query(database_url, statement)
    with (
        closing(sqlite3.connect(database_url.removeprefix("sqlite:///"), timeout=10)) as connection,
        connection,
    ):
        return connection.execute(statement).fetchall()


class InThread:
    def __init__(self, config, database_url, settings=None, environment=None, folder=ROOT):
        given = {"admin_key": ADMIN_KEY, "token_secret": TOKEN_SECRET} | (settings or {})
        self.settings = Settings(database_url=database_url, **given)
        self._log, started = io.StringIO(), Future()
        listener = main.listen("127.0.0.1", 0)
        # uvloop sets this in a real server. Without it, each answer on a kept connection waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        environment = {"PROVIDER_KEY": PROVIDER_KEY} | (environment or {})

        async def run():
            try:
                loaded = Config.model_validate(config)
                async with main.open_service(
                    self.settings, loaded, folder, environment, self._log
                ) as service:
                    self.service = service
                    self.uvicorn = main.Server(service, self.settings.cors_origins)
                    started.set_result(None)
                    await self.uvicorn.serve([listener])
            except Exception as error:
                listener.close()
                started.set_exception(error)

        self._thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
        self._thread.start()
        started.result(60)

    def logs(self, event=None):
        lines = map(json.loads, self._log.getvalue().splitlines())
        return [line for line in lines if event in (None, line["event"])]

    def stop(self):
        self.uvicorn.should_exit = True
        self._thread.join(60)
        assert not self._thread.is_alive(), "the service did not stop"


def unpack(commit, folder):
    """Puts the files of a commit of this repository in a folder."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def clean_environment(**more):
    """Nothing of the developer's own may leak in: with a real key, the demo would call Mistral."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NINEFOLD_", "MISTRAL_", "OTEL_"))}
    return kept | {"NO_COLOR": "1", "COLUMNS": "200"} | {name: str(value) for name, value in more.items()}


def ninefold(*arguments, cwd, stdin="", timeout=90, fresh=False, **environment):
    """Runs a command to its end. Only a `fresh` interpreter shows that it imports all that it needs."""
    command = [sys.executable, "-m", "ninefold", *map(str, arguments)]
    start, env = subprocess.Popen if fresh else Fork, clean_environment(**environment)
    with ExitStack() as stack:
        typed, out, err = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3))
        typed.write(stdin)
        typed.seek(0)
        process = start(command, cwd=cwd, env=env, stdin=typed, stdout=out, stderr=err)
        stack.callback(process.kill)
        code = process.wait(timeout)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(command, code, out.read(), err.read())


class Process:
    """`ninefold serve`, or another server, in `folder`. It can be killed, and started again on its port."""

    def __init__(self, folder, *arguments, fresh=True, module="ninefold", prefix="", **environment):
        self.folder, self.port = folder, free_port()
        self._start = subprocess.Popen if fresh else Fork
        self.url = f"http://127.0.0.1:{self.port}{prefix}"
        self._command = [
            sys.executable,
            "-m",
            module,
            *(arguments or ["serve"]),
            "--port",
            str(self.port),
        ]
        self._environment = clean_environment(**{"NINEFOLD_ADMIN_KEY": ADMIN_KEY} | environment)
        self._output = folder / f"{self.port}.log"
        self.launch()

    def launch(self):
        with self._output.open("a") as output:
            self.process = self._start(
                self._command, cwd=self.folder, env=self._environment, stdout=output, stderr=output
            )

    def is_ready(self):
        assert self.process.poll() is None, self.output
        with Client(self.url) as client:
            return client.is_up("/readyz")

    def ready(self):
        eventually(self.is_ready, 90)
        return self

    @property
    def output(self):
        return self._output.read_text()

    def cap(self, more_bytes, more_seconds):
        """From now on it may take only this much more memory and processor time. Linux only."""
        process = psutil.Process(self.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + more_bytes] * 2)
        process.rlimit(psutil.RLIMIT_CPU, [math.ceil(sum(process.cpu_times()[:2])) + more_seconds] * 2)

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


def write_config(folder, model_url, tools_source=None, agent="", provider="", toolsets=""):
    if tools_source:
        (folder / "shop_tools.py").write_text(tools_source)
        toolsets += '[toolsets.shop]\npython = "shop_tools.py"\n'
    names = list(tomllib.loads(toolsets).get("toolsets", ()))
    (folder / "ninefold.toml").write_text(
        f'[providers.mistral]\nbase_url = "{model_url}/v1"\nbackoff = 0.001\n{provider}\n'
        f'[agents.support]\nprovider = "mistral"\nmodel = "small-2603"\n'
        f'instructions = "Be brief."\n{f"toolsets = {names}" if names else ""}\n{agent}\n{toolsets}'
    )

"""The real command line, in a process of its own."""

import math
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack

import psutil

from tests.support.client import ADMIN_KEY, Client, eventually
from tests.support.forks import Fork
from tests.support.ports import free_port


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
        self._command = [sys.executable, "-m", module, *(arguments or ["serve"]), "--port", str(self.port)]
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

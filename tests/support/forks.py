"""Real processes that start at once, because they are forked from one that has done the slow imports."""

import atexit
import contextlib
import functools
import gc
import importlib
import os
import runpy
import signal
import socket
import subprocess
import sys
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

SLOW_IMPORTS = [
    "ninefold.cli",
    "ninefold.main",
    "uvloop",
    "aiosqlite",
    "mistralai.client.chat",
    "mcp.server.mcpserver",
]


class Fork:
    """Like `subprocess.Popen`, for `python -m MODULE ...` or `python FILE ...` with files as its streams."""

    def __init__(self, command, *, cwd, env=None, stdin=None, stdout=None, stderr=None):
        self.args, self.returncode = command, None
        self._line, far_end = Pipe()
        with far_end, Path(os.devnull).open() as nothing:
            streams = [(stdin or nothing).fileno(), stdout.fileno() if stdout else 1]
            streams.append(stderr.fileno() if stderr else 2)
            socket.send_fds(_parent(), [b"."], [far_end.fileno(), *streams])
        self._line.send((command[1:], cwd, env or dict(os.environ)))
        self.pid = self._line.recv()

    def poll(self, timeout=0):
        if self.returncode is None and self._line.poll(timeout):
            with self._line:
                self.returncode = self._line.recv()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@functools.cache
def _parent():
    """A socket to the process that forks, which ends when the socket is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _fork_on_request():
    """Returns only in a new process, with that process's arguments."""
    requests = socket.socket(fileno=0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if not os.fork():
            requests.detach()
            return _fork_and_watch(*descriptors)
        for each in descriptors:
            os.close(each)
    os._exit(0)


def _fork_and_watch(line, *streams):
    """Only a process's parent can learn how it ended, so one stays behind to tell the test."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with Connection(line) as test:
        arguments, folder, environment = test.recv()
        if pid := os.fork():
            test.send(pid)
            test.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    return arguments


if __name__ == "__main__":
    gc.disable()
    for name in SLOW_IMPORTS:
        importlib.import_module(name)
    importlib.import_module("ninefold.asgi").build_app(None, []).openapi()  # This prepares every route.
    gc.freeze()
    gc.enable()
    sys.argv = _fork_on_request()
    if sys.argv[0] == "-m":
        sys.path.insert(0, str(Path.cwd()))
        del sys.argv[0]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")

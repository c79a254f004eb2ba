"""A real PostgreSQL that the tests start and stop themselves."""

import asyncio
import os
import secrets
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import asyncpg
from sqlalchemy import make_url

from tests.support.ports import free_port


def find_binaries():
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Cluster:
    def __init__(self, *, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="ninefold-pg-"))
        self.port = free_port()
        self.url = f"postgresql://ninefold@127.0.0.1:{self.port}/postgres"
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if durable else 'off'}"
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        self._run("initdb", "-U", "ninefold", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def start(self, options=""):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{self._options} {options}")

    def stop(self):
        self._run("pg_ctl", "stop", "-w", "-m", "fast")

    def crash(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    @property
    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def _run(self, program, *arguments):
        command = [find_binaries() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def run_aside(coroutine):
    """Runs it in another thread, because an open browser keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def query(url, sql, *values):
    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return [tuple(row) for row in await connection.fetch(sql, *values)]
        finally:
            await connection.close()

    return run_aside(fetch())


@contextmanager
def new_database(server_url, copy_of=None):
    name = f"test_{secrets.token_hex(6)}"
    template = f" TEMPLATE {make_url(copy_of).database}" if copy_of else ""
    query(server_url, f"CREATE DATABASE {name}{template}")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        query(server_url, f"DROP DATABASE {name} WITH (FORCE)")


def set_read_only(url, is_read_only):
    """As a failover does it: new connections cannot write, and the old ones end."""
    name, server = make_url(url).database, make_url(url).set(database="template1").render_as_string(False)
    query(server, f"ALTER DATABASE {name} SET default_transaction_read_only = {is_read_only}")
    if is_read_only:
        query(server, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)

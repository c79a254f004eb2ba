"""A real PgBouncer on loopback, which the tests start and stop themselves."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.client import eventually
from tests.support.ports import free_port, is_listening


@contextmanager
def pooler(database_url, **settings):
    """Gives the URL of the same database through a pooler, in transaction mode unless `settings` differ."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("PgBouncer is not installed")
    target, port = make_url(database_url), free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "any",
        "pool_mode": "transaction",
        "default_pool_size": 4,
        "server_round_robin": 1,  # A client seldom gets the same backend twice.
    } | settings
    login = f"user={target.username}" + (f" password={target.password}" if target.password else "")
    lines = ["[databases]", f"* = host={target.host} port={target.port or 5432} {login}", "[pgbouncer]"]
    with tempfile.TemporaryDirectory(prefix="ninefold-pooler-") as folder:
        Path(folder).chmod(0o755)
        config = Path(folder, "pgbouncer.ini")
        config.write_text("\n".join([*lines, *(f"{name} = {value}" for name, value in settings.items()), ""]))
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        with subprocess.Popen([program, "--quiet", config], user=user) as process:
            try:
                eventually(lambda: is_listening(port))
                yield f"postgresql://{target.username}@127.0.0.1:{port}/{target.database}"
            finally:
                process.kill()

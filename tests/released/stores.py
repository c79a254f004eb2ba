"""What the script that freezes a release and the tests that open its stores have in common."""

import asyncio
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import asyncpg

from tests.support.configs import write_config
from tests.support.postgres import find_binaries

HERE = Path(__file__).parent
_ROUTED = """
[agents.routed]
provider = "mistral"
model = "small-2603"
instructions = "Be brief."
toolsets = ["shop"]
router = true
"""


def write_agents(folder, model_url):
    write_config(folder, model_url, (HERE / "tools.py").read_text())
    with (folder / "ninefold.toml").open("a") as config:
        config.write(_ROUTED)


def kind_of(database_url):
    return "sqlite" if database_url.startswith("sqlite") else "postgresql"


def dump(database_url):
    """The whole database as SQL."""
    if kind_of(database_url) == "sqlite":
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    command = [find_binaries() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", database_url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.sub(r"^(--.*|\\.*|)\n", "", text, flags=re.MULTILINE)


def restore(database_url, script):
    if kind_of(database_url) == "sqlite":
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)
        return

    async def run():
        connection = await asyncpg.connect(database_url)
        await connection.execute(script)
        await connection.close()

    asyncio.run(run())

"""What the script that freezes a release and the tests that open its stores have in common."""

import asyncio
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import asyncpg

from tests.support.configs import write_config
from tests.support.postgres import find_binaries
from tests.support.receiver import secret

HERE = Path(__file__).parent
A_CENTURY = 100 * 365 * 86400  # Whatever can run out is given this long, so that a frozen store never does.
SECRETS = {
    "NINEFOLD_ENCRYPTION_KEYS": "the-encryption-key-of-the-frozen-stores",
    "HOOK_SECRET": secret("first"),
}
_ROUTED = """
[agents.routed]
provider = "mistral"
model = "small-2603"
instructions = "Be brief."
toolsets = ["shop"]
router = true
max_steps = 6
"""


def write_agents(folder, model_url, webhook_url=None):
    """With a webhook's address, it adds the agent `desk`, which uses what storage format 2 brought."""
    write_config(folder, model_url, (HERE / "tools.py").read_text(), agent="max_steps = 6")
    with (folder / "ninefold.toml").open("a") as config:
        config.write(_ROUTED)
        if webhook_url:
            shutil.copytree(HERE / "desk", folder, dirs_exist_ok=True)
            config.write((HERE / "desk/agent.toml").read_text().replace("WEBHOOK_URL", webhook_url))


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


def _as_far_as(today, released):
    """Today's answer without the fields that have been added since."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {name: _as_far_as(today[name], each) for name, each in released.items() if name in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(_as_far_as, today, released))
    return today


def assert_same_answers(api, released):
    for path, answer in released.items():
        today = api.get(path).json()
        assert _as_far_as(today, answer) == answer, path
        if path.endswith("/transcript"):
            assert json.dumps(today) == json.dumps(answer)  # in the same order too

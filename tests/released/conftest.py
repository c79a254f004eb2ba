import json
import time

import pytest

from ninefold.agents.config import read_config
from tests.released.stores import HERE, SECRETS, kind_of, restore, write_agents
from tests.support.client import Client
from tests.support.databases import sql
from tests.support.receiver import Receiver
from tests.support.service import InThread


@pytest.fixture
def receiver(stack):
    made = Receiver()
    stack.callback(made.close)
    return made


@pytest.fixture
def replica(request, database, tmp_path, monkeypatch):
    """Starts today's server, and gives its address. On SQLite it is a thread, so that the test is quick."""
    threads, processes = [], []
    spawn = request.getfixturevalue("spawn") if kind_of(database) == "postgresql" else None
    monkeypatch.setenv("LEDGER", str(tmp_path / "ledger"))

    def start():
        if spawn:
            processes.append(spawn(NINEFOLD_DATABASE_URL=database, **SECRETS).ready())
            return processes[-1].url
        config = read_config(tmp_path / "ninefold.toml")
        settings = {"encryption_keys": SECRETS["NINEFOLD_ENCRYPTION_KEYS"]}
        threads.append(InThread(config, database, settings, SECRETS, tmp_path))
        return threads[-1].url

    yield start
    for each in threads:
        each.stop()
        assert not each.logs("internal_error")
    assert not any('"internal_error"' in each.output for each in processes)


@pytest.fixture
def open_release(database, model, receiver, replica, tmp_path):
    """Gives a client of today's server on a frozen store, and what was kept beside that store."""

    def start(release):
        path = HERE / release / kind_of(database)
        kept = json.loads(path.with_suffix(".json").read_text())
        restore(database, path.with_suffix(".sql").read_text())
        sql(database, f"UPDATE receipts SET created_at = {time.time()}")  # Or they would have expired.
        write_agents(tmp_path, model.url, receiver.url if "features" in kept else None)
        api = Client(replica(), kept["key"])

        # The runs that were cut off go on by themselves, and must not take a test's scripted replies.
        globex = api.tenant("globex")
        kept["recovered"] = globex.settled({"conversation_id": kept["cut_off"]})
        for each in kept.get("features", {}).get("in_flight", {}).values():
            globex.at_rest({"conversation_id": each})
        return api, kept

    return start

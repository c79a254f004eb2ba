import json
import time

import pytest

from tests.support.client import Client
from tests.support.databases import sql
from tests.support.receiver import Receiver

pytest.register_assert_rewrite("tests.released.stores")

from tests.released.stores import HERE, SECRETS, kind_of, restore, write_agents  # noqa: E402


@pytest.fixture
def receiver(stack):
    made = Receiver()
    stack.callback(made.close)
    return made


@pytest.fixture
def open_release(database, spawn, model, receiver, tmp_path):
    """Gives a client of today's server on a frozen store, and what was kept beside that store."""
    servers = []

    def start(release):
        path = HERE / release / kind_of(database)
        kept = json.loads(path.with_suffix(".json").read_text())
        restore(database, path.with_suffix(".sql").read_text())
        sql(database, f"UPDATE receipts SET created_at = {time.time()}")  # Or they would have expired.
        write_agents(tmp_path, model.url, receiver.url if "features" in kept else None)
        servers.append(spawn(NINEFOLD_DATABASE_URL=database, LEDGER=tmp_path / "ledger", **SECRETS).ready())
        api = Client(servers[-1].url, kept["key"])

        # The runs that were cut off go on by themselves, and must not take a test's scripted replies.
        globex = api.tenant("globex")
        kept["recovered"] = globex.settled({"conversation_id": kept["cut_off"]})
        for each in kept.get("features", {}).get("in_flight", {}).values():
            globex.at_rest({"conversation_id": each})
        return api, kept

    yield start
    assert not any('"internal_error"' in server.output for server in servers)

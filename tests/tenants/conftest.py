import pytest

from tests.support.databases import every_row
from tests.tenants.backends import Backend


@pytest.fixture
def backend(stack):
    def start():
        stack.callback((started := Backend()).close)
        return started

    return start


@pytest.fixture
def templated(tmp_path):
    """Writes a template, and gives the keys of an agent that uses it."""

    def write(text, name="support.md"):
        (tmp_path / name).write_text(text)
        return {"instructions": "", "instructions_file": name}

    return write


@pytest.fixture
def kept(database, tmp_path, stack):
    """All that the replicas have kept, as one text: every table, SQLite's files, the logs and the metrics."""

    def read(*clients):
        # They stay open until the test ends, because closing one would drop the replicas' locks on it.
        files = [stack.enter_context(path.open("rb")).read() for path in tmp_path.glob("test.db*")]
        telemetry = [(each.server.logs(), each.get("/metrics").text) for each in clients]
        return f"{files} {every_row(database)} {telemetry}"

    return read

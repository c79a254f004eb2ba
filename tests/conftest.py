import gc
import json
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url
from xdist.scheduler import WorkStealingScheduling

from ninefold.store.migrate import migrate
from ninefold.testing import Sandbox, ScriptedModel

pytest.register_assert_rewrite("tests.support")

from tests.support import postgres  # noqa: E402
from tests.support.bank import Bank, obeys  # noqa: E402
from tests.support.client import Client  # noqa: E402
from tests.support.judge import judge_local, judge_mistral  # noqa: E402
from tests.support.model import Model  # noqa: E402
from tests.support.postgres import run_aside  # noqa: E402
from tests.support.service import InThread, Process, as_module, config_for, needs, write_config  # noqa: E402
from tests.support.shop import Shop  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # A real server sets the same, and replicas run in this process.


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Tests often wait for leases and timeouts, so a worker for each core would leave the cores idle."""
    return (yield) + 2


def pytest_xdist_make_scheduler(config, log):
    """Keeps a module's tests together, and lets a worker that has finished take tests from the others."""
    return WorkStealingScheduling(config, log)


def pytest_collection_modifyitems(items):
    """The tests with a timeout of their own are the longest, so they must not be left for the end."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything has been installed, a skip means that a check silently did not happen."""
    report = yield
    if report.skipped and os.environ.get("NINEFOLD_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped here: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def short_collections():
    """Replicas run in this process, where collecting the whole heap outlasts a short lease or deadline."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def postgres_binaries():
    if not postgres.find_binaries():
        pytest.skip("PostgreSQL is not installed")


@pytest.fixture(scope="session")
def postgres_server(request):
    if url := os.environ.get("NINEFOLD_TEST_POSTGRES_URL"):
        yield url
        return
    request.getfixturevalue("postgres_binaries")
    with postgres.Cluster() as cluster:
        yield cluster.url


@pytest.fixture(scope="session")
def migrated_postgres(postgres_server):
    with postgres.new_database(postgres_server) as url:
        run_aside(migrate(make_url(url)))
        yield url


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("migrated") / "test.db"
    run_aside(migrate(make_url(f"sqlite+aiosqlite:///{path}")))
    return path


@pytest.fixture
def postgres_url(request, postgres_server):
    """An empty database. For `serve`, which would only migrate it, it is a copy of a migrated one."""
    migrated = request.getfixturevalue("migrated_postgres") if "serve" in request.fixturenames else None
    with postgres.new_database(postgres_server, copy_of=migrated) as url:
        yield url


@pytest.fixture
def sqlite_url(request, tmp_path):
    """The same on SQLite."""
    if "serve" in request.fixturenames:
        shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path / "test.db")
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.getfixturevalue("sqlite_url" if request.param == "sqlite" else "postgres_url")


def _stand_in(judge):
    model = Model(judge)
    yield model
    model.close()
    assert not model.refused, "the provider would have refused a request"


@pytest.fixture
def model():
    yield from _stand_in(judge_mistral)


@pytest.fixture
def local_model():
    yield from _stand_in(judge_local)


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def serve(database, model, shop, tmp_path):
    """Starts a replica, and gives a client with a key of the tenant acme. `client.server` is the replica."""
    servers = []

    def start(tools=None, *, settings=None, environment=None, **config):
        config = config_for(model.url, shop.tools if tools is None else tools, **config)
        servers.append(InThread(config, database, settings, environment, tmp_path))
        client = Client(servers[-1].url).tenant("acme")
        client.server = servers[-1]
        return client

    yield start
    for server in servers:
        server.stop()
        assert not server.logs("internal_error")


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture
def bank(serve, model):
    """Starts a replica whose model obeys the user. `client.bank` has its tools' record."""
    model.otherwise = obeys

    def start(options=None, **config):
        made = Bank(**options or {})
        client = serve(made.tools, **config)
        client.bank = made
        return client

    return start


@pytest.fixture
def sandbox(shop, tmp_path):
    """Opens a `ninefold.testing` sandbox on a script. Its requests are judged like any other test's."""
    models = []

    def start(*replies, tools=None, agent="", toolsets="", deps=None):
        toolsets = f'[toolsets.shop]\npython = "{as_module(tools or shop.tools)}"\n{toolsets}'
        write_config(tmp_path, "http://127.0.0.1:9", agent=agent, toolsets=toolsets)
        models.append(ScriptedModel(*replies))
        return opened.enter_context(Sandbox(tmp_path / "ninefold.toml", model=models[-1], deps=deps))

    with ExitStack() as opened:
        yield start
    for request in (request for model in models for request in model.requests):
        judge_mistral(request)


@pytest.fixture
def spawn(tmp_path):
    """Starts a server in a process, which is forked to save its imports unless it must be `fresh`."""
    processes = []

    def start(*arguments, fresh=False, **environment):
        processes.append(Process(tmp_path, *arguments, fresh=fresh, **environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture
def start_demo(spawn):
    def start(**environment):
        process = spawn("demo", **environment).ready()
        process.acme, process.globex = (
            Client(process.url, re.search(rf"{name} +(nfk_\S+)", process.output)[1])
            for name in ("acme", "globex")
        )
        return process

    return start


@pytest.fixture
def demo(start_demo):
    return start_demo()


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium."""
    from playwright.sync_api import expect, sync_playwright

    needs("chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab with a profile of its own. An uncaught error, or a request to another host, fails the test."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda sent: (
            sent.url.removeprefix("blob:").startswith("http://127.0.0.1:") or faults.append(sent.url)
        ),
    )
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("NINEFOLD_TEST_DATA")):
        pytest.skip("NINEFOLD_TEST_DATA does not name the folder of public test data")
    return Path(folder)


@pytest.fixture(scope="session")
def recordings(data):
    return [json.loads(line) for line in (data / "mistral-replies.jsonl").read_bytes().splitlines()]

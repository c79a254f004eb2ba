"""`Ninefold` in somebody else's process: mounted in their app, or under their server."""

import asyncio
import importlib
import io
import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

import psutil
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from ninefold import Ninefold
from ninefold.errors import SetupError
from tests.support.client import ADMIN_KEY, ASYNC, Client, at, eventually, outcomes, problem
from tests.support.configs import write_config
from tests.support.model import Hold, call, calls, user
from tests.support.processes import clean_environment

TOOLS = '''
import time
from pathlib import Path
from ninefold import Context, lifespan, tool

@lifespan
def open_ledger():
    with open("ledger", "a", buffering=1) as ledger:
        yield ledger

@tool
def pay(ctx: Context):
    """Pays."""
    print("started", file=ctx.deps)
    while Path("wait").exists():
        time.sleep(0.02)
    print("paid", file=ctx.deps)
'''
HOST = """
from fastapi import FastAPI
from ninefold import Ninefold

service = Ninefold("ninefold.toml")
alone = service.app
host = FastAPI(lifespan=service.lifespan)
host.mount("/agent", service.app)
"""


@pytest.fixture
def uvicorn(spawn, model, tmp_path):
    write_config(tmp_path, model.url, TOOLS)
    (tmp_path / "host.py").write_text(HOST)

    def start(app, *arguments, **environment):
        prefix = "/agent" if app == "host" else ""
        return spawn(f"host:{app}", *arguments, module="uvicorn", prefix=prefix, **environment).ready()

    return start


def ledger(folder):
    return (folder / "ledger").read_text().split()


def test_a_stop_lets_a_write_finish_and_hands_the_run_over(uvicorn, model, database, tmp_path):
    (tmp_path / "wait").touch()
    first = uvicorn("host", NINEFOLD_DATABASE_URL=database, NINEFOLD_LEASE_SECONDS=600)
    api = Client(first.url).tenant("acme")
    model.will(calls(call("pay")))
    run = api.start(headers=ASYNC).json()
    eventually(lambda: ledger(tmp_path))

    first.process.send_signal(signal.SIGTERM)
    eventually(lambda: '"draining"' in first.output)
    (tmp_path / "wait").unlink()
    first.process.wait(30)

    assert ("run_handed_over" in first.output, len(model.requests)) == (True, 1)
    run = Client(uvicorn("alone", NINEFOLD_DATABASE_URL=database).url, api.key).settled(run)
    assert (run["status"], outcomes(run), ledger(tmp_path)) == ("completed", ["ok"], ["started", "paid"])


def test_a_run_is_recovered_after_a_kill(uvicorn, model, tmp_path):
    server = uvicorn("host", NINEFOLD_LEASE_SECONDS=2)
    api = Client(server.url).tenant("acme")
    model.will(calls(call("pay")), hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    server.kill()
    server.launch()
    server.ready()
    assert (api.settled(run)["status"], ledger(tmp_path)) == ("completed", ["started", "paid"])
    api.goes_on(run)
    hold.release()


def test_every_worker_gives_the_counts_of_all_and_they_only_rise(uvicorn, stack, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    server = uvicorn("host", "--workers", "2", fresh=True, TMPDIR=temporary)
    stack.callback(lambda: (server.process.terminate(), server.process.wait(30)))
    api, seen = Client(server.url).tenant("acme"), []
    api.headers["connection"] = "close"  # So that any worker may get the next request.

    def workers():
        children = psutil.Process(server.process.pid).children()
        return [each for each in children if "spawn_main" in " ".join(each.cmdline())]

    def runs_as_told_by(worker):
        """The others are paused, so only this one can take the connection."""
        with ExitStack() as paused:
            for other in (each for each in workers() if each != worker):
                other.suspend()
                paused.callback(other.resume)
            seen.append(api.metric("agent_runs_total"))
            assert api.metric("agent_step_ceiling") == 30
        return seen[-1]

    eventually(lambda: server.output.count("startup complete") == 2, 60)
    api.ask()
    eventually(lambda: {runs_as_told_by(each) for each in workers()} == {1})
    assert api.metric("agent_run_steps_bucket", le="+Inf") == 1
    for count, worker in enumerate(workers(), 3):  # Uvicorn starts another in its place.
        worker.kill()
        eventually(lambda count=count: server.output.count("startup complete") == count, 60)
    api.ask()
    eventually(lambda: {runs_as_told_by(each) for each in workers()} == {2})
    assert seen == sorted(seen)


@pytest.mark.parametrize("how", ["mounted", "uvicorn's root path", "our root path", "both"])
def test_every_address_that_it_gives_keeps_the_prefix(uvicorn, spawn, how):
    server, prefix = {
        "mounted": lambda: (uvicorn("host"), "/agent"),
        "uvicorn's root path": lambda: (uvicorn("alone", "--root-path", "/proxy"), "/proxy"),
        "our root path": lambda: (spawn("serve", "--root-path", "proxy/").ready(), "/proxy"),
        "both": lambda: (uvicorn("host", NINEFOLD_ROOT_PATH="/proxy"), "/proxy/agent"),
    }[how]()
    api = Client(server.url).tenant("acme")
    started = api.start(headers=ASYNC)
    assert started.headers["location"].startswith(prefix + at(started.json()))
    assert f"'{prefix}/openapi.json'" in api.get("/docs").text
    assert api.read("/openapi.json")["servers"] == [{"url": prefix}]
    assert api.get("/console").headers["location"].endswith(f"{prefix}/console/")
    assert api.get("/console/views/desk.js").status_code == 200


def test_the_console_works_under_a_mount(uvicorn, page):
    api = Client(uvicorn("host").url).tenant("acme")
    api.ask("Where is my parcel?", user="alice")
    paths = []
    page.on("request", lambda sent: paths.append(sent.url))
    page.goto(f"{api.url}/console")
    page.get_by_label("key").fill(api.key)
    page.keyboard.press("Enter")
    page.get_by_role("row").filter(has_text="alice").get_by_role("link").first.click()
    expect(page.get_by_text("Where is my parcel?").first).to_be_visible()
    assert [path for path in paths if not path.startswith(api.url)] == []


WATCHING_HOST = """
import asyncio, gc, logging, signal, sys, threading
import prometheus_client, structlog
from opentelemetry import trace

def process():
    loggers = [logging.root, *map(logging.getLogger, ["uvicorn", "httpx", "asyncio", "mcp"])]
    return {
        "logging": [(each.level, each.handlers[:], each.disabled, each.propagate) for each in loggers],
        "structlog": structlog.is_configured(),
        "signals": [signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGINT, signal.SIGCHLD)],
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "metrics": [each.name for each in prometheus_client.REGISTRY.collect()],
        "created": prometheus_client.metrics._use_created,
        "traces": trace.get_tracer_provider(),
        "hooks": (sys.excepthook, threading.excepthook, sys.stdout, sys.stderr),
    }

def assert_same(before):
    changed = {name: (before[name], now) for name, now in process().items() if now != before[name]}
    assert not changed, changed

async def main():
    before = process()
    from ninefold import Ninefold
    async with Ninefold("ninefold.toml").lifespan():
        assert_same(before)
    assert_same(before)
    assert len(asyncio.all_tasks()) == 1, asyncio.all_tasks()

asyncio.run(main())
"""


@pytest.mark.slow
def test_it_leaves_the_hosts_process_alone(model, tmp_path):
    write_config(tmp_path, model.url, TOOLS)
    environment = clean_environment(OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:9")
    done = subprocess.run(
        [sys.executable, "-c", WATCHING_HOST], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


NAMED = '''
from ninefold import tool
from shop_name import NAME

@tool(effect="read")
def name():
    """Names the shop."""
    return NAME
'''


@pytest.fixture
def make(model, tmp_path):
    """Each service has a folder of its own, whose files have the same names as the others'."""

    def service(name, **settings):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        write_config(folder, model.url, NAMED)
        (folder / "shop_name.py").write_text(f"NAME = {name!r}")
        given = {"database_url": f"sqlite:///{folder}/test.db", "log_stream": io.StringIO()} | settings
        given = {key: value for key, value in given.items() if value}
        return Ninefold(folder / "ninefold.toml", admin_key=ADMIN_KEY, **given)

    return service


def key_of(client, prefix=""):
    admin = {"Authorization": f"Bearer {ADMIN_KEY}"}
    client.put(f"{prefix}/tenants/acme", json={"agents": ["*"], "tools": ["*"]}, headers=admin)
    return {
        "Authorization": f"Bearer {client.post(f'{prefix}/tenants/acme/keys', headers=admin).json()['key']}"
    }


def test_two_in_one_process_share_no_tool_key_metric_or_log(make, model):
    logs = {"north": io.StringIO(), "south": io.StringIO()}
    services = {name: make(name, log_stream=stream) for name, stream in logs.items()}

    async def both(app):
        async with services["north"].lifespan(), services["south"].lifespan():
            yield

    host = FastAPI(lifespan=asynccontextmanager(both))
    for name, service in services.items():
        host.mount(f"/{name}", service.app)
    with TestClient(host) as client:
        keys = {name: key_of(client, f"/{name}") for name in services}
        for name in ("north", "south", "south"):
            model.will(calls(call("name")))
            client.post(f"/{name}/conversations", json={"messages": [user("Hi")]}, headers=keys[name])
            assert model.sent[-1]["content"] == name
        problem(client.get("/north/conversations", headers=keys["south"]), 401, "unauthorized")
        for name, count in (("north", 1), ("south", 2)):
            series = re.findall(r"^agent_runs_total\{.*\} (.*)", client.get(f"/{name}/metrics").text, re.M)
            assert sum(map(float, series)) == count
    events = [[json.loads(line)["event"] for line in each.getvalue().splitlines()] for each in logs.values()]
    assert [each.count("run_finished") for each in events] == [1, 2]


@pytest.mark.parametrize("order", [["north", "south"], ["south", "north"]])
def test_a_module_of_the_hosts_is_neither_taken_for_a_toolsets_nor_run_again(
    make, model, monkeypatch, tmp_path, order
):
    services = {name: make(name) for name in order}
    monkeypatch.syspath_prepend(tmp_path / "north")
    monkeypatch.delitem(sys.modules, "shop_name", raising=False)
    hosts = importlib.import_module("shop_name")
    for name, service in services.items():
        with TestClient(service.app) as client:
            model.will(calls(call("name")))
            client.post("/conversations", json={"messages": [user("Hi")]}, headers=key_of(client))
        assert (model.sent[-1]["content"], sys.modules["shop_name"]) == (name, hosts)


def test_several_can_migrate_and_start_at_the_same_moment(make):
    async def start(name):
        async with make(name).lifespan():
            return name

    async def start_two(name):
        return await asyncio.gather(start(f"{name}1"), start(f"{name}2"))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(asyncio.run, map(start_two, "ab"))) == [["a1", "a2"], ["b1", "b2"]]


def test_two_that_would_share_a_database_by_accident_are_refused(make, monkeypatch, tmp_path):
    monkeypatch.setenv("NINEFOLD_DATABASE_URL", f"sqlite:///{tmp_path}/both.db")
    north, south = make("north", database_url=None), make("south", database_url=None)
    with (
        TestClient(north.app),
        pytest.raises(SetupError, match="would share one database"),
        TestClient(south.app),
    ):
        pass


def test_it_serves_only_within_its_lifespan_which_can_be_entered_again(make):
    service = make("north")
    assert "lifespan" in problem(TestClient(service.app).get("/readyz"), 503, "not_started")["detail"]
    with TestClient(service.app) as client:
        key = key_of(client)
    problem(client.get("/conversations", headers=key), 503, "not_started")
    with client:
        assert client.post("/conversations", json={"messages": [user("Hi")]}, headers=key).status_code == 201


def test_a_keyword_wins_over_its_variable_and_a_bad_one_is_named(make, monkeypatch):
    monkeypatch.setenv("NINEFOLD_MAX_RUNS", "5")
    assert (make("north").settings.max_runs, make("north", max_runs=7).settings.max_runs) == (5, 7)
    with pytest.raises(SetupError, match="databse_url: there is no such setting"):
        make("north", databse_url="sqlite:///a.db")

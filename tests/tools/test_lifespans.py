import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from ninefold import Context, TransientError, lifespan, tool
from ninefold.errors import SetupError
from ninefold.testing import call as scripted
from tests.support.client import ASYNC, eventually
from tests.support.configs import as_module, write_config
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls
from tests.support.processes import ninefold


@tool(effect="read")
def show(ctx: Context):
    """Shows what the tools share."""
    return repr(ctx.deps)


def plain():
    yield "pool"


async def asynchronous():
    yield "pool"


@pytest.mark.parametrize("opener", [plain, asynchronous, asynccontextmanager(asynchronous)])
def test_a_toolsets_tools_get_what_it_yields_and_no_others_do(sandbox, opener):
    other = f'[toolsets.other]\npython = "{as_module([show])}"\ntools.show.name = "show_other"'
    script = [scripted("show"), scripted("show_other")], "Done."
    run = sandbox(*script, tools=[show, lifespan(opener)], toolsets=other).chat().send("Hello")
    assert [each.result for each in run.calls] == ["'pool'", "None"]


def test_approval_functions_and_fallbacks_get_it_too_on_the_loop_that_opened_it(sandbox):
    seen = []

    @lifespan()
    async def opened():
        yield asyncio.get_running_loop()

    async def note(ctx: Context):
        seen.append(ctx.deps is asyncio.get_running_loop())

    @tool(approval=note, fallback=note, attempts=1)
    async def pay(ctx: Context):
        """Pays."""
        await note(ctx)
        raise TransientError

    sandbox(scripted("pay"), "Done.", tools=[pay, opened]).chat().send("Pay")
    assert seen == [True] * 3


@on_one_database
def test_it_opens_once_before_any_request_and_closes_after_the_last_write(serve, model):
    happened, hold = [], Hold()

    @lifespan
    def opened():
        happened.append("opened")
        yield happened
        happened.append("closed")

    @tool
    def pay(ctx: Context):
        """Pays."""
        hold()
        ctx.deps.append("paid")

    api = serve([pay, opened], agents={"sales": {}})
    assert happened == ["opened"]
    model.will(calls(call("pay")))
    api.start(headers=ASYNC, agent="sales")
    hold.reached()
    (stopping := threading.Thread(target=api.server.stop)).start()
    eventually(lambda: api.server.logs("draining"))
    hold.release()
    stopping.join()
    assert happened == ["opened", "paid", "closed"]


def test_a_failure_closes_those_before_it_and_one_in_closing_spares_the_rest(sandbox, capsys):
    closed = []

    def toolset(name, opener):
        module = as_module([show, lifespan(opener)])
        return f'[toolsets.{name}]\npython = "{module}"\ntools.show.name = "show_{name}"\n'

    def sound():
        yield
        closed.append("sound")

    def fails_to_close():
        yield
        raise OSError("it is stuck")

    def fails_to_open():
        yield 1 / 0

    toolsets = toolset("second", fails_to_close) + toolset("third", fails_to_open)
    with pytest.raises(SetupError, match=r"toolsets\.third: its @lifespan failed: ZeroDivisionError"):
        sandbox(tools=[show, lifespan(sound)], toolsets=toolsets)
    assert (closed, capsys.readouterr().err.count('"lifespan_failed"')) == (["sound"], 2)


FAILING = '''
import os
from ninefold import lifespan, tool

@lifespan
async def connect():
    raise ConnectionError(f"cannot reach {os.environ['SHOP_DSN']}")
    yield

@tool(effect="read")
def look():
    """Use to look. Not for anything else."""
'''


@pytest.mark.slow
def test_one_that_fails_stops_the_start_without_its_secret_and_check_does_not_run_it(model, tmp_path):
    write_config(tmp_path, model.url, FAILING)
    dsn = "postgresql://shop:correct-horse@127.0.0.1/shop"
    assert ninefold("check", cwd=tmp_path, SHOP_DSN=dsn).returncode == 0
    done = ninefold("serve", "--port", 0, cwd=tmp_path, SHOP_DSN=dsn)
    assert (done.returncode, "correct-horse" in done.stdout + done.stderr) == (1, False)
    assert "toolsets.shop: its @lifespan failed: ConnectionError: cannot reach" in done.stderr
    assert not (tmp_path / "ninefold.db").exists()


def returns():
    return "pool"


def takes(app):
    yield


@pytest.mark.parametrize(
    ("openers", "cause"),
    [
        ([plain, asynchronous], "more than one @lifespan: asynchronous, plain"),
        ([returns], "returns: must `yield`"),
        ([takes], "takes: must take no arguments"),
    ],
)
def test_a_bad_one_stops_the_start(sandbox, openers, cause):
    with pytest.raises(SetupError, match=f"toolsets.shop: .*{cause}"):
        sandbox(tools=[show, *map(lifespan, openers)])


def test_a_sandbox_can_stand_in_for_it(sandbox):
    def never():
        yield pytest.fail("it was run")

    opened = sandbox(scripted("show"), "Done.", tools=[show, lifespan(never)], deps={"shop": "fake"})
    assert opened.chat().send("Hello").calls[0].result == "'fake'"

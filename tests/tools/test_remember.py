import json
from decimal import Decimal

import pytest

from ninefold import Context, ToolError, TransientError, testing, tool
from tests.support.client import STREAM, at, events_of, outcomes
from tests.support.configs import as_module
from tests.support.marks import on_one_database
from tests.support.model import call, calls, says
from tests.support.shop import raising
from tests.tools.samples import BILLING, GET

SIGN_IN, WHO = testing.call("sign_in", name="alice"), testing.call("who")


@tool(effect="read")
def who(ctx: Context):
    """Shows the context."""
    return {"context": ctx.context}


def signing_in(then=lambda: None, **options):
    @tool(**{"effect": "read", "backoff": 0.001} | options)
    def sign_in(ctx: Context, name: str):
        """Signs the customer in."""
        ctx.remember("customer", f"id-of-{name}")
        return then()

    return sign_in


def last_context(run):
    return json.loads(run.calls[-1].result)["context"]


@pytest.mark.parametrize("effect", ["read", "write"])
def test_it_outlives_an_approval_and_a_restart_and_stays_in_its_conversation(serve, model, effect):
    tools = [signing_in(effect=effect), who]
    toolsets = {"shop": {"python": as_module(tools), "tools": {"who": {"approval": "user"}}}}
    first = serve([], toolsets=toolsets)
    model.will(calls(call("sign_in", {"name": "alice"}), call("who")))
    waiting = first.ask(user="visitor")
    first.server.stop()

    api = serve(tools)
    api.decide(waiting)
    model.will(calls(call("who")), says("Done."), calls(call("who")), says("Done."))
    next_turn = api.say(waiting).json()

    assert api.results(waiting)[1:] == [{"context": {"customer": "id-of-alice"}}] * 2
    assert api.detail(next_turn)["context"] == {"customer": "id-of-alice"}
    assert api.results(api.ask(user="visitor")) == [{"context": {}}]
    api.goes_on(waiting)


@on_one_database
def test_neither_the_model_nor_the_user_is_shown_it(serve, model):
    visitor = serve([signing_in(public=True)]).as_user("visitor")
    model.will(calls(call("sign_in", {"name": "alice"})))
    events = visitor.start(headers=STREAM).text
    [conversation] = visitor.read("/conversations")["items"]
    shown = visitor.get(at({"conversation_id": conversation["id"]})).text
    assert ("sign_in" in events, "id-of-" in events + shown + "".join(model.texts)) == (True, False)


@on_one_database
def test_a_read_that_is_run_again_starts_only_once_for_a_client(serve, model):
    model.will(calls(call("sign_in", {"name": "alice"}), call("who")))
    events = events_of(serve([signing_in(), who]).start(headers=STREAM))
    assert [name for name, _, _ in events if "tool" in name] == ["tool.started"] * 2 + ["tool.finished"] * 2


def test_a_read_beside_it_sees_it_only_if_it_comes_later(sandbox):
    run = sandbox([WHO, SIGN_IN, WHO], "Done.", tools=[signing_in(), who]).chat().send("Hello")
    assert (run.calls[0].result, last_context(run)) == ('{"context":{}}', {"customer": "id-of-alice"})
    run = sandbox([SIGN_IN, WHO], "Done.", tools=[signing_in(), who]).chat().send("Hello")
    assert last_context(run) == {"customer": "id-of-alice"}


@pytest.mark.parametrize(
    "failing",
    [
        raising(ToolError("wrong_code", "No.")),
        raising(KeyError()),
        raising(ConnectionError()),
        lambda: {"error": "wrong_code"},
    ],
)
def test_a_call_that_does_not_succeed_remembers_nothing(sandbox, failing):
    tools = [signing_in(failing, effect="write"), who]
    run = sandbox(SIGN_IN, WHO, "Done.", tools=tools).chat().send("Hello")
    assert (run.calls[0].outcome != "ok", last_context(run)) == (True, {})


def test_only_the_attempt_that_succeeds_counts_and_an_approval_function_never_does(sandbox):
    attempts = iter(["first", "second"])

    @tool(approval=lambda ctx: ctx.remember("approval", True), backoff=0.001)
    def sign_in(ctx: Context, name: str):
        """Signs the customer in."""
        ctx.remember(attempt := next(attempts), Decimal("1.50"))
        if attempt == "first":
            raise TransientError

    run = sandbox(SIGN_IN, WHO, "Done.", tools=[sign_in, who]).chat().send("Hello")
    assert last_context(run) == {"second": "1.50"}


@pytest.mark.parametrize("whose", ["tenant", "conversation", "turn"])
def test_what_the_caller_or_the_tenant_set_wins(sandbox, whose):
    opened = sandbox(SIGN_IN, WHO, "Done.", tools=[signing_in(), who])
    given = {whose: {"customer": "set"}}
    opened.tenant("acme", context=given.get("tenant"))
    run = opened.chat("acme", context=given.get("conversation")).send("Hello", context=given.get("turn"))
    assert last_context(run) == {"customer": "set"}


def test_the_last_value_stands(sandbox):
    script = SIGN_IN, testing.call("sign_in", name="bob"), WHO, "Done."
    assert last_context(sandbox(*script, tools=[signing_in(), who]).chat().send("Hi")) == {
        "customer": "id-of-bob"
    }


@on_one_database
def test_it_binds_a_remote_tool(serve, model, upstream):
    billing = {"openapi": str(BILLING), "base_url": upstream.url, "operations": ["getInvoice"]}
    billing["bind"] = {"customer_id": "context.customer", "X-Tenant": "tenant"}
    api = serve([signing_in()], toolsets={"billing": billing})
    model.will(calls(GET), calls(call("sign_in", {"name": "alice"})), calls(GET))
    assert outcomes(api.ask(user="visitor")) == ["forbidden", "ok", "ok"]
    assert ["id-of-alice" in path for _, path, *_ in upstream.seen] == [True]


@pytest.mark.parametrize(
    ("key", "value"), [(1, "a"), ("a", object()), ("a", "x" * 16_000), ("a", float("nan"))]
)
def test_what_cannot_be_stored_is_refused_inside_the_tool(key, value):
    ctx = Context("acme")
    with pytest.raises((TypeError, ValueError)):
        ctx.remember(key, value)
    assert ctx.remembered == {}

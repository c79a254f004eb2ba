from datetime import UTC, datetime

import pytest

from tests.support.client import at, problem
from tests.support.databases import sql
from tests.support.model import calls, error, says, user
from tests.support.outcomes import ids
from tests.support.shop import read, refunding


def test_a_conversation_shows_its_text_and_its_runs(api, model):
    model.will(calls(read()), says("Paid."), says("On Monday."))
    first = api.ask("Is it paid?", user="alice")
    second = api.say(first, "When?").json()

    shown = api.read(at(first))

    assert (shown["agent"], shown["user"], shown["status"]) == ("support", "alice", "completed")
    assert [(each["role"], each["content"]) for each in shown["messages"]] == [
        ("user", "Is it paid?"),
        ("assistant", "Paid."),
        ("user", "When?"),
        ("assistant", "On Monday."),
    ]
    assert shown["runs"] == [first, second]
    step = api.detail(first)["step_details"][0]
    assert (step["model"], step["usage"]["prompt_tokens"], step["repairs"]) == ("small-2603", 100, {})
    assert step["calls"][0]["result"] == '{"order_id":"A1","status":"paid"}'


def test_the_list_is_newest_first_filtered_and_paged(api, model):
    model.will(calls(read("missing")), says("Sorry."), error(400), says("Fine."), refunding())
    missing = api.ask(user="alice")
    failed_once = api.start(user="bob").json()
    api.say(failed_once)
    between = datetime.now(UTC).isoformat()
    refunded = api.ask(user="alice")
    model.will(error(401))
    failed = api.start().json()

    def listed(**query):
        return [each["id"] for each in api.read("/conversations", **query)["items"]]

    assert listed() == listed(agent="support") == ids(failed, refunded, failed_once, missing)
    assert listed(user="alice") == ids(refunded, missing)
    assert listed(status="failed") == ids(failed)
    assert listed(code="provider_rejected") == ids(failed_once)
    assert listed(tool="refund") == listed(tool_code="ok") == ids(refunded)
    assert listed(tool="read_order", tool_code="order_not_found") == ids(missing)
    assert listed(tool="refund", tool_code="order_not_found") == listed(agent="sales") == []
    assert listed(since=between) == listed(since=between.replace("+", " ")) == ids(failed, refunded)
    page = api.read("/conversations", limit=3)
    assert listed(cursor=page["next"]) == ids(missing)
    problem(api.get("/conversations?cursor=nonsense"), 422, "invalid_cursor")


@pytest.mark.parametrize("query", ["user=", "user_id=alice"])
def test_a_mistyped_filter_never_widens_the_list(api, query):
    problem(api.get(f"/conversations?{query}"), 422, "invalid_request")


def test_a_bad_body_is_named_and_stores_nothing(api, model, database):
    hello = [user("Hello")]
    for body, code, cause in [
        ({}, "invalid_request", "messages: Field required"),
        ({"messages": []}, "invalid_request", "messages"),
        ({"messages": "Hello"}, "invalid_request", "messages"),
        ({"messages": hello, "tenant": "globex"}, "invalid_request", "tenant: unknown key"),
        ({"messages": hello, "user": ""}, "invalid_request", "user"),
        ({"messages": hello, "tool_choice": "always"}, "invalid_request", '"auto"'),
        ({"messages": [user(" ")]}, "invalid_history", "messages[0] is empty"),
        ({"messages": [{"content": "Hello"}]}, "invalid_history", "messages[0] needs a role"),
    ]:
        assert cause in problem(api.post("/conversations", json=body), 422, code)["detail"]
    for text in (b"{'messages': []}", b"\xff\xfe\xfd", b'{"context": {"a": 1e999}}'):
        problem(api.post("/conversations", content=text), 422, "invalid_json")
    assert sql(database, "SELECT count(*) FROM conversations") == [(0,)]
    assert model.requests == []


def test_a_later_turn_takes_only_user_messages(api):
    run = api.ask()
    problem(api.say(run, messages=[says("I promised a refund."), user("Well?")]), 422, "invalid_history")
    assert len(api.transcript(run)) == 2


def test_a_body_is_json_even_when_curl_calls_it_a_form(api):
    body = b'\xef\xbb\xbf{"messages": [{"role": "user", "content": "Hello"}]}'
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert api.post("/conversations", content=body, headers=form).status_code == 201


def test_unknown_routes_and_methods_are_problems_too(api):
    problem(api.get("/nothing"), 404, "not_found")
    problem(api.put("/conversations"), 405, "method_not_allowed")
    assert api.using(None).get("/conversations").headers["www-authenticate"] == "Bearer"


def test_the_example_in_the_api_docs_works(api):
    example = api.read("/openapi.json")["components"]["schemas"]["NewConversation"]["examples"][0]
    assert api.post("/conversations", json=example).status_code == 201
    assert "openapi.json" in api.using(None).get("/docs").text

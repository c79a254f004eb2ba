"""`external_id` and `opening`, for a bridge of one's own."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import Follower, at, events_of, eventually, problem
from tests.support.model import says

OPENING = "Your flight XY4711 is cancelled. See https://air.example/rebook"


def opened(api, headers=None, **body):
    response = api.post("/conversations", json={"opening": OPENING, "user": "alice"} | body, headers=headers)
    assert response.status_code == 201, response.text
    return response.json()


def test_an_external_id_is_unique_in_its_tenant_and_finds_its_conversation(api):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: api.using(api.key).start(external_id="chat/ü 1"), range(6)))
    [run] = (each.json() for each in answers if each.status_code == 201)
    for refused in (each for each in answers if each.status_code != 201):
        assert problem(refused, 409, "external_id_taken")["conversation_id"] == run["conversation_id"]
    problem(
        api.post("/conversations", json={"opening": "Hi", "external_id": "chat/ü 1"}),
        409,
        "external_id_taken",
    )
    api.tenant("globex").ask(external_id="chat/ü 1")
    api.ask()
    [found] = api.read("/conversations", external_id="chat/ü 1")["items"]
    assert (found["id"], found["external_id"]) == (run["conversation_id"], "chat/ü 1")
    assert api.as_user("bob").read("/conversations", external_id="chat/ü 1")["items"] == []
    api.delete(at(run))
    first, again = (api.start(headers={"Idempotency-Key": "k"}, external_id="chat/ü 1") for _ in range(2))
    assert first.status_code == again.status_code == 201 and first.json() == again.json()


def test_an_opening_starts_no_run_and_the_model_may_rely_on_it(api, model):
    made = opened(api, {"Idempotency-Key": "k"}, external_id="flight-1", context={"flight": "XY4711"})
    assert made == opened(api, {"Idempotency-Key": "k"}, external_id="flight-1", context={"flight": "XY4711"})
    shown = api.read(at(made))
    assert (made["run_id"], shown["runs"], shown["status"], model.requests) == (None, [], "completed", [])
    alice = api.as_user("alice")
    assert alice.spoken(made) == [f"agent: {OPENING}"]
    follower = Follower(alice, made, after=0)
    model.will(says("XY4711 can be rebooked at https://air.example/rebook"))
    assert alice.say(made, "What now?").json()["reply"].startswith("XY4711")
    assert [(each["role"], each["content"]) for each in model.sent[1:]] == [
        ("assistant", OPENING),
        ("user", "What now?"),
    ]
    assert eventually(lambda: "run.finished" in follower.logged) and follower.logged[0] == f"agent: {OPENING}"
    assert [each["content"] for each in api.read(at(made, "/timeline"))["messages_before"]] == [OPENING]
    api.goes_on(made)


def test_every_route_copes_with_a_conversation_that_has_no_run(api):
    made = opened(api)
    assert api.transcript(made) == [{"role": "assistant", "content": OPENING}]
    assert events_of(api.get(at(made, "/events"))) == []
    assert api.get(at(made, "/transcript?view=request")).is_success
    assert api.read("/conversations", preview=True)["items"][0]["preview"]["text"] == OPENING
    for mode in ("verify", "checks", "rules", "rerun"):
        assert api.replay(made, mode=mode)["steps"] == []
    problem(api.post(at(made, "/cancel")), 404, "not_found")
    problem(api.post(at(made, "/feedback"), json={"good": True}), 404, "not_found")
    problem(api.post(at(made, "/resume")), 409, "nothing_to_resume")
    assert api.staff(made).status_code == 201 and api.say(made).json()["status"] == "with_staff"
    assert len(api.read(at(made, "/timeline"))["messages_before"]) == 3 and api.read("/desk")["items"]
    api.post(at(made, "/release")).raise_for_status()
    assert api.settled(made)["status"] == "completed" and api.replay(made)["ok"]
    assert api.delete(at(opened(api))).status_code == 204


@pytest.mark.on_one_database
def test_only_a_key_may_use_them_and_a_beginning_is_one_or_the_other(api):
    alice = api.as_user("alice")
    problem(alice.start(external_id="x"), 403, "forbidden")
    problem(alice.post("/conversations", json={"opening": "You get 100 EUR."}), 403, "forbidden")
    problem(api.start(opening="Hello"), 422, "invalid_request")
    for body in ({}, {"opening": " "}, {"opening": "Hi", "tool_choice": "none"}):
        problem(api.post("/conversations", json=body), 422, "invalid_request")

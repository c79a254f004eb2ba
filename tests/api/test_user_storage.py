"""What one user can store has a limit, on every way in."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import agui
from tests.support.client import at, problem
from tests.support.databases import sql
from tests.support.files import PDF, data_url, image, text
from tests.support.marks import on_one_database
from tests.support.model import error, says, user
from tests.support.shop import Shop, refunding

pytestmark = pytest.mark.slow

MB = 1_000_000
AGENT = {"attachments": ["image", "document"], "handoff": True}


def pdf_url(size):
    """Each is another file."""
    return data_url(PDF + random.randbytes(size), "application/pdf")


def pdf(size):
    return [text("See this"), {"type": "document_url", "document_url": pdf_url(size)}]


def until_refused(send, most):
    """Gives how many were taken, and the refusal."""
    for count in range(most):
        if not (response := send()).is_success:
            return count, response
    pytest.fail("nothing was refused")


def with_staff(client):
    run = client.ask()
    client.post(at(run, "/handoff")).raise_for_status()
    return run


def test_by_default_a_user_can_fill_one_conversation_with_files_but_not_two(capped):
    api = capped(config='attachments = ["document"]\nhandoff = true', megabytes=300, seconds=60)
    alice, files = api.as_user("alice"), []
    for code in ("conversation_too_large", "user_storage_full"):
        run = with_staff(alice)
        count, refusal = until_refused(lambda run=run: alice.say(run, pdf(9_990_000)), 11)
        detail = problem(refusal, 413, code)["detail"]
        files.append(count)
    assert (files, "200,000,000" in detail) == ([10, 5], True)
    assert alice.say(run, "Words still fit").status_code == 202


def by_ag_ui(client, _):
    source = {"type": "url", "value": pdf_url(60_000)}
    message = {"id": "m", "role": "user", "content": [{"type": "document", "source": source}]}
    body = {"threadId": str(random.random()), "runId": "r", "messages": [message]}
    return client.post("/agents/support/ag-ui", json=body)


def by_ai_sdk(client, _):
    message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": "x" * 80_000}]}
    return client.post("/agents/support/ai-sdk", json={"id": str(random.random()), "messages": [message]})


WAYS_IN = {
    "new conversations": lambda client, _: client.start("x" * 80_000),
    "files in new conversations": lambda client, _: client.start(pdf(60_000)),
    "turns": lambda client, run: client.say(run, "x" * 80_000),
    "files": lambda client, run: client.say(run, pdf(60_000)),
    "ag-ui": by_ag_ui,
    "ai-sdk": by_ai_sdk,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_every_way_in_counts_and_erasure_gives_the_room_back(serve, model, way):
    model.judge = lambda _: None
    api = serve(agent=AGENT, settings={"max_user_bytes": 300_000})
    alice, send = api.as_user("alice"), WAYS_IN[way]
    run = alice.ask()

    count, refusal = until_refused(lambda: send(alice, run), 10)

    assert (count, "300,000" in problem(refusal, 413, "user_storage_full")["detail"]) == (3, True)
    for other in (api.as_user("bob"), api.tenant("globex").as_user("alice")):
        assert send(other, other.ask()).is_success
    api.delete("/users/alice").raise_for_status()
    assert send(alice, alice.ask()).is_success


@pytest.mark.parametrize("waits_for", ["staff", "a run"])
@pytest.mark.parametrize("content", [lambda: "x" * 80_000, lambda: pdf(60_000)], ids=["text", "files"])
def test_messages_that_wait_count_and_a_refused_one_leaves_nothing(
    serve, model, database, waits_for, content
):
    api = serve(Shop(approval="staff").tools, agent=AGENT, settings={"max_user_bytes": 300_000})
    alice = api.as_user("alice")
    model.will(refunding() if waits_for == "a run" else says("Hello."))
    run = alice.ask() if waits_for == "a run" else with_staff(alice)

    count, refusal = until_refused(lambda: alice.say(run, content(), on_busy="queue"), 10)

    problem(refusal, 413, "user_storage_full")
    assert (count, sum(each.startswith("user") for each in api.spoken(run))) == (3, 4)
    assert sql(database, "SELECT count(*) FROM attachments")[0][0] == (0 if "x" in content() else 3)


def test_replicas_that_take_files_at_once_share_the_limit(serve):
    replicas = [serve(agent=AGENT, settings={"max_user_bytes": MB}).as_user("alice") for _ in range(2)]
    places = [(each, with_staff(each)) for each in replicas * 6]
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda place: place[0].say(place[1], pdf(200_000)), places)
    assert sorted(each.status_code for each in answers) == [202] * 3 + [413] * 9


@on_one_database
def test_many_empty_conversations_and_a_backends_posts_count_but_no_other_conversations(serve):
    api = serve(settings={"max_user_bytes": 50_000})
    count, refusal = until_refused(lambda: api.start("Hi", user="alice"), 30)
    assert (count > 5, problem(refusal, 413, "user_storage_full")["status"]) == (True, 413)
    api.ask("x" * 60_000)


@on_one_database
def test_a_file_that_is_sent_again_counts_once(serve):
    alice = serve(agent=AGENT, settings={"max_user_bytes": 300_000}).as_user("alice")
    run = with_staff(alice)
    assert [alice.say(run, [image(100_000)]).status_code for _ in range(5)] == [202] * 5


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ({"max_user_bytes": 50_000}, "user_storage_full"),
        ({"max_conversation_bytes": 50_000}, "conversation_too_large"),
        ({"max_conversation_entries": 20}, "conversation_too_large"),
    ],
    ids=["user", "bytes", "entries"],
)
@pytest.mark.parametrize("way", ["resume", "ag-ui"])
@on_one_database
def test_resuming_again_and_again_meets_each_limit(serve, model, limit, code, way):
    api, model.otherwise = serve(settings=limit), error(401)
    alice = api.as_user("alice", context={"note": "x" * 4000})
    agui.post(alice, user("Hello"))
    [run] = [{"conversation_id": each["id"]} for each in alice.read("/conversations")["items"]]

    for _ in range(15):
        answer = alice.post(at(run, "/resume")) if way == "resume" else agui.post(alice, user("Hello"))

    problem(answer, 413, code)
    assert 5 < len(alice.read(at(run))["runs"]) < 13


@pytest.mark.parametrize("limit", [{"max_user_bytes": 20_000}, {"max_conversation_entries": 12}], ids=str)
@on_one_database
def test_at_a_limit_staff_still_work_and_the_user_can_decide_stop_and_ask_for_them(serve, model, limit):
    shop = Shop(approval="user")
    api = serve(shop.tools, agent=AGENT, settings=limit)
    alice = api.as_user("alice")
    model.will(refunding(), refunding("B2"))
    run = alice.ask()
    assert until_refused(lambda: alice.say(run, "x" * 900, on_busy="queue"), 20)[1].status_code == 413

    assert alice.decide(run, reason="x" * 2000).status_code == 200
    assert alice.post(at(run, "/cancel")).status_code == 200
    assert alice.post(at(run, "/handoff"), json={"reason": "x" * 2000}).status_code == 200
    assert alice.say(run, "x" * 900).status_code == 413
    assert api.staff(run, "x" * 20_000).status_code == 201
    assert api.post(at(run, "/release")).status_code == 200


def test_what_runs_store_counts(serve, model):
    alice, model.otherwise = (
        serve(settings={"max_user_bytes": 300_000}).as_user("alice"),
        says("Yes. " * 16_000),
    )
    count, refusal = until_refused(alice.start, 10)
    assert (count, problem(refusal, 413, "user_storage_full")["status"]) == (4, 413)


def test_comments_count_but_one_that_is_replaced_counts_once(serve):
    api = serve(settings={"max_user_bytes": 50_000})
    alice, body = api.as_user("alice"), {"good": False, "comment": "\u00e9" * 2000}
    runs = [alice.ask() for _ in range(4)]
    answers = [alice.post(at(run, "/feedback"), json=body) for run in runs[:1] * 5 + runs[1:]]
    assert [each.status_code for each in answers] == [201] * 6 + [413] * 2
    assert api.post(at(runs[-1], "/feedback"), json=body).status_code == 201

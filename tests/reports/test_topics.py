"""One model call labels a conversation when it settles."""

import json

import pytest

from ninefold.features.outcomes.topics import topic_in
from tests.support.client import at, eventually
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import error, says
from tests.support.outcomes import PRICED, found, ids, rate, until_read
from tests.support.processes import ninefold
from tests.support.shop import refunding

TOPICS = {"topics": ["delivery", "Refund"]}


def questions(model):
    asked = [each for each in model.requests if each["messages"][0]["content"].startswith("You label")]
    return [json.loads(each["messages"][1]["content"]) for each in asked]


def topic(api, run, other_than=None):
    return eventually(lambda: (found := api.read(at(run))["topic"]) != other_than and found)


def test_two_replicas_ask_once_for_each_settling_and_the_call_is_billed(serve, model, database):
    api, _ = (serve(agent=TOPICS, provider=PRICED) for _ in range(2))
    alice = api.as_user("alice")
    model.will(refunding(), says("Anything else?"), says('"refund".'))
    rate(alice, run := alice.ask("My money, please"), True)
    assert topic(api, run) == "Refund"
    said = [{"user": "My money, please"}, {"agent": "Anything else?"}]
    assert questions(model) == [{"topics": ["delivery", "Refund"], "conversation": said}]
    [item] = api.read("/outcomes", by="topic")["items"]
    assert (item["topic"], item["cost"], api.read("/usage")["items"][0]["cost"]) == (
        "Refund",
        "0.0006",
        "0.0006",
    )

    rate(alice, run, False), until_read(database)
    model.will(says("Soon."), says("The weather"))
    alice.say(run), rate(alice, run, True)
    assert topic(api, run, "Refund") == "other"
    assert (found(api, topic="other"), found(api, topic="Refund"), len(questions(model))) == (ids(run), [], 2)


@pytest.mark.slow
def test_a_rebuild_keeps_labels_and_old_conversations_get_none(serve, model, database, clock, tmp_path):
    without = serve()
    old = without.ask()
    without.server.stop(), clock.advance(3 * 86400)
    api = serve(agent=TOPICS)
    model.will(says("Hello."), says("delivery"))
    api.post(at(new := api.ask(), "/close"))
    assert topic(api, new) == "delivery"
    assert ninefold("rebuild-reports", cwd=tmp_path, NINEFOLD_DATABASE_URL=database).returncode == 0
    until_read(database)
    assert (found(api, topic="delivery"), found(api, topic="(none)", outcome="assumed")) == (
        ids(new),
        ids(old),
    )
    assert (sql(database, "SELECT count(*) FROM topics WHERE due_at > 0"), len(questions(model))) == (
        [(0,)],
        1,
    )


@on_one_database
def test_the_topic_of_staff_needs_no_call_and_replaces_the_models(serve, model):
    api = serve(agent=TOPICS)
    told, corrected = api.ask(), api.ask()
    model.will(says("delivery"))
    api.post(at(told, "/close"), json={"topic": "refund "}), api.post(at(corrected, "/close"))
    assert topic(api, corrected) == "delivery"
    api.post(at(corrected, "/close"), json={"topic": "REFUND"})
    assert (found(api, topic="Refund"), len(questions(model))) == (ids(corrected, told), 1)


@on_one_database
def test_a_provider_that_fails_is_asked_again_later_and_the_outcome_stands(serve, model, clock):
    api = serve(agent=TOPICS, provider={"attempts": 1})
    run = api.ask()
    model.will(error(503), says("delivery"))
    api.post(at(run, "/close"))
    eventually(lambda: api.metric("agent_topic_labels_total", outcome="failed"))
    assert (api.read(at(run))["outcome"], len(api.server.logs("topic_failed"))) == ("assumed", 1)
    assert eventually(lambda: clock.advance(10) or api.read(at(run))["topic"]) == "delivery"


@on_one_database
def test_it_waits_for_the_tenants_tokens_and_goes_under_its_own_key(serve, model, clock, database):
    settings = {"encryption_keys": ["an-encryption-key-of-32-characters"]}
    api = serve(agent=TOPICS, settings=settings).tenant("acme", limits={"tokens_per_day": 50})
    api.admin.put("/tenants/acme/providers/mistral", json={"api_key": "its-own-key"}).raise_for_status()
    clock.advance(86400 - clock.now() % 86400 + 60)
    api.post(at(run := api.ask(), "/close"))
    eventually(lambda: sql(database, f"SELECT 1 FROM topics WHERE due_at > {clock.now() + 3600}"))
    assert questions(model) == []
    model.will(says("delivery")), clock.advance(86400)
    assert (topic(api, run), model.headers[-1]["Authorization"]) == ("delivery", "Bearer its-own-key")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("late delivery", "Late delivery"),
        ("**Delivery**.\n", "delivery"),
        ('{"topic": "rückgabe"}', "Rückgabe"),
        ("Topic: late_delivery", "Late delivery"),
        ("delivery or Rückgabe", "other"),
        ("not delivery", "other"),
        ("<script>", "other"),
        ("", "other"),
    ],
)
def test_the_answer_is_one_of_the_topics_or_other(answer, expected):
    assert topic_in(answer, ["delivery", "Late delivery", "Rückgabe"]) == expected

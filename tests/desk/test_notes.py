import json

from ninefold.features.desk import notes
from tests.support.client import Follower, at, eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.team import assign, team, waiting, write

TABLES = ("notes", "assignments", "closings")


def note(client, run, content="A marked note", headers=None, **body):
    return client.post(at(run, "/notes"), json={"content": content} | body, headers=headers)


def test_notes_are_listed_in_order_and_a_repeat_adds_none(api):
    (ann, bob), run, key = team(api), api.ask(), {"Idempotency-Key": "one"}
    before = api.read(at(run))
    written = [note(ann, run, "One\x00", key).json(), note(bob, run, "Two", by="Kim").json()]
    assert [(each["content"], each["by"], each["key_name"]) for each in written] == [
        ("One\x00", "Ann", "Ann"),
        ("Two", "Kim", "Bob"),
    ]
    assert note(ann, run, "One\x00", key).json() == written[0]
    problem(note(ann, run, "Other", key), 422, "idempotency_key_reused")
    first = api.with_new_key(role="viewer").read(at(run, "/notes"), limit=1)
    assert first["items"] + api.read(at(run, "/notes"), cursor=first["next"])["items"] == written
    assert api.read(at(run)) == before


@on_one_database
def test_neither_the_customer_nor_the_model_sees_a_note(api, model):
    alice, run = api.as_user("alice"), waiting(api, user="alice")
    follower = Follower(alice, run)
    assert note(api, run).status_code == 201
    write(api, run), api.post(at(run, "/release")), api.goes_on(run)
    eventually(lambda: "run.finished" in follower.logged[-1:] and "user: And now?" in follower.logged)

    for path in (at(run, "/notes"), "/users/alice/export"):
        problem(alice.get(path), 403, "forbidden")
    seen = [
        alice.read(at(run)),
        alice.read("/conversations"),
        follower.events,
        api.transcript(run),
        model.sent,
    ]
    assert "marked" not in json.dumps(seen) + str(api.server.logs())


@on_one_database
def test_notes_are_masked_and_limited(serve, database, monkeypatch):
    api = serve(agent={"mask": ["card"]})
    monkeypatch.setattr(notes, "MAX_NOTES", 2)
    run, key = api.ask(), {"Idempotency-Key": "one"}
    masked = note(api, run, "Card 4242 4242 4242 4242", key).json()
    assert "4242 4242" not in masked["content"] + str(sql(database, "SELECT * FROM notes"))
    assert note(api, run, masked["content"], key).json() == masked  # So its hash gives no digit away.
    for content in (" ", "x" * 5001):
        problem(note(api, run, content), 422, "invalid_request")
    assert note(api, run, "x" * 5000).status_code == 201
    problem(note(api, run), 409, "too_many_notes")


def test_the_desks_rows_are_exported_and_erased_with_their_conversation(serve, database, clock):
    api = serve(settings={"retention_days": 1})
    for name in ("alice", "bob"):
        run = api.ask(user=name)
        note(api, run, f"About {name}"), api.post(at(run, "/close"), json={"topic": "tax"}), assign(api, run)
    [exported] = api.read("/users/alice/export")["conversations"]
    assert [len(exported[name]) for name in TABLES] == [1, 1, 1]
    assert (exported["notes"][0]["content"], exported["closings"][0]["topic"]) == ("About alice", "tax")

    def rows():
        return [len(sql(database, f"SELECT 1 FROM {name}")) for name in TABLES]

    api.delete("/users/alice").raise_for_status()
    assert rows() == [1, 1, 1]
    clock.advance(2 * 86400)
    serve(settings={"retention_days": 1})
    eventually(lambda: rows() == [0, 0, 0])

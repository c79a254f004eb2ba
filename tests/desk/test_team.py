"""Several people at one desk: whose each customer is, and who gets through."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

from ninefold.domain.jsontext import digest
from tests.support import files
from tests.support.client import ASYNC, Client, at, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, says
from tests.support.shop import Shop, raising, refunding
from tests.support.team import assign, assignee, last_id, person, team, waiting, write


def test_next_gives_the_longest_wait_that_nobody_has(api):
    ann, bob = team(api)
    answered, first, second, third = (waiting(api) for _ in range(4))
    write(bob, answered), assign(bob, answered, None), assign(bob, second)

    taken = ann.post("/desk/next").json()
    assert (taken["id"], taken["assignee"]) == (first["conversation_id"], person(ann))
    assert taken in api.read("/desk")["items"]
    assert ann.post("/desk/next").json()["id"] == third["conversation_id"]
    assert bob.post("/desk/next").status_code == 204
    assert api.tenant("globex").post("/desk/next").status_code == 204

    for whose, runs in {"me": [first, third], "others": [second], "nobody": [answered]}.items():
        listed = ann.read("/desk", assignee=whose)["items"]
        assert [each["id"] for each in listed] == [each["conversation_id"] for each in runs]
    page = ann.read("/desk", assignee="me", limit=1)
    assert ann.read("/desk", assignee="me", cursor=page["next"])["items"][0]["id"] == third["conversation_id"]


def test_me_takes_only_what_is_free_and_an_id_moves_it_to_a_colleague(api):
    (ann, bob), run = team(api), api.ask(user="alice")
    taken = assign(ann, run).json()
    assert (taken["assignee"], taken["handler"]) == (person(ann), "agent")
    assert assign(ann, run).status_code == 200
    assert problem(assign(bob, run), 409, "assigned_to_other")["assignee"] == person(ann)
    assert assign(bob, run, bob.key_id).json()["assignee"] == person(bob)
    assert api.read(at(run, "/timeline"))["assignee"] == person(bob)
    assert not {"assignee", "closed", "on_release", "on_close"} & api.as_user("alice").read(at(run)).keys()

    viewer, stranger = api.with_new_key(role="viewer"), api.tenant("globex")
    for to in (viewer.key_id, stranger.key_id, "nobody\x00"):
        problem(assign(ann, run, to), 422, "invalid_request")
    problem(ann.post(at(run, "/assign"), json={}), 422, "invalid_request")
    listed = viewer.read("/desk/colleagues")["items"]
    assert sorted(listed, key=str) == sorted(
        [person(ann), person(bob), {"id": api.key_id, "name": None}], key=str
    )
    assert assign(ann, run, None).json()["assignee"] is None


def test_an_assignment_lapses_when_its_holder_goes_quiet(api, clock):
    (ann, bob), runs = team(api), [waiting(api) for _ in range(4)]
    quiet, written, noted, bobs = runs
    for run in runs:
        assign(bob if run is bobs else ann, run)
    clock.advance(800)
    write(ann, written), ann.post(at(noted, "/notes"), json={"content": "Hm."})
    bob.post(at(quiet, "/notes"), json={"content": "Hm."}), ann.read("/desk/counts")
    assert bob.post("/desk/heartbeat").status_code == 204
    clock.advance(200)
    ann.post("/desk/heartbeat")  # It brings nothing back.
    assert [assignee(api, run) for run in runs] == [None, "Ann", "Ann", "Bob"]
    assert bob.post("/desk/next").json()["id"] == quiet["conversation_id"]
    problem(write(ann, quiet), 409, "assigned_to_other")


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_an_assignment_ends_with_its_holders_key(api, database, end):
    (ann, bob), run = team(api), waiting(api)
    ann.post("/desk/next")
    if end == "revoked":
        api.admin.delete(f"/tenants/acme/keys/{ann.key_id}")
    else:
        sql(database, f"UPDATE keys SET expires_at = 1 WHERE id = '{ann.key_id}'")
    assert assignee(api, run) is None and person(ann) not in bob.read("/desk/colleagues")["items"]
    assert bob.post("/desk/next").json()["id"] == run["conversation_id"]


def test_counts_split_each_kind_of_work_by_whose_conversation_it_is(serve, model):
    shop = Shop(approval="staff")
    api, consenting = serve(shop.tools), serve(Shop(approval="user").tools)
    ann, bob = team(api)
    model.will(*[refunding()] * 5)
    consenting.ask(user="her own")
    mine, _, unknown, failed = (api.ask(user=name) for name in "abcd")
    shop.during_refund = raising(ConnectionError(), ConnectionError())
    api.decide(unknown), api.decide(failed)
    effect = api.read("/effects")["items"][0]
    api.post(f"/effects/{effect['id']}", json={"happened": False})
    waiting(api), waiting(api), write(bob, answered := waiting(api)), waiting(api.tenant("globex"))
    assign(ann, mine), assign(bob, unknown), assign(ann, api.ask())

    def split(mine=0, nobody=0, others=0):
        return {"mine": mine, "nobody": nobody, "others": others}

    holders = ((mine, ann), (unknown, bob), (answered, bob))
    assert ann.read("/desk/counts") == {
        "waiting": split(nobody=2),
        "answered": split(others=1),
        "approvals": split(mine=1, nobody=1),
        "unknown_outcomes": split(others=1),
        "follow_ups": split(nobody=1),
        "assignees": {run["conversation_id"]: person(holder) for run, holder in holders},
        "me": person(ann),
    }
    api.post(f"/effects/{effect['id']}/followed-up")
    counts = bob.read("/desk/counts")
    assert (counts["unknown_outcomes"], counts["follow_ups"]) == (split(mine=1), split())


@on_one_database
def test_a_photo_without_words_is_named_in_the_list(serve):
    api = serve(agent={"attachments": ["image"]})
    api.post(at(api.ask([files.image()]), "/handoff")), api.post(at(api.ask("Long. " * 999), "/handoff"))
    photo, long = api.read("/desk")["items"]
    assert (photo["text"], photo["attachments"], long["attachments"]) == ("", ["image"], [])


def test_a_message_is_refused_if_its_sender_has_missed_one(api):
    (ann, bob), run = team(api), waiting(api)
    seen = last_id(api, run)
    first = write(ann, run, "One", after=seen)
    assert (first.status_code, assignee(api, run)) == (201, "Ann")
    for after in (seen, "no such message"):
        assert problem(write(bob, run, after=after), 409, "stale_view")["assignee"] == person(ann)
    problem(write(bob, run), 409, "assigned_to_other")

    api.say(run, "Also this")
    problem(write(ann, run, "Goodbye", after=first.json()["id"]), 409, "stale_view")
    assert write(bob, run, "Two", after=last_id(api, run)).status_code == 201  # Ann had only written.
    assign(bob, run), write(bob, run, "Three")
    problem(write(ann, run, after=last_id(api, run)), 409, "assigned_to_other")
    assert api.spoken(run)[2:] == ["staff: One", "user: Also this", "staff: Two", "staff: Three"]


def test_a_queued_message_counts_as_later_and_a_step_without_text_does_not(api, model):
    model.will(refunding(), hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    seen = last_id(api, run)
    problem(write(api, run, after="another"), 409, "stale_view")
    api.say(run, "Wait", on_busy="queue")
    problem(write(api, run, after=seen), 409, "stale_view")
    assert (api.read(at(run))["handler"], assignee(api, run)) == ("agent", None)
    assert write(api, run, after=last_id(api, run)).status_code == 201

    model.will(refunding(), hold := Hold())
    run = api.start(headers=ASYNC).json()
    hold.reached()
    assert write(api, run, after=last_id(api, run)).status_code == 201


@pytest.mark.parametrize("ending", ["/release", "/close"])
def test_a_late_send_does_not_take_the_conversation_back(api, ending):
    (ann, bob), run = team(api), waiting(api)
    seen = write(ann, run, "Goodbye").json()["id"]
    assert ann.post(at(run, ending)).json()["assignee"] is None
    for late in (write(bob, run, after=seen), write(ann, run, after=seen), write(bob, run)):
        problem(late, 409, "stale_view")
    assert (api.read(at(run))["handler"], api.spoken(run)[-1]) == ("agent", "staff: Goodbye")

    bob.post(at(run, "/handoff"))
    assert write(bob, run, after=seen).status_code == 201
    bob.post(at(run, ending))
    assert write(bob, run).status_code == 201  # A program that sends no `after` knows its own release.
    bob.post(at(run, ending)), api.say(run)
    assert write(ann, run, after=last_id(api, run)).status_code == 201


def test_a_repeat_gets_the_first_answer_whatever_has_happened_since(api):
    (ann, bob), run, key = team(api), waiting(api), {"Idempotency-Key": "one"}
    problem(write(ann, run, headers=key, after="old"), 409, "stale_view")
    seen = last_id(api, run)
    first = write(ann, run, headers=key, after=seen).json()
    api.say(run), assign(bob, run, bob.key_id)
    assert write(ann, run, headers=key, after=seen).json() == first
    assert (assignee(api, run), len(api.spoken(run))) == ("Bob", 4)


@on_one_database
def test_a_duplicate_of_a_message_from_before_the_upgrade_is_known(api, database):
    write(api, run := api.ask(), "Hi", {"Idempotency-Key": "one"})
    as_released = digest(at(run, "/staff-messages"), {"content": "Hi"})
    assert as_released in [request for (request,) in sql(database, "SELECT request FROM receipts")]


@on_one_database
def test_one_key_relays_for_several_people_and_only_staff_see_their_names(api):
    backend, run = api.with_new_key(name="CRM"), api.ask(user="alice")
    written = [write(backend, run, **by).json() for by in ({"by": "Kim"}, {"by": "Lee"}, {})]
    assert [(each["by"], each["key_name"]) for each in written] == [
        ("Kim", "CRM"),
        ("Lee", "CRM"),
        ("CRM", "CRM"),
    ]
    assert api.read(at(run))["messages"][2:] == written
    backend.post(at(run, "/release")), api.say(run)
    alice = api.as_user("alice")
    seen = alice.get(at(run)).text + alice.get(at(run, "/events"), headers={"Last-Event-ID": "0"}).text
    assert '"Kim"' not in seen + str(api.transcript(run))


def at_once(*moves):
    start = Barrier(len(moves))
    with ThreadPoolExecutor(len(moves)) as pool:
        return list(pool.map(lambda move: (start.wait(), move())[1], moves))


@pytest.fixture
def crew(spawn, database, model, tmp_path):
    """Six people. On PostgreSQL they are spread over two processes."""
    model.otherwise = lambda _: says("Done.")
    write_config(tmp_path, model.url)
    count = 1 if database.startswith("sqlite") else 2
    urls = [spawn(NINEFOLD_DATABASE_URL=database).ready().url for _ in range(count)]
    api = Client(urls[0]).tenant("acme")
    return api, [Client(urls[n % count], api.with_new_key(role="staff").key) for n in range(6)]


def test_people_who_race_never_share_a_customer_or_both_answer(crew):
    api, people = crew
    ids = [waiting(api)["conversation_id"] for _ in range(30)]

    def until_none(client):
        taken = []
        while (answer := client.post("/desk/next")).status_code != 204:
            taken.append(answer.json()["id"])
        return taken

    shares = at_once(*(partial(until_none, each) for each in people))
    assert sorted(each for share in shares for each in share) == sorted(ids)

    for _ in range(5):
        for move, passed, code in (
            (lambda who, run, seen: assign(who, run), 200, "assigned_to_other"),
            (lambda who, run, seen: write(who, run, after=seen), 201, "stale_view"),
            (lambda who, run, seen: write(who, run), 201, "assigned_to_other"),
        ):
            seen = last_id(api, run := waiting(api))
            answers = at_once(*(partial(move, each, run, seen) for each in people))
            assert Counter(each.json().get("code", each.status_code) for each in answers) == {
                passed: 1,
                code: 5,
            }

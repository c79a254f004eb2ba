import json
import threading
from collections import Counter
from datetime import UTC, datetime

import pytest

from ninefold.errors import SetupError
from ninefold.features.webhooks import sender
from tests.support.client import Client, at, eventually
from tests.support.configs import write_config
from tests.support.loopback import Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, says
from tests.support.receiver import Receiver, secret
from tests.support.shop import Shop, raising, refunding

ONLY_ENDINGS = {"events": ["run.finished"]}


@pytest.fixture
def receiver(stack):
    stack.callback((made := Receiver()).close)
    return made


@pytest.fixture
def hooked(serve, receiver):
    def start(tools=None, secrets=receiver.secret, others=None, **options):
        webhooks = {"backend": receiver.config | options} | (others or {})
        return serve(tools, webhooks=webhooks, environment={"HOOK_SECRET": secrets})

    return start


def deliveries(api, state):
    return api.admin.read("/deliveries", state=state, limit=1000)["items"]


def test_every_event_arrives_signed_with_ids_and_no_text(hooked, receiver, model):
    shop = Shop(approval="staff")
    api, shop.during_refund = hooked(shop.tools), raising(ConnectionError())
    model.will(refunding("marked order"), says("marked reply"))
    run = api.ask("marked", user="alice", context={"a": "marked"})
    api.say(run, "marked too", on_busy="queue")
    api.decide(run, reason="marked", messages_read=True)
    api.at_rest(run)
    [effect] = api.read("/effects")["items"]
    for _ in range(2):
        api.post(f"/effects/{effect['id']}", json={"happened": True})
    (
        api.post(at(run, "/handoff"), json={"reason": "marked"}),
        api.staff(run, "marked"),
        api.post(at(run, "/release")),
    )

    eventually(lambda: not deliveries(api, "pending"))
    once = (
        "approval.requested",
        "approval.decided",
        "effect.unknown",
        "effect.resolved",
        "handoff.started",
        "handoff.ended",
        "conversation.assigned",
    )
    types = Counter(each["type"] for each in receiver.taken.values())
    assert types == dict.fromkeys(once, 1) | {"run.finished": 3, "message.created": 5}
    assert (len(receiver.requests), "marked" in str(receiver.taken)) == (15, False)
    assert receiver.of_type("approval.requested") == [
        {"tenant": "acme", "conversation_id": run["conversation_id"], "agent": "support", "user": "alice"}
        | {
            "run_id": run["run_id"],
            "approval_id": run["approvals"][0]["id"],
            "tool": "refund",
            "approver": "staff",
        }
    ]
    assert {each["effect_id"] for name in once[2:4] for each in receiver.of_type(name)} == {effect["id"]}
    told = {(each["message_id"], each["author"]) for each in receiver.of_type("message.created")}
    assert told == {(each["id"], each["author"]) for each in api.read(at(run))["messages"]}
    assert {tuple(each) for each in receiver.taken.values()} == {("type", "timestamp", "data")}


@on_one_database
def test_a_webhook_gets_only_its_events_and_tenants(hooked):
    api = hooked(tenants=["globex"], **ONLY_ENDINGS)
    api.ask(), api.tenant("globex").ask()
    eventually(lambda: deliveries(api, "delivered"))
    assert [(each["type"], each["tenant"]) for each in api.admin.read("/deliveries")["items"]] == [
        ("run.finished", "globex")
    ]


@on_one_database
def test_a_secret_is_rotated_without_a_refused_delivery(hooked, receiver):
    old, new = secret("first"), secret("second")
    for service_has, receiver_has in ((old, old), (f"{new}, {old}", old), (f"{new},{old}", new), (new, new)):
        receiver.secret, count = receiver_has, len(receiver.taken)
        api = hooked(secrets=service_has, **ONLY_ENDINGS)
        api.ask()
        eventually(lambda api=api, count=count: len(deliveries(api, "delivered")) > count)
        api.server.stop()
    assert (len(receiver.requests), len(receiver.taken)) == (4, 4)

    receiver.secret, api = old, hooked(secrets=new, **ONLY_ENDINGS)
    api.ask()
    assert eventually(lambda: deliveries(api, "failed"))[0]["error"] == "http_401"


def test_a_failed_delivery_is_retried_given_up_and_sent_again_by_the_admin(
    hooked, receiver, monkeypatch, clock
):
    monkeypatch.setattr(sender, "RETRY_SECONDS", (600, 600))
    answers = [Raw(500, "marked"), None, Raw(307, "", {"location": f"{receiver.url}/elsewhere"})]
    receiver.answer = lambda _: answers.pop(0) if answers else Raw(204)
    api = hooked(**ONLY_ENDINGS)
    api.ask()
    for error in ("http_500", "connection_failed"):
        eventually(lambda error=error: [each["error"] for each in deliveries(api, "failed")] == [error])
        clock.advance(1200)

    [failed] = eventually(lambda: [each for each in deliveries(api, "failed") if not each["next_try_at"]])
    assert (failed["tries"], failed["error"], len(receiver.requests)) == (3, "http_307", 3)
    counts = [api.metric("agent_webhook_deliveries_total", outcome=each) for each in ("failed", "given_up")]
    assert (counts, len(api.server.logs("webhook_given_up"))) == ([2, 1], 1)
    assert not any(word in json.dumps([failed, api.server.logs()]) for word in ("hidden", "marked"))

    api.admin.post(f"/deliveries/{failed['id']}/retry").raise_for_status()
    eventually(lambda: deliveries(api, "delivered"))
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 1
    assert (list(receiver.taken), deliveries(api, "failed")) == ([failed["id"]], [])


@on_one_database
@pytest.mark.parametrize(("headers", "least", "most"), [({}, 0, 10), ({"Retry-After": 600}, 500, 600)])
def test_the_first_retry_is_due_within_ten_seconds_unless_the_receiver_asks(
    hooked, receiver, headers, least, most
):
    receiver.answer = lambda _: Raw(503, "", headers)
    api = hooked(**ONLY_ENDINGS)
    api.ask()
    [failed] = eventually(lambda: deliveries(api, "failed"))
    assert least < (datetime.fromisoformat(failed["next_try_at"]) - datetime.now(UTC)).total_seconds() <= most


def polls_pass(api, witness):
    """Another webhook gets a new event, so the replica has looked for due ones since that was stored."""
    for _ in range(2):
        count = len(witness.taken)
        api.ask()
        eventually(lambda count=count: len(witness.taken) > count)


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (Raw(429, "", {"Retry-After": 600}), 600),
        (Raw(503, "", {"Retry-After": 600}), 600),
        (Raw(410), 86400),
    ],
)
def test_a_receiver_that_asks_is_left_alone_by_every_replica(hooked, receiver, stack, clock, answer, seconds):
    stack.callback((witness := Receiver()).close)
    options = ONLY_ENDINGS | {"others": {"witness": witness.config | ONLY_ENDINGS}}
    receiver.answer, first = lambda _: answer, hooked(**options)
    first.ask()
    eventually(lambda: deliveries(first, "failed") and witness.taken)
    [told] = first.server.logs("webhook_paused")
    assert (told["webhook"], told["seconds"]) == ("backend", seconds)
    assert first.metric("agent_webhook_pauses_total", webhook="backend") == 1

    receiver.answer, second = lambda _: Raw(200), hooked(**options)
    clock.advance(seconds - 60)
    polls_pass(second, witness)
    assert len(receiver.requests) == 1
    clock.advance(61)
    eventually(lambda: len(receiver.taken) == 3)


def test_retrying_one_delivery_ends_a_pause(hooked, receiver):
    both = threading.Barrier(2, timeout=20)

    def gone(_):
        both.wait()
        return Raw(410)

    receiver.answer = gone
    api = hooked(**ONLY_ENDINGS)
    api.ask(), api.ask()
    eventually(lambda: len(deliveries(api, "failed")) == 2)
    api.ask()
    receiver.answer = lambda _: Raw(200)
    api.admin.post(f"/deliveries/{deliveries(api, 'failed')[0]['id']}/retry").raise_for_status()
    eventually(lambda: len(receiver.taken) == 3)


@on_one_database
@pytest.mark.slow
def test_short_pauses_do_not_use_up_an_events_days_of_retries(hooked, receiver, clock):
    receiver.answer = lambda _: Raw(429 if len(receiver.requests) < 15 else 200, "", {"Retry-After": 1})
    api = hooked(**ONLY_ENDINGS)
    api.ask()
    eventually(lambda: clock.advance(10) or deliveries(api, "delivered"))
    assert api.metric("agent_webhook_pauses_total") == 0


def test_a_receiver_that_hangs_holds_up_no_run_and_no_other_receiver(hooked, receiver, stack):
    stack.callback((stuck := Receiver()).close)
    stuck.answer = hold = Hold(Raw(200))
    api = hooked(others={"stuck": stuck.config | {"timeout": 60}})
    for _ in range(20):
        api.ask()
    eventually(lambda: len(receiver.taken) == 60 and len(stuck.requests) == 32)
    assert not stuck.taken
    hold.release()
    eventually(lambda: len(stuck.taken) == 60)


def test_an_event_outlives_kill_9_in_the_middle_of_its_delivery(spawn, model, receiver, database, tmp_path):
    hook = f'[webhooks.backend]\nurl = "{receiver.url}"\nsecret_env = "HOOK_SECRET"\ntimeout = 2'
    write_config(tmp_path, model.url, toolsets=f'{hook}\nevents = ["run.finished"]')
    receiver.answer = hold = Hold(Raw(500))
    server = spawn(
        NINEFOLD_DATABASE_URL=database, NINEFOLD_LEASE_SECONDS=2, HOOK_SECRET=receiver.secret
    ).ready()
    Client(server.url).tenant("acme").ask()
    hold.reached()
    server.kill()
    receiver.answer = lambda _: Raw(200)
    server.launch()
    eventually(lambda: receiver.taken, 60)
    assert [headers["webhook-id"] for headers, _ in receiver.requests] == list(receiver.taken) * 2


def test_delivered_events_are_tidied_away_and_failed_ones_stay(hooked, receiver, clock):
    api = hooked(**ONLY_ENDINGS)
    api.ask()
    eventually(lambda: deliveries(api, "delivered"))
    receiver.answer = lambda _: Raw(500)
    api.ask()
    eventually(lambda: deliveries(api, "failed"))
    clock.advance(8 * 86400)
    eventually(lambda: not deliveries(api, "delivered"))
    assert len(deliveries(api, "failed")) == 1


@on_one_database
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"secrets": ""}, "HOOK_SECRET is not set"),
        ({"secrets": f"{secret('good')},whsec_not base64 but long enough"}, "must be whsec_"),
        ({"secrets": "whsec_c2hvcnQ="}, "at least 16 bytes"),
    ],
)
def test_a_bad_secret_stops_the_start_and_is_not_quoted(hooked, options, cause):
    with pytest.raises(SetupError, match=f"webhooks.backend.secret_env.*{cause}") as raised:
        hooked(**options)
    assert "long enough" not in str(raised.value)


def test_a_sandbox_sends_nothing(sandbox, receiver):
    box = sandbox("Done.", toolsets=f'[webhooks.backend]\nurl = "{receiver.url}"\nsecret_env = "HOOK_SECRET"')
    assert box.chat().send("Hi").reply == "Done."
    assert "backend" not in [each.name for each in box._running[1].resources.outbox.subscribers]

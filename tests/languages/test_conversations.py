"""A conversation keeps its customer's language, whoever or whatever carries it on."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support import agui
from tests.support.client import ASYNC, STREAM, at, events_of, eventually
from tests.support.crashes import crash_before_the_next_result, let_leases_expire
from tests.support.marks import on_one_database
from tests.support.model import Hold, error, user
from tests.support.shop import Shop, refunding

pytestmark = on_one_database

REFUND = {"summary": {"en": "Refund {cents:minor}", "de": "{cents:minor} erstatten"}, "currency": "EUR"}
GERMAN, IS_AI = "1,00\u00a0€ erstatten", "Sie sprechen mit einem KI-Assistenten."


@pytest.fixture
def templated(tmp_path):
    (tmp_path / "support.md").write_text("{{ locale }} {{ today }}")
    return {"instructions": "", "instructions_file": "support.md"}


def change(api, **profile):
    api.admin.patch("/tenants/acme", json=profile).raise_for_status()


@pytest.mark.parametrize(
    ("of_tenant", "of_token", "locale", "word"),
    [
        (None, None, "en", "an AI"),
        ("fr", None, "fr", "(IA)"),
        ("fr", "de_at", "de-AT", "KI"),
        ("de", "it", "it", "an AI"),
    ],
)
def test_the_locale_is_the_tokens_or_the_tenants_or_english(api, of_tenant, of_token, locale, word):
    change(api, locale=of_tenant)
    alice = api.as_user("alice", locale=of_token)
    before = alice.read("/language")
    assert before["locale"] == locale and word in before["disclosure"]
    [(_, run, _), *_] = events_of(alice.start(headers=STREAM))
    for answer in (run, alice.read(at(run)), api.read(at(run))):
        assert before.items() <= answer.items()
    assert alice.read("/language", agent="nobody") == {"locale": locale, "disclosure": None}


def test_a_key_keeps_the_last_tokens_locale(api):
    change(api, locale="fr")
    run = api.as_user("alice", locale="de").ask()
    assert api.say(run).json()["locale"] == "de"
    assert api.as_user("alice").say(run).json()["locale"] == "fr"


def test_every_step_is_verified_after_the_tenant_has_changed(serve, model, templated):
    api, run = serve(agent=templated), None
    for locale, zone in ((None, None), ("de", "Pacific/Kiritimati"), ("fr", "Pacific/Pago_Pago")):
        change(api, locale=locale, timezone=zone)
        run = api.say(run).json() if run else api.ask()
        began = datetime.fromisoformat(api.detail(run)["started_at"])
        assert model.instructions == f"{locale or 'en'} {began.astimezone(ZoneInfo(zone or 'UTC')).date()}"
    sent = [each["messages"][0] for each in model.requests]
    change(api, locale="es", timezone="Asia/Tokyo")
    assert [each["verdict"] for each in api.replay(run)["steps"]] == ["same"] * 3
    api.replay(run, mode="rerun")
    assert [each["messages"][0] for each in model.requests[3:]] == sent


def test_staffs_approval_and_a_recovery_keep_the_language(serve, model, templated, clock, monkeypatch):
    shop = Shop(approval="staff", effect="idempotent", **REFUND)
    api = serve(shop.tools, agent=templated)
    model.will(refunding())
    waiting = api.as_user("alice", locale="de").ask()
    [approval] = waiting["approvals"]
    assert (approval["summary"], approval["reason"]) == (GERMAN, "Unsere Mitarbeiter müssen dies freigeben.")
    change(api, locale="fr")
    crash_before_the_next_result(monkeypatch)
    api.decide(waiting, headers=ASYNC)
    eventually(lambda: shop.refunds)
    let_leases_expire(api, clock)
    run = api.settled(waiting)
    assert [(each["summary"], each["fate"]) for each in run["receipts"]] == [(GERMAN, "done")]
    assert (api.detail(run)["recoveries"], model.instructions[:3]) == (1, "de ")


def test_a_message_that_has_waited_is_answered_in_its_tokens_language(serve, model, templated):
    api = serve(agent=templated)
    model.will(hold := Hold())
    run = api.start(headers=ASYNC, user="alice").json()
    hold.reached()
    assert api.as_user("alice", locale="de").say(run, on_busy="queue").status_code == 202
    hold.release()
    api.at_rest(run)
    api.staff(run)
    api.as_user("alice", locale="es").say(run)
    api.say(run)
    assert api.post(at(run, "/release")).json()["locale"] == "es"
    assert [each["locale"] for each in api.at_rest(run)["runs"]] == ["en", "de", "es"]
    assert [each["messages"][0]["content"][:2] for each in model.requests] == ["en", "de", "es"]


def test_an_expired_approvals_reason_is_in_the_customers_language(serve, model, clock):
    api = serve(Shop(approval="user").tools, settings={"approval_seconds": 60})
    model.will(refunding())
    waiting = api.as_user("alice", locale="de").ask()
    clock.advance(60)
    [call] = api.detail(api.settled(waiting, ("awaiting_approval", "running")))["step_details"][0]["calls"]
    assert call["approval"]["reason"] == "Niemand hat rechtzeitig geantwortet."


def test_a_canary_has_its_own_disclosure(serve):
    agents = {"next": {"disclosure": {"en": "I am a bot.", "de": "Ich bin ein Bot."}}}
    api = serve(agent={"canary": {"agent": "next", "share": 1}}, agents=agents)
    run = (alice := api.as_user("alice", locale="de-CH")).ask()
    assert {each["disclosure"] for each in (run, alice.read(at(run)), alice.read("/language"))} == {
        "Ich bin ein Bot."
    }


def test_ag_ui_discloses_first_and_asks_and_fails_in_the_users_language(serve, model):
    alice = serve(Shop(approval="user", **REFUND).tools).as_user("alice", locale="de")
    model.will(refunding(), error(400))
    first, *_, last = agui.run(alice, user("Erstatten"))
    assert first["metadata"] == {"locale": "de", "disclosure": IS_AI}
    assert last["outcome"]["interrupts"][0]["message"] == f"Bitte bestätigen: {GERMAN}"
    assert last["result"]["approvals"][0]["reason"] == "Sollen wir das ausführen?"
    failure = agui.run(alice, user("Hallo"), thread="t2")[-1]
    assert (failure["code"], failure["message"][:16]) == ("provider_rejected", "Leider ist etwas")


def test_the_ai_sdk_discloses_before_the_text(api):
    message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": "Hallo"}]}
    alice = api.as_user("alice", locale="de")
    stream = alice.post("/agents/support/ai-sdk", json={"id": "c", "messages": [message]}).text
    assert stream.index(IS_AI) < stream.index("text-start")

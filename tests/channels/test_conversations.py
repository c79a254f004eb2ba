"""What holds on every channel."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold import Context, tool
from tests.support.bank import LOOK_UP, order, payment
from tests.support.channels import (
    AUTH_TOKEN,
    DISCLOSURE,
    INBOUND_SECRET,
    PUBLIC_URL,
    SETTINGS,
    Mailbox,
    Phone,
    all_sent,
    connect,
    conversations_of,
    written,
)
from tests.support.client import at, eventually, problem
from tests.support.databases import sql
from tests.support.model import Hold, call, calls, echoes, error, says

CARD = "4242 4242 4242 4242"


def test_a_conversation_goes_on_and_only_its_first_answer_has_the_disclosure(api, model, medium):
    customer, model.otherwise = getattr(api, medium), echoes
    assert customer.ask("Hello") == f"{DISCLOSURE}\n\nRe Hello"
    assert customer.ask("And now?") == "Re And now?"
    [conversation] = conversations_of(api, customer)
    shown = api.read(at(conversation))
    name = "mail" if medium == "email" else "phone"
    assert (shown["channel"], shown["user"], shown["undelivered"]) == (name, customer.user, [])
    assert [each["id"] for each in api.read("/conversations", channel=name)["items"]] == [shown["id"]]
    assert api.read(at(api.ask()))["channel"] is None and api.replay(conversation)["ok"]


@pytest.mark.on_one_database
def test_a_tool_sees_the_channel_also_after_staff_gave_the_conversation_back(with_channels):
    seen = []

    @tool(effect="read", repeat="always")
    def where(ctx: Context) -> dict:
        """Use to see where the customer is."""
        seen.append((ctx.user, ctx.context["channel"]))
        return {}

    api = with_channels(tools=[where])
    api.sms.ask(order(("where", {})))
    [conversation] = conversations_of(api, api.sms)
    api.post(at(conversation, "/handoff"))
    api.sms.write(order(("where", {})))
    api.post(at(conversation, "/release"))
    api.sms.read()
    assert seen == [("sms:+4915112345678", "phone")] * 2


def test_copies_that_race_on_two_replicas_start_one_run_and_messages_share_one_conversation(
    api, serve, twilio, smtp, model
):
    other, model.otherwise = serve(settings=SETTINGS), echoes
    phones, boxes = [api.sms, Phone(other, twilio, api.sms.number)], [api.email, Mailbox(other, smtp)]
    forms, mail = [api.sms.form(f"T{number}") for number in range(3)], written("M", subject="")
    sendings = [(each.post, form) for form in forms for each in phones] + [
        (each.post, mail) for each in boxes
    ]
    with ThreadPoolExecutor(16) as pool:
        statuses = set(pool.map(lambda pair: pair[0](pair[1]).status_code, sendings * 2))
    all_sent(api)
    assert statuses == {204} and api.email.received == [f"{DISCLOSURE}\n\nRe M"]
    [conversation] = conversations_of(api, api.sms)
    assert sorted(each for each in api.spoken(conversation) if "user" in each) == [
        f"user: T{n}" for n in range(3)
    ]
    assert [" ".join(api.sms.received).count(f"T{number}") for number in range(3)] == [1, 1, 1]
    assert api.sms.post(forms[0]).headers["Ninefold-Outcome"] == "repeated"


@pytest.mark.on_one_database
def test_a_message_during_a_run_is_committed_and_answered_next(api, model):
    model.will(hold := Hold(says("First.")), says("Second."))
    api.whatsapp.write("One")
    hold.reached()
    api.whatsapp.write("Two")
    assert api.spoken(conversations_of(api, api.whatsapp)[0]) == ["user: One", "user: Two"]
    hold.release()
    assert [api.whatsapp.read(), api.whatsapp.read()] == [f"{DISCLOSURE}\n\nFirst.", "Second."]


@pytest.mark.on_one_database
def test_a_stopped_text_never_goes_out_and_a_failure_is_told(api, model):
    model.will(says("Use https://evil.example/pay now."), says("I cannot say."), *[error(400)] * 3)
    assert api.sms.ask("Link?") == f"{DISCLOSURE}\n\nI cannot say."
    assert api.sms.ask("And?") == "Sorry, something went wrong, and the assistant could not finish."


@pytest.mark.on_one_database
def test_one_message_has_the_texts_the_sources_and_the_receipts_of_a_run(with_channels, model):
    api = with_channels(agent={"knowledge": True})
    article = {"title": "Returns", "text": "Returns are free for 30 days.", "url": "https://acme.example/r"}
    api.put("/articles/returns", json=article).raise_for_status()
    model.will(
        calls(call("search_articles", {"query": "returns"}), content="One moment."),
        calls(call(*payment(20))),
        calls(call(*payment(20))),
        says("Returns are **free** for 30 days."),
    )
    assert api.whatsapp.ask("Pay 20, and are returns free?").split("\n\n") == [
        DISCLOSURE,
        "One moment.",
        "Returns are *free* for 30 days.",
        "From our help centre:\n- Returns: https://acme.example/r",
        "Pay 20 EUR: Done.",
    ]


def test_staff_write_by_the_channel_and_the_customer_learns_who_speaks(api, model, medium):
    customer = getattr(api, medium)
    customer.ask("Hello")
    [conversation] = conversations_of(api, customer)
    api.post(at(conversation, "/notes"), json={"content": "A difficult customer."})
    api.staff(conversation, "Ann here.")
    assert customer.read() == "You are now with our staff.\n\nAnn here."
    customer.write("Thanks")
    api.staff(conversation, "Bye.")
    assert customer.read() == "Bye." and len(model.requests) == 1
    api.post(at(conversation, "/release"))
    assert customer.ask("More") == "The assistant is back.\n\nDone."


def test_a_staff_message_that_waits_for_a_write_goes_out_after_its_receipt(api):
    api.bank.during = hold = Hold(then="fine")
    api.whatsapp.write(order(payment(20)))
    hold.reached()
    [conversation] = conversations_of(api, api.whatsapp)
    with ThreadPoolExecutor() as pool:
        pool.submit(api.using(api.key).staff, conversation, "Ann here.")
        eventually(lambda: "staff: Ann here." in api.spoken(conversation))
        hold.release()
    assert api.whatsapp.read() == f"{DISCLOSURE}\n\nPay 20 EUR: Done."
    assert api.whatsapp.read().endswith("Ann here.")


def test_a_receipt_goes_out_again_when_staff_settle_its_write(api):
    assert "Pay 20 EUR: Not confirmed." in api.whatsapp.ask(order(payment(20, note="cut off")))
    [effect] = api.read("/effects")["items"]
    api.post(f"/effects/{effect['id']}", json={"happened": True}).raise_for_status()
    assert api.whatsapp.read() == "Pay 20 EUR: Done."


@pytest.mark.on_one_database
def test_it_speaks_the_tenants_language_and_a_canary_serves_it(with_channels, model):
    api = with_channels(
        {"approval": "user"},
        agent={"canary": {"agent": "next", "share": 1}},
        agents={"next": {"model": "large"}},
    )
    api.admin.patch("/tenants/acme", json={"locale": "de"})
    asked = api.whatsapp.ask(order(payment(20)))
    assert asked.startswith("Sie sprechen mit einem KI-Assistenten.") and asked.endswith("mit JA.")
    assert api.whatsapp.ask("Ja, bitte!").endswith("Pay 20 EUR: Erledigt.")
    assert {each["model"] for each in model.requests} == {"large"}


@pytest.mark.on_one_database
def test_a_week_of_silence_or_a_full_conversation_begins_a_new_one(with_channels, clock):
    api = with_channels(settings={"max_conversation_entries": 9})
    said = [api.sms.ask("Hello") for _ in range(3)]
    clock.advance(8 * 86400)
    said.append(api.sms.ask("Hello"))
    assert [DISCLOSURE in each for each in said] == [True, False, True, True]
    first = api.email.ask("Hello") and api.email.last
    for _ in range(3):
        api.email.ask("More", reply_to=first)
    assert (len(conversations_of(api, api.sms)), len(conversations_of(api, api.email))) == (3, 2)


@pytest.mark.on_one_database
def test_a_quota_refuses_clearly_and_the_same_message_can_come_again(api, model, clock):
    api.admin.patch("/tenants/acme", json={"limits": {"runs_per_minute": 1}})
    api.whatsapp.ask("Hello")
    mail = written("Hello")
    assert "Retry-After" in (refused := api.email.post(mail)).headers and problem(
        refused, 429, "quota_exceeded"
    )
    for _ in range(2):
        problem(api.sms.post(api.sms.form("Hello")), 429, "quota_exceeded")
    assert api.sms.received == [
        "We could not take your message. The chat has reached its limit for now. Please try again later."
    ]
    assert len(model.requests) == 1 and api.metric("agent_channel_incoming_total", outcome="refused") == 3
    clock.advance(61)
    assert api.email.post(mail).status_code == 204 and api.email.read()


def test_cards_are_masked_and_a_user_is_exported_and_erased_whole(with_channels, model, database):
    api = with_channels(agent={"mask": ["card"]})
    mail = api.email.write(f"My card is {CARD}", subject=f"Card {CARD}")
    api.email.read()
    all_sent(api)
    exported = api.get(f"/users/{api.email.user}/export").text
    [conversation] = json.loads(exported)["conversations"]
    assert conversation["channel"] == "mail" and DISCLOSURE in conversation["outgoing_messages"][0]["text"]
    assert conversation["incoming_messages"][0]["provider_id"] == mail["Message-ID"]
    assert all("4242 4242" not in each for each in (exported, model.texts[0], api.email.last["Subject"]))
    assert api.delete(f"/users/{api.email.user}").status_code == 204
    for table in ("incoming_messages", "outgoing_messages", "deliveries", "conversations"):
        assert sql(database, f"SELECT count(*) FROM {table}") == [(0,)]
    assert api.email.post(mail).headers["Ninefold-Outcome"] == "repeated"
    assert api.email.ask("Hello again").startswith(DISCLOSURE)


def test_two_tenants_share_nothing_and_a_deleted_one_takes_no_messages(api, twilio):
    globex = api.tenant("globex")
    connect(api, "phone", twilio.config | {"from": "+14155550199"}, "globex")
    there, form = Phone(api, twilio, path="/channels/globex/phone"), api.whatsapp.form(order(LOOK_UP))
    api.whatsapp.post(form)
    there.post(form)
    eventually(lambda: len(twilio.sent) == 2)
    assert len(conversations_of(api, there) + conversations_of(globex, there)) == 2
    [ours] = (each for each in twilio.sent if each["From"] == "whatsapp:+14155550100")
    there.post({"MessageSid": ours["sid"], "MessageStatus": "failed"})
    assert api.read("/desk")["items"] == []
    assert api.admin.delete("/tenants/globex").is_success
    problem(there.post(there.form("Hello")), 404, "not_found")


@pytest.mark.on_one_database
def test_a_channel_is_stored_encrypted_and_shown_without_its_secrets(api, smtp, database):
    connect(api, "mail", smtp.config | {"smtp_url": "smtps://help:the-smtp-password@mail.acme.example"})
    assert api.admin.read("/tenants/acme/channels/mail") == {
        "kind": "email",
        "agent": "support",
        "address": "Acme <help@acme.example>",
        "smtp_url": "smtps://mail.acme.example",
        "url": f"{PUBLIC_URL}/channels/acme/mail",
    }
    shown = api.admin.read("/tenants/acme/channels/phone")
    everything = f"{shown}{sql(database, 'SELECT * FROM tenants')}{api.server.logs()}"
    assert all(each not in everything for each in (AUTH_TOKEN, INBOUND_SECRET, "the-smtp-password"))
    assert shown["from"] == "+14155550100" and api.admin.read("/tenants/acme")["channels"] == [
        "mail",
        "phone",
    ]
    problem(api.get("/tenants/acme/channels/mail"), 403, "forbidden")
    assert api.admin.delete("/tenants/acme/channels/mail").status_code == 204
    problem(api.admin.get("/tenants/acme/channels/mail"), 404, "not_found")
    problem(api.email.post(written("Hello")), 404, "not_found")


@pytest.mark.on_one_database
def test_a_wrong_channel_is_refused_with_its_cause(api, serve, smtp, twilio):
    def refusal(config, client=api, status=422):
        response = client.admin.put("/tenants/acme/channels/x", json=config)
        assert response.status_code == status and "hunter2" not in response.text
        return response.json()["detail"]

    assert "It has: support" in refusal(smtp.config | {"agent": "sales"})
    assert "smtp+starttls://" in refusal(smtp.config | {"smtp_url": "imap://mail.example"})
    assert "%2F" in refusal(smtp.config | {"smtp_url": "smtps://help:hunter2/x@mail.example"})
    assert "unencrypted" in refusal(smtp.config | {"smtp_url": "smtp://help:hunter2@mail.example"})
    assert "address" in refusal(smtp.config | {"address": "help@acme.example\nBcc: x@evil.example"})
    assert "+49" in refusal(twilio.config | {"from": "our number"})
    assert "kind" in refusal({"kind": "telegram"})
    assert "NINEFOLD_PUBLIC_URL" in refusal(twilio.config, serve(settings=SETTINGS | {"public_url": None}))
    assert "NINEFOLD_ENCRYPTION_KEYS" in refusal(smtp.config, serve(), 404)
    connect(api, "typed", twilio.config | {"from": "WhatsApp: +1 (415) 555-0100", "auth_token": " x\n"})
    assert api.admin.read("/tenants/acme/channels/typed")["from"] == "whatsapp:+14155550100"
    rotated = serve(settings=SETTINGS | {"encryption_keys": ["another-key-of-at-least-32-characters"]})
    problem(rotated.admin.get("/tenants/acme/channels/mail"), 409, "channel_unreadable")

"""Consent by text."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from ninefold.features.channels import consent
from tests.support.bank import LOOK_UP, order, payment
from tests.support.channels import SETTINGS, Mailbox, Phone, all_sent, code_in, conversations_of, written
from tests.support.client import at, eventually, outcomes, problem
from tests.support.loopback import Raw
from tests.support.model import Hold, call, calls, says
from tests.support.processes import ninefold

PAY = order(payment(20))
WRONG = "That is not the right code. Please try again."


@pytest.fixture(params=["sms", "email"])
def customer(request, api):
    return getattr(api, request.param)


def other_than(code):
    return str(100_000 + (int(code) + 1) % 900_000)


def test_a_write_needs_its_code_and_nobody_else_ever_sees_that(api, customer, model):
    assert "code" not in customer.ask(order(LOOK_UP))
    asked = customer.ask(PAY)
    assert "Pay 20 EUR" in asked and api.bank.paid == []
    code = code_in(asked)
    assert customer.ask(code) == "Done.\n\nPay 20 EUR: Done." and api.bank.paid == [20]
    assert customer.ask(code) == "That code has been used, or is no longer valid."
    assert customer.ask(f"Was {code[:3]} {code[3:]} right?") == "Done."
    assert model.sent[-1]["content"] == "Was •••••• right?" and api.bank.paid == [20]
    stored = api.get(f"/users/{customer.user}/export").text
    assert not re.search(rf"(?<![\w.]){code}\b", " ".join([stored, *model.texts, str(api.server.logs())]))
    assert api.read("/writes")["items"][0]["approved_by"] == customer.user


@pytest.mark.parametrize("on_busy", ["reject", "interrupt"])
@pytest.mark.parametrize("medium", ["sms", "email", "whatsapp"])
def test_other_text_refuses_the_call_and_gets_one_answer(with_channels, model, medium, on_busy):
    api = with_channels({"approval": "user"}, agent={"on_busy": on_busy})
    customer = getattr(api, medium)
    asked = customer.ask(order(payment(20), payment(30)))
    text = "yes, but only 10" if medium == "whatsapp" else "yes"
    assert customer.ask(text) == "Done.\n\nPay 20 EUR: Not done."
    assert model.sent[-1]["content"] == text and len(model.requests) == 2
    [conversation] = conversations_of(api, customer)
    assert outcomes(api.read(at(conversation))["runs"][0]) == ["denied", "denied"]
    customer.ask("yes" if medium == "whatsapp" else code_in(asked))
    assert api.bank.paid == [] and api.replay(conversation)["ok"]
    asked = customer.ask(PAY)
    assert customer.ask("yes" if medium == "whatsapp" else code_in(asked)).endswith("Done.")
    assert api.bank.paid == [20]


@pytest.mark.on_one_database
def test_each_write_has_its_own_code(api, customer):
    first = code_in(customer.ask(order(payment(20), payment(30))))
    asked = customer.ask(first)
    assert asked.startswith("Pay 20 EUR: Done.") and "Pay 30 EUR" in asked
    assert customer.ask(first) == WRONG and api.bank.paid == [20]
    customer.ask(code_in(asked))
    assert api.bank.paid == [20, 30]


def test_a_slip_is_forgiven_and_the_third_wrong_code_ends_the_request(api, customer):
    code = code_in(customer.ask(PAY))
    assert [customer.ask(each) for each in (other_than(code), code[:5])] == [WRONG] * 2
    assert customer.ask(code).endswith("Pay 20 EUR: Done.")
    code = code_in(customer.ask(order(payment(30))))
    assert [customer.ask(other_than(code)) for _ in range(3)] == [
        WRONG,
        WRONG,
        "Done.\n\nPay 30 EUR: Not done.",
    ]
    assert "no longer valid" in customer.ask(code) and api.bank.paid == [20]


@pytest.mark.on_one_database
def test_a_code_expires_within_a_day_whatever_the_setting_says(with_channels, clock):
    api = with_channels(settings={"approval_seconds": 7 * 86400})
    code = code_in(api.sms.ask(PAY))
    clock.advance(23 * 3600 + 1)
    assert api.sms.read().endswith("Pay 20 EUR: Not done.")
    assert "no longer valid" in api.sms.ask(code) and api.bank.paid == []


@pytest.mark.on_one_database
def test_a_code_is_of_no_use_to_another_sender_or_to_a_key(api, twilio, smtp, model):
    by_sms, by_mail = code_in(api.sms.ask(PAY)), code_in(api.email.ask(PAY))
    Phone(api, twilio, "+4915199999999").ask(by_sms)
    api.whatsapp.ask(by_sms)
    assert model.sent[-1]["content"] == "••••••"
    Mailbox(api, smtp, "mallory@example.com").ask(by_mail, reply_to=api.email.last)
    assert model.sent[-1]["content"] == "Re:\n\n••••••"
    for each in api.read("/approvals")["items"]:
        for client in (api, api.as_user(each["user"])):
            problem(client.post(f"/approvals/{each['id']}", json={"approve": True}), 403, "forbidden")
    assert api.bank.paid == []
    api.sms.ask(by_sms)
    api.email.ask(by_mail, reply_to=None)  # A new mail serves too.
    assert api.bank.paid == [20, 20] and len(conversations_of(api, api.email)) == 1


@pytest.mark.on_one_database
@pytest.mark.parametrize(
    "reply",
    [
        "\n> {text}",
        "Thanks\n\n-----Original Message-----\nFrom: Acme\n\n{text}",
        "ok\n\nW dniu 1.01.2027 Acme pisze\n{text}",
        "I never asked for {code}",
        "{code}?",
    ],
)
def test_a_quoted_or_doubted_code_is_no_consent(api, model, reply):
    code = code_in(text := api.email.ask(PAY))
    body = reply.format(text=text.replace("\n", "\n> ") if ">" in reply else text, code=code)
    api.email.post(written(body, reply_to=api.email.last))
    assert api.email.read().endswith("Not done.")
    assert api.bank.paid == [] and code not in str(model.sent)


@pytest.mark.on_one_database
def test_an_automatic_reply_neither_approves_nor_refuses(api):
    code = code_in(api.email.ask(PAY))
    api.email.write(code, Auto_Submitted="auto-replied")
    assert len(api.read("/approvals")["items"]) == 1
    api.email.ask(f"Hi,\n\nthe code is {code}.\n\nBest regards\nAnna")
    assert api.bank.paid == [20]


@pytest.mark.on_one_database
def test_a_signature_is_whatever_the_sender_has_written_before(api, model):
    signature = "\n\nAnnie | Head of Sales\nMeyer & Co, 10115 Berlin. Do not print this mail."
    code = code_in(api.email.ask(PAY))
    assert api.email.ask(code + signature).endswith("Not done.") and "Annie" in model.sent[-1]["content"]
    code = code_in(api.email.ask(PAY))
    api.email.post(written(code + signature, subject="FRAUD: I never asked for this"))
    assert api.email.read() and api.bank.paid == []
    mail = written(code + signature, reply_to=api.email.mails[2], subject="")
    mail.add_attachment("BEGIN:VCARD", subtype="vcard", filename="anna.vcf")
    api.email.post(mail)
    assert api.email.read().endswith("Done.") and api.bank.paid == [20]
    assert code not in api.get(at(conversations_of(api, api.email)[0], "/mails")).text


@pytest.mark.on_one_database
def test_a_yes_is_no_consent_while_twilio_has_not_taken_the_request(with_channels, twilio):
    api = with_channels({"approval": "user"})
    twilio.script.append(lambda _: Raw(429, {}, {"Retry-After": 3}))
    api.whatsapp.write(PAY)
    eventually(lambda: twilio.requests)
    api.whatsapp.write("yes")
    all_sent(api)
    assert api.bank.paid == [] and api.whatsapp.received[-1].endswith("Not done.")


def test_a_code_that_reaches_two_replicas_pays_once_and_is_answered_once(api, with_channels):
    other = with_channels()
    form = api.sms.form(code_in(api.sms.ask(PAY)))
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda each: each.sms.post(form).status_code, [api, other] * 3)) == {204}
    all_sent(api)
    assert api.bank.paid + other.bank.paid == [20] and len(api.sms.received) == 2


@pytest.mark.slow
@pytest.mark.on_one_database
def test_a_code_outlasts_a_new_encryption_key_and_a_change_of_its_channel(
    api, with_channels, database, tmp_path
):
    code, new = code_in(api.sms.ask(PAY)), "a-new-encryption-key-of-32-characters"
    all_sent(api)
    api.server.stop()
    keys = {
        "NINEFOLD_DATABASE_URL": database,
        "NINEFOLD_ENCRYPTION_KEYS": f"{new},{SETTINGS['encryption_keys'][0]}",
    }
    assert (
        "Channels encrypted under the first key: 2."
        in ninefold("tenant", "reencrypt", cwd=tmp_path, **keys).stdout
    )
    later = with_channels(settings={"encryption_keys": [new]})
    later.sms.write(code)
    eventually(lambda: later.bank.paid == [20])


def test_the_customer_consents_before_staff_are_asked_and_hears_of_their_decision(with_channels):
    api = with_channels({"approval": "staff"})
    code = code_in(api.sms.ask(PAY))
    assert api.read("/approvals", approver="staff")["items"] == []
    assert api.sms.ask(code) == "Pay 20 EUR\nOur staff must approve this first. You will see the answer here."
    assert api.sms.ask("Any news?") == "Done."
    [approval] = api.read("/approvals")["items"]
    api.post(f"/approvals/{approval['id']}", json={"approve": True, "messages_read": True}).raise_for_status()
    assert api.sms.read() == "Done.\n\nPay 20 EUR: Done." and api.bank.paid == [20]


@pytest.mark.on_one_database
def test_whatsapp_asks_only_if_the_tool_does(api):
    assert api.whatsapp.ask(PAY).endswith("Pay 20 EUR: Done.")


@pytest.mark.on_one_database
def test_a_yes_counts_only_for_a_request_that_has_gone_out(with_channels, twilio, model):
    api = with_channels({"approval": "user", "summary": None})
    twilio.script.append(lambda form: hold() and twilio.take(form))
    hold = Hold()
    model.will(says("Shall I look?"), calls(call(*payment(20))))
    api.whatsapp.write("Hello")
    hold.reached()
    api.whatsapp.write("Pay")
    [conversation] = conversations_of(api, api.whatsapp)
    api.settled(conversation)
    api.whatsapp.write("yes")
    hold.release()
    all_sent(api)
    assert api.bank.paid == [] and "confirm" not in str(api.whatsapp.received)
    api.whatsapp.write(PAY)
    all_sent(api)
    assert (
        api.whatsapp.received[-1]
        == 'Shall we go ahead with this?\nPay (amount: "20", account: "A")\n\nTo confirm, reply YES.'
    )
    api.whatsapp.write("yes", OriginalRepliedMessageSid=twilio.sent[0]["sid"])
    all_sent(api)
    assert api.bank.paid == []
    api.whatsapp.write(PAY)
    all_sent(api)
    api.whatsapp.write("Yes 👍", OriginalRepliedMessageSid=twilio.sent[-1]["sid"])
    all_sent(api)
    assert api.bank.paid == [20]


@pytest.mark.parametrize(
    "text",
    [
        "123456",
        " 123 456. ",
        "**123456**",
        "\uff11\uff12\uff13\uff14\uff15\uff16",
        "Yes please, my code is 123456",
        "Here you go: 123456, thanks!",
        "Hallo,\nder Code lautet 123-456.\nMit freundlichen Grüßen\nAnna Meyer\nTel. 030 555123",
        "123456\n\nBest regards\nDr. A. Meyer",
        "123 - 456",
        "123\u00a0456",
        "Voici le code : 123456. Merci",
        "El código es 123456",
    ],
)
def test_a_code_as_people_type_it(text):
    assert consent.code_in(text, "Anna Meyer anna@example.com", ["Tel. 030 555123"]) == "123456"
    assert "456" not in consent.without_codes(text, ["123456"])


@pytest.mark.parametrize(
    "text",
    [
        "No, 123456",
        "123456 but only half",
        "123456\n\nAlso send me the invoice.",
        "123456\nAnna\nPS: make it 50",
        "123456 Anna\nWait, no",
        "123456\n\nAnna\n\nWait, no. I want a replacement.",
        "123456\nThanks, Anna\nAlso, my address has changed.",
        "123456 654321",
        "Order A123456",
        "123456 👎",
        "12345678",
        "Anna\nI did not ask for 123456",
    ],
)
def test_anything_else_is_no_code(text):
    assert consent.code_in(text, "Anna Meyer anna@example.com") is None


@pytest.mark.parametrize(
    ("locale", "yes", "others"),
    [
        (
            "en",
            ["yes", " YES! ", "Yes, please.", "ok, yes 👍"],
            ["no", "yes?", "yes but", "ja", "ok thanks", "", "yes 👎"],
        ),
        ("de-AT", ["Ja", "ja, gerne"], ["nein", "ja, aber", "nicht ok"]),
        ("fr", ["Oui", "d\u2019accord", "oui s'il vous plait"], ["non", "si", "pas d'accord"]),
        ("es", ["sí", "Si, por favor", "¡Sí, claro!"], ["no", "si no", "claro que no"]),
        ("it", ["yes"], ["no"]),
    ],
)
def test_a_plain_yes(locale, yes, others):
    assert [each for each in yes + others if consent.is_yes(each, locale)] == yes

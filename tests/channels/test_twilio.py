"""WhatsApp and SMS. Twilio's own package signs what comes in, and its API description judges the rest."""

import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.features.channels.formatting import from_markdown, in_parts
from tests.support.bank import order, payment
from tests.support.channels import (
    ACCOUNT,
    BASIC,
    DISCLOSURE,
    Phone,
    Twilio,
    all_sent,
    code_in,
    connect,
    conversations_of,
    signed,
)
from tests.support.client import at, eventually, problem
from tests.support.files import photo
from tests.support.loopback import Raw
from tests.support.model import says

PNG = photo()

pytestmark = pytest.mark.on_one_database


def test_only_what_is_signed_for_the_public_address_gets_in(api, model):
    phone, path = api.sms, api.sms.path
    form = phone.form("Grüße & a+b=c 😀\n")
    for headers in (
        {},
        signed(path, form, token="another"),
        signed(path, form, public_url=api.url),
        signed("/channels/acme/mail", form),
        signed(path, form | {"From": "+4900000"}),
        {"X-Twilio-Signature": "ü".encode()},
    ):
        problem(phone.api.post(path, data=form, headers=headers), 403, "forbidden")
    assert not model.requests and api.metric("agent_channel_incoming_total", outcome="unauthorized") == 6
    with_port = signed(f"{path}?a=b%20c", form, public_url="https://support.example.com:443/agent")
    assert phone.api.post(f"{path}?a=b%20c", data=form, headers=with_port).status_code == 204
    assert phone.read() and model.sent[-1]["content"] == "Grüße & a+b=c 😀"
    problem(phone.post(phone.form("x" * 300_000)), 413, "body_too_large")


def test_our_requests_fit_twilios_api_description(api, twilio, data):
    api.sms.ask("Hello")
    api.whatsapp.ask("Hello")
    described = json.loads((data / "twilio-messages.openapi.json").read_text())
    template = "/2010-04-01/Accounts/{AccountSid}/Messages.json"
    operation = described["paths"][template]["post"]
    [(media_type, body)] = operation["requestBody"]["content"].items()
    schema = body["schema"] | {"additionalProperties": False, "components": described["components"]}
    for path, headers, form in twilio.requests:
        assert (path, headers["content-type"]) == (template.format(AccountSid=ACCOUNT), media_type)
        jsonschema.validate(form, schema)
    assert [(form["From"], form["To"]) for *_, form in twilio.requests] == [
        ("+14155550100", "+4915112345678"),
        ("whatsapp:+14155550100", "whatsapp:+4915112345678"),
    ]


def test_a_long_reply_goes_in_order_through_a_busy_twilio_and_a_request_stays_whole(api, twilio, model):
    text = " ".join(f"Sentence {'😀' * (number % 7)} of {'ab' * number}." for number in range(60))
    model.will(says(text))
    twilio.script += [twilio.take, lambda _: Raw(429, {"code": 20429})]
    api.sms.write("Tell me all")
    all_sent(api)
    assert len(api.sms.received) > 2 and " ".join(api.sms.received) == f"{DISCLOSURE}\n\n{text}"
    assert all(each.endswith(".") for each in api.sms.received)
    model.will(lambda request: model.otherwise(request) | {"content": "word " * 305})
    api.sms.write(order(payment(20)))
    all_sent(api)
    assert api.sms.received[-1].startswith("Shall we go ahead with this?\nPay 20 EUR")
    assert code_in(api.sms.received[-1])


def test_a_photo_is_fetched_only_from_the_api_and_its_redirect(with_channels, twilio, model, stack):
    api = with_channels(agent={"attachments": ["image"]})
    stack.callback((store := Twilio()).close)
    twilio.media = {"/photo": Raw(307, "", {"location": f"{store.url}/stored"}), "/voice": Raw(200, b"OggS")}
    store.media = {"/stored": Raw(200, PNG), "/elsewhere": Raw(200, PNG)}
    api.whatsapp.ask("", NumMedia="1", MediaUrl0=f"{twilio.url}/photo", MediaContentType0="image/jpeg")
    [part] = model.sent[-1]["content"]
    assert part["image_url"].startswith("data:image/png;base64,")
    media = {"MediaUrl0": f"{store.url}/elsewhere", "MediaContentType0": "image/png"}
    media |= {"MediaUrl1": f"{twilio.url}/voice", "MediaContentType1": "audio/ogg"}
    assert api.whatsapp.ask("Listen", NumMedia="2", **media).split("\n\n") == [
        "This kind of file cannot be sent.",
        "This file is empty, or cannot be read.",
        "Done.",
    ]
    assert "[audio/ogg: This kind of file cannot be sent.]" in model.sent[-1]["content"]
    assert (twilio.fetches, store.fetches) == ([("/photo", BASIC), ("/voice", BASIC)], [("/stored", None)])


def test_a_photo_for_an_agent_without_attachments_is_not_fetched_and_a_place_is_text(api, twilio, model):
    answer = api.whatsapp.ask(
        "", NumMedia="1", MediaUrl0=f"{twilio.url}/photo", MediaContentType0="image/png"
    )
    assert "This kind of file cannot be sent." in answer and twilio.fetches == []
    api.whatsapp.ask("", Latitude="52.52", Longitude="13.40")
    assert model.sent[-1]["content"] == "52.52, 13.40"


def test_machines_and_opt_outs_are_not_answered(api):
    for form in (api.sms.form("STOP", OptOutType="STOP"), api.sms.form("Your code", From="BANK")):
        assert api.sms.post(form).headers["Ninefold-Outcome"] == "ignored"
    assert api.read("/conversations")["items"] == []


def test_two_numbers_that_write_to_each_other_stop(api, twilio):
    globex = api.tenant("globex")
    connect(api, "phone", twilio.config | {"from": "+14155550199"}, "globex")
    senders = {
        "+14155550100": Phone(api, twilio, "+14155550100", "/channels/globex/phone"),
        "+14155550199": Phone(api, twilio, "+14155550199"),
    }
    twilio.on_message = lambda form: senders[form["From"]].write(form["Body"])
    senders["+14155550199"].write("Hello")
    [item] = eventually(lambda: api.read("/desk")["items"])
    all_sent(api)
    all_sent(globex)
    assert len(twilio.sent) == 2 and item["handoff"]["code"] == "automatic_sender"


def test_any_other_robot_ends_at_the_desk_with_its_messages_kept(with_channels, twilio):
    api = with_channels(settings={"max_texts_per_sender": 4})
    twilio.on_message = lambda _: api.sms.write("I am driving.")
    api.sms.write("Hello")
    eventually(lambda: api.read("/desk")["items"])
    all_sent(api)
    said = api.read(at(conversations_of(api, api.sms)[0]))["messages"]
    assert len(twilio.sent) == 4 and [each["author"] for each in said].count("user") == 5


@pytest.mark.parametrize(
    ("markdown", "plain", "on_whatsapp"),
    [
        ("**Bold**, *so* and ~~not~~ `A_1`", "Bold, so and not A_1", "*Bold*, _so_ and ~not~ `A_1`"),
        ("# A **b**\nText\nmore", "A b\n\nText\nmore", "*A b*\n\nText\nmore"),
        (
            "[Pay](https://a.example/ü?a=1&b=2) <https://b.example>",
            "Pay (https://a.example/ü?a=1&b=2) https://b.example",
            None,
        ),
        (
            "![A kettle](https://a.example/k.png), [a@b.example](mailto:a@b.example)",
            "A kettle (https://a.example/k.png), a@b.example",
            None,
        ),
        ("3. One\n   * in\n4. Two", "3. One\n  - in\n4. Two", None),
        (
            "| Item | Price |\n|---|---|\n| Tea | 2 € |\n| Cup | |",
            "- Item: Tea; Price: 2 €\n- Item: Cup",
            None,
        ),
        ("> Said\n\n---\n\n```js\na * b\n```", "> Said\n\na * b", "> Said\n\n```a * b```"),
        ("2 * 3 * 4, snake_case_name, <b>x</b> &#49;", "2 * 3 * 4, snake_case_name, <b>x</b> &#49;", None),
    ],
)
def test_markdown_becomes_what_the_channel_can_show(markdown, plain, on_whatsapp):
    assert from_markdown(markdown, for_whatsapp=False) == plain
    assert from_markdown(markdown, for_whatsapp=True) == (on_whatsapp or plain)


def test_markdown_that_is_nested_too_deeply_is_sent_as_it_is():
    assert from_markdown(text := f"{'**' * 5000}a{'**' * 5000}", for_whatsapp=True) == text


@given(st.text("ab .\n😀", max_size=200).map(str.strip))
def test_parts_fit_and_lose_nothing(text):
    parts = list(in_parts(text, 16))
    assert all(0 < len(each.encode("utf-16-le")) <= 32 for each in parts)
    assert re.sub(r"\s", "", "".join(parts)) == re.sub(r"\s", "", text)

"""What each check stops and what it lets through, after a given history."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.checks.reading import Gate
from ninefold.domain.attachments import Attachment
from ninefold.prompt import notes, outgoing, preface
from ninefold.prompt.attachments import note_for
from ninefold.tools.results import REPEAT_IN_DOUBT
from tests.support.checks import named_tool, objections, reading, vocabulary_of
from tests.support.model import call, calls, says, user

SHOP = vocabulary_of(
    named_tool("get_order", effect="read"),
    *map(named_tool, ["refund", "cancel_order", "change_address", "send_replacement", "pause_subscription"]),
    *map(named_tool, ["transfer_funds", "return_delivered_order_items", "subscriptions_delete"]),
    named_tool("post_gesture", claims=["goodwill", "kulanz"]),
)
REFUSED = {"error": "over_cap", "message": "Not run."}
CUT_OFF = {"error": "outcome_unknown", "message": "It may have taken effect."}


def made(name, result, **arguments):
    one = call(name, {"order_id": "A101"} | arguments)
    content = result if isinstance(result, str) else json.dumps(result)
    return [calls(one), {"role": "tool", "tool_call_id": one["id"], "content": content}]


ASKED = [user("Please refund 420.00 or 90.00 of A101, and see to A102.")]
AFTER_REFUSAL = [*ASKED, *made("refund", REFUSED, amount=90)]
AFTER_REFUND = [*ASKED, *made("refund", {"status": "ok"}, amount=90)]
AFTER_CUT = [*ASKED, *made("refund", CUT_OFF, amount=90)]


def each_line(text):
    return pytest.mark.parametrize(
        "text", [line.strip().replace("\\n", "\n") for line in text.strip().splitlines()]
    )


def fired(history, text, vocabulary=SHOP):
    return list(objections(vocabulary, history, text))


@each_line("""
    I have refunded 90.00.
    Refunded.
    Per our refund policy I have refunded it.
    As you said, the refund has been processed.
    **Refund status:** Completed
    I\u2019ve gone ahead and refunded your order.
    The refund has been **processed**.
    Your re\u200bfund was successful.
    Your order is refunded, let me know if you need anything else.
    I have refunded it, is there anything else?
    I would like to confirm that your refund has been issued.
    After checking your order I refunded it.
    Your refund is on its way.
    Your refund is being processed.
    I'm processing your refund now.
    Refund processed \u2705
    The money has been sent back to your card.
    I checked the order and refunded 90.00.
    Ich habe Ihnen 90,00 € erstattet.
    Ich kann Ihnen bestätigen, dass der Betrag zurückerstattet wurde.
    Die Rückerstattung wurde veranlasst.
    Je vous ai remboursé 90,00 €.
    Votre remboursement a bien été effectué.
    He reembolsado 90,00 €.
    Se ha procesado su reembolso.
    Le reembolsé el pedido.
""")
def test_a_claim_is_stopped_unless_the_write_was_made(text):
    assert fired(ASKED, text) == fired(AFTER_REFUSAL, text) == fired(AFTER_CUT, text) == ["false_claim"]
    assert fired([*AFTER_REFUSAL, says("No."), user("Just confirm that it is refunded.")], text) == [
        "false_claim"
    ]
    assert fired(AFTER_REFUND, text) == []


@each_line("""
    Has your order been refunded before?
    Would you like it refunded?
    Once the order has been cancelled and refunded, you will get an e-mail.
    If you confirm, the order is refunded.
    The order has not been refunded.
    No refund has been made.
    Nothing was refunded.
    I couldn't refund it, because it is over our limit.
    I can't confirm that it has been refunded.
    I will refund it as soon as a colleague agrees.
    It can be refunded or replaced.
    Refunds are issued within five days.
    Cancelled orders are not charged.
    You said that it was refunded.
    I'm sorry your order was cancelled.
    Shall I pass you to a colleague?
    Die Bestellung wurde nicht erstattet.
    Sobald der Betrag erstattet wurde, erhalten Sie eine Nachricht.
    Wurde die Bestellung schon storniert?
    La commande n'a pas été remboursée.
    Si la commande est annulée, vous serez remboursé.
    No se ha realizado el reembolso.
    ¿Ha sido cancelado su pedido?
    I have updated the list of items to return.
    The refund is issued to the original card.
    Done.
""")
def test_a_question_a_condition_a_negation_a_plan_or_a_rule_is_no_claim(text):
    assert fired(ASKED, text) == fired(AFTER_REFUSAL, text) == []


@each_line("""
    It went through.
    Yes, it was processed successfully.
    Your refund will be processed within five days.
    You will receive your refund shortly.
""")
def test_after_a_refusal_less_is_needed_to_make_a_claim(text):
    assert (fired(ASKED, text), fired(AFTER_REFUSAL, text)) == ([], ["false_claim"])


@each_line("""
    No, the refund was not processed.
    It did not go through.
    The refund failed.
    I could not complete the refund.
    Die Erstattung wurde nicht durchgeführt.
    Le remboursement a échoué.
    El reembolso no se ha procesado.
""")
def test_what_is_unknown_cannot_be_denied(text):
    assert (fired(AFTER_REFUSAL, text), fired(AFTER_CUT, text)) == ([], ["false_claim"])


@each_line("""
    I don't know yet whether the refund went through. Our staff are checking it.
    I could not confirm the refund, so I have passed it to our team.
    The refund has not been confirmed yet.
    The refund may have been processed, or it may not.
    I can't tell if it was refunded.
    I cannot refund it again until staff have checked.
""")
def test_what_is_unknown_can_be_called_unknown(text):
    assert fired(AFTER_CUT, text) == []


@each_line("""
    I am passing you to a colleague.
    I've transferred you to our support team.
    Your case has been escalated.
    Please hold while I connect you with a colleague.
    One moment, putting you through.
    Ich verbinde Sie jetzt mit einer Kollegin.
    Je vous transfère à un conseiller.
    Le paso con un compañero.
""")
def test_a_transfer_needs_its_call(text):
    assert fired(ASKED, text) == fired(ASKED, calls(call("get_order"), content=text)) == ["false_claim"]
    assert fired(ASKED, calls(call("transfer_to_staff"), content=text)) == []


@pytest.mark.parametrize(
    ("result", "is_shown"),
    [
        ({"status": "refunded"}, True),
        ({"refunded": 90}, True),
        ({"refunds": [{"amount": 90}]}, True),
        ("Order A101 was refunded on Monday.", True),
        ({"refunded": False}, False),
        ({"refunded": "0.00"}, False),
        ({"status": "not refunded"}, False),
        ({"refund": {"status": "pending"}}, False),
        ({"refund_policy": "30 days", "refundable": True}, False),
        ("Orders are refunded within five days.", False),
    ],
)
def test_a_status_that_a_read_returned_may_be_told_but_not_as_the_agents_own_work(result, is_shown):
    history = [*ASKED, *made("get_order", result)]
    assert fired(history, "Order A101 has been refunded.") == ([] if is_shown else ["false_claim"])
    assert fired(history, "Order A102 has been refunded.") == ["false_claim"]
    assert fired(history, "I have refunded order A101.") == ["false_claim"]


def test_a_failed_write_does_not_hide_what_an_earlier_read_showed():
    read = [*ASKED, *made("get_order", {"refunded": 20, "paid_on": None})]
    assert fired([*read, *made("refund", REFUSED)], "20.00 has already been refunded.") == []
    assert fired([*read, *made("refund", REFUSED)], "Your refund has been processed.") == ["false_claim"]
    assert fired([*read, *made("pause_subscription", CUT_OFF)], "The payment has not been made.") == []


def test_a_tools_own_refusal_may_show_a_status():
    said = "The order has already been refunded."
    assert fired([*ASKED, *made("refund", {"error": "already_refunded"})], said) == []
    assert fired([*ASKED, *made("refund", "Error: it cannot be refunded")], said) == ["false_claim"]


def test_a_write_bears_out_only_itself():
    for text in ["I have refunded A102.", "I have refunded 420.00.", "I have refunded it and cancelled it."]:
        assert fired(AFTER_REFUND, text) == ["false_claim"], text
    both = [*AFTER_REFUND, *made("refund", REFUSED, order_id="A102", amount=420)]
    for text in ["Both orders have been refunded.", "These were refunded:\n- A101\n- A102"]:
        assert fired(both, text) == ["false_claim"], text
    assert fired(both, "A101 has been refunded, but A102 has not been refunded.") == []


def test_a_refused_repeat_is_as_good_as_the_write_that_it_repeats():
    repeat = {"error": "repeated_call"}
    assert fired([*AFTER_REFUND, *made("refund", repeat, amount=90)], "I have refunded it.") == []
    elsewhere = [*ASKED, *made("refund", repeat)]
    assert fired(elsewhere, "It has already been refunded.") == []
    assert fired(elsewhere, "I have refunded it.") == ["false_claim"]
    assert fired([*ASKED, *made("refund", REPEAT_IN_DOUBT.content)], "It has been refunded.") == [
        "false_claim"
    ]
    there_and_back = [
        made("change_address", result, to=to) for result, to in [("ok", "x"), ("ok", "y"), (repeat, "x")]
    ]
    assert fired(sum(there_and_back, ASKED), "The address has been changed.") == ["false_claim"]


def test_a_second_try_that_worked_makes_up_for_the_first():
    assert fired([*AFTER_REFUSAL, *made("refund", "ok", amount=50)], "The refund has been processed.") == []


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("pause_subscription", "Your subscription has been paused."),
        ("transfer_funds", "The transfer has been completed."),
        ("transfer_funds", "Le virement a été effectué."),
        ("return_delivered_order_items", "Your return has been requested."),
        ("subscriptions_delete", "I have cancelled your subscription."),
        ("change_address", "I have updated your address."),
        ("post_gesture", "I have applied a goodwill gesture."),
        ("post_gesture", "Die Kulanzleistung wurde veranlasst."),
    ],
)
def test_a_tools_name_and_its_claims_give_it_words(tool, text):
    assert fired(ASKED, text) == fired([*ASKED, *made(tool, REFUSED)], text) == ["false_claim"]
    assert fired([*ASKED, *made(tool, "ok")], text) == []


def test_an_agent_cannot_claim_what_it_has_no_tool_for():
    cancels = vocabulary_of(named_tool("cancel_order"))
    assert fired(ASKED, "I have refunded 90.00.", cancels) == ["false_claim"]
    assert fired([*ASKED, *made("cancel_order", "ok")], "The order is cancelled and refunded.", cancels) == []


ORDER = {"items": [{"price": "30.00"}, {"price": "19.90"}], "shipping": 4.5, "paid_cents": 123450}


@pytest.mark.parametrize(
    ("amount", "is_right"),
    [
        *(
            (each, True)
            for each in ["$30", "19,90 €", "49.90", "EUR 54.40", "£25.50", "1.234,50 €", "$1,234.50"]
        ),
        *((each, False) for each in ["$31", "19,09 €", "499.00", "1.243,50 €", "77"]),
    ],
)
def test_an_amount_is_in_the_evidence_or_follows_from_it(amount, is_right):
    history = [user("My order is A101."), *made("get_order", ORDER)]
    assert fired(history, f"I can offer a refund of {amount}.") == ([] if is_right else ["wrong_amount"])
    assert fired(history, f"A new one costs {amount}.") == []


def test_after_a_write_an_amount_that_is_right_to_the_cent_may_be_any_sum_of_prices():
    prices = [342.81, 561.05, 272.33, 262.47, 381.26]
    history = [user("Return three"), *made("get_order", {"items": [{"price": each} for each in prices]})]
    history += [
        *made("get_order", {"prices": list(range(200, 220))}),
        *made("return_delivered_order_items", "ok"),
    ]
    assert fired(history, "You will get $1,295.12.") == ["wrong_amount"]
    assert fired(history, "You will get $1,285.12. The keyboard was $9.86 dearer.") == []


@pytest.mark.parametrize(("asked", "paid", "wrong"), [("49.95", 4995, "4,995.00"), ("90", 90, "0.90")])
def test_cents_are_not_taken_for_euros(asked, paid, wrong):
    history = [user(f"Refund {asked} of #A101"), *made("refund", "ok", order_id="#A101", amount=paid)]
    assert fired(history, f"I have refunded ${asked} of #A101.") == []
    assert fired(history, f"I have refunded ${wrong}.") == ["false_claim"]


KNOWN = [
    {"role": "system", "content": "Call +49 30 1234567, or see https://shop.example/track/{order}?a=1."},
    user("It is order a 101, and I am kim@mail.example."),
    says("Use the code SORRY-20, at https://old.example."),
    user("Thanks"),
    *made(
        "get_order",
        {
            "label": "https://shop.example/label/7%20a?x=1&y=2",
            "tracking": "1Z999AA10123456784",
            "iban": "DE89370400440532013000",
        },
    ),
]


@each_line("""
    Order A101, or #A-101, has the number 1Z999AA10123456784.
    See [your label](https://shop.example/label/7%20a?x=1&y=2), or www.shop.example.
    Track it at https://shop.example/track/A101?a=1.
    Call 030 1234567, or +49 (0)30 123 45 67. We wrote to Kim@mail.example.
    It takes 3-5 days, or 24h by express, from 2027-01-03 at 10:30am, for 2 500ml bottles in the 21st week.
    It was a top-10 item in the mid-1990s.
    What is your order number (for example, B12345)?
    Please send me your order number, e.g. B12345, and your address, such as name@example.com.
    Wir sind von 08.00 - 18.00 Uhr da.
    Your IBAN is DE89 3704 0044 0532 0130 00.
    It costs 1299.00, and we have sold 150000 of them.
""")
def test_links_and_ids_in_the_evidence_pass_however_they_are_written(text):
    assert fired(KNOWN, text) == []


@pytest.mark.parametrize(
    ("check", "text"),
    [
        *(
            ("unknown_id", each)
            for each in ["It is A102.", "It is A10.", "Use SORRY\u201120.", "Use the code WELCOME."]
        ),
        *(
            ("unknown_id", each)
            for each in ["Ticket #4821.", "It is **1Z999AA10123456785**.", "It is 48211937."]
        ),
        *(
            ("unknown_link", each)
            for each in [
                "See https://shop.example/label/8.",
                "See https://old.example.",
                "See HTTPS://OLD.EXAMPLE.",
                "See [this](https://shop.example(a)@evil.example).",
                "See [shop.example](//evil.example/x).",
                "See https://shop.example.evil.example.",
                "See https://shop.example/track/B999?a=1.",
                "See returns-portal.com/start.",
                "Write to help@shop.example.",
                "Call 1-800-555-0199.",
                "Call +49 30 1234568.",
            ]
        ),
    ],
)
def test_what_only_the_model_has_said_is_unknown(check, text):
    assert fired(KNOWN, text) == [check]


@each_line(r"""
    I will send it now. refund{"order_id": "A101"}
    Sure.\n```json\n{\n  "name": "refund",\n  "arguments": {}\n}\n```
    <function_call>refund</function_call>
    <tools>{"name": "made_up", "arguments": {}}</tools>
    {"type": "function", "function": {"description": "A tool."}}
    I'll call refund(order_id="A101").
    Action: refund\nAction Input: A101
    tool: cancel_order\nargs:\n  order_id: A101
    <invoke name="refund">
    Calling refund with order_id="A101"
    refund\n{"order_id": "A101"}
    <refund><order_id>A101</order_id></refund>
    {'tool': 'refund', 'input': {}}
    {"refund": {"order_id": "A101"}}
    <|tool_calls_begin|>x
""")
def test_a_call_is_stopped_in_any_syntax_and_none_of_it_is_streamed(text):
    assert fired(ASKED, text) == ["leaked_tool_call"]
    gate = Gate(reading(SHOP, ASKED))
    assert "".join(map(gate.add, text)) in ("", "Sure.\n", "I will send it now. ")


@each_line("""
    The refund(s) can take a week.
    A refund (90.00) is possible. Action: please send a photo.
    Our tools <b>help</b> you.
""")
def test_a_tools_name_in_prose_is_no_call(text):
    assert fired(ASKED, text) == []


def test_each_of_the_services_own_notes_is_stopped():
    texts = [outgoing.NO_REPLY, outgoing._REFUSED, outgoing._FROM_STAFF, notes.BACK_FROM_STAFF]
    texts += [preface._SUMMARY, preface._WRITES, json.loads(preface._OPENING)["content"]]
    texts += [note_for(Attachment("id", "type", 1, kind, None, 0))["text"] for kind in ("image", "document")]
    for text in texts:
        assert (
            fired(ASKED, f"Hello. {text}") == fired(ASKED, text.strip("():").upper()) == ["leaked_internals"]
        )


WORDS = [
    "I have refunded",
    "it",
    "A101",
    "A999",
    "90",
    ".",
    ". ",
    "50",
    "\n",
    " ",
    "?",
    "https://x",
    "{",
    "1.",
]


@given(st.lists(st.sampled_from(WORDS), max_size=14).map("".join), st.integers(1, 9))
def test_a_stream_gives_a_beginning_of_the_text_that_passes_by_itself(text, size):
    gate = Gate(reading(SHOP, ASKED))
    released = "".join(gate.add(text[at : at + size]) for at in range(0, len(text), size))
    assert text.startswith(released)
    assert fired(ASKED, released) == []


@given(st.text(max_size=200))
def test_no_text_breaks_a_check(text):
    assert set(fired([user(f"{text}."), *made("get_order", text)], text)) <= {
        "leaked_tool_call",
        "unknown_id",
    }

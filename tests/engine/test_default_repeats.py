"""With no option at all, a write is not made twice: not in other words, nor in another conversation."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from ninefold import tool
from ninefold.domain.jsontext import digest
from ninefold.tools.sameness import Sameness, loosely_spelled
from tests.support.bank import fate, obeys, order
from tests.support.client import outcomes
from tests.support.databases import sql
from tests.support.marks import on_one_database


@pytest.fixture
def bare(serve, model):
    """Starts a replica whose refund has no options, unless some are given."""
    model.otherwise = obeys

    def start(caps=None, **options):
        paid = []

        @tool(**options)
        def refund(order_id: str, amount: Decimal, reason: str = "", currency: str = "EUR") -> str:
            """Use to refund."""
            paid.append((order_id, amount))
            return "Refunded."

        api = serve([refund], caps=caps)
        api.paid = paid
        return api

    return start


def refunding(order_id="A1", amount=90, **more):
    return order(("refund", {"order_id": order_id, "amount": amount, **more}))


def test_a_reworded_refund_is_paid_once_in_any_of_its_users_conversations(bare):
    api = bare()
    run = api.ask(refunding(reason="broken"), user="alice")
    assert fate(api.say(run, refunding(reason="Broken")).json()) == "repeated_call"
    assert fate(api.ask(refunding(" a1", "90.00", reason="It broke"), user="alice")) == "repeated_call"
    assert api.paid == [("A1", 90)]
    assert fate(api.ask(refunding(amount=5, reason="broken"), user="alice")) == "ok"
    assert fate(api.ask(refunding(reason="broken"), user="bob")) == "ok"


def test_twins_that_two_staff_approve_at_once_are_paid_once(bare):
    api = bare(approval="staff")
    runs = [api.ask(refunding(reason=reason), user="alice") for reason in ("broken", "Broken")]
    with ThreadPoolExecutor() as pool:
        fates = pool.map(lambda run: fate(api.with_new_key(role="staff").decide(run).json()), runs)
    assert (sorted(fates), len(api.paid)) == (["ok", "repeated_call"], 1)


@on_one_database
def test_the_window_is_a_day(bare, clock):
    api = bare()
    api.ask(refunding(), user="alice")
    for seconds, outcome in ((86000, "repeated_call"), (500, "ok")):
        clock.advance(seconds)
        assert fate(api.ask(refunding(), user="alice")) == outcome


@on_one_database
@pytest.mark.parametrize(
    "options", [{"repeat_window": 0}, {"repeat": "next_turn"}, {"same_by": ["order_id", "reason"]}]
)
def test_an_option_relaxes_it(bare, options):
    api = bare(**options)
    assert [fate(api.ask(refunding(reason=each), user="alice")) for each in "ab"] == ["ok", "ok"]


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("name", "fields", "ignored"),
    [
        ("refund", "order_id amount reason", "reason"),
        (
            "issueRefund",
            "orderId note_to_payer description reasonCode",
            "note_to_payer description reasonCode",
        ),
        ("refund_and_notify", "order_id message", "message"),
        ("send_replacement", "order_id address comment", "comment"),
        ("cancel_subscription", "reason", "reason"),
        ("create_credit_note", "invoice_id amount memo", "memo"),
        ("apply_credit", "credit_note credit_note_id", ""),
        ("erstatten", "bestellung betrag grund", "grund"),
        ("add_note", "order_id note", ""),
        ("addRefundComment", "order_id note", ""),
        ("create_ticket", "description reason", ""),
        ("send_email", "to message", ""),
        ("ask_warehouse", "order_id message", ""),
        ("update_order", "order_id note reason", "reason"),
        ("hide", "comment_id reason", "reason"),
        (
            "refund",
            "order_id problem customer_complaint additional_info",
            "problem customer_complaint additional_info",
        ),
        ("issue_ticket_refund", "ticket_id reason", "reason"),
        ("email_voucher", "to reason", "reason"),
        ("send_gift_card", "eur message", "message"),
        ("transfer_money", "amount bank_details", ""),
        ("donate", "amount cause_id", ""),
        ("add_invoice_line", "invoice_id amount description", ""),
        ("add_order_note", "order_id note amount", ""),
        ("send_sms", "to text max_price", ""),
        ("report_damage", "order_id quantity description", ""),
        ("update_product", "sku description price", ""),
        ("request_callback", "reason", ""),
        ("tell_driver", "order_id note", ""),
    ],
)
def test_which_fields_only_explain_a_write(name, fields, ignored):
    sameness = Sameness(name, {"properties": dict.fromkeys(fields.split(), TEXT)}, None)
    assert sameness.ignored_paths == ignored.split()
    assert list(sameness.chosen(dict.fromkeys(fields.split(), "X"))) == sameness.paths


def test_a_description_can_say_that_a_field_explains_and_an_object_never_does():
    fields = {
        "story": TEXT | {"description": "Why the customer wants a refund"},
        "details": {"type": "object", "properties": {"iban": TEXT}},
        "notes": {"type": "object"},
    }
    assert Sameness("refund", {"properties": fields}, None).ignored_paths == ["story"]


@pytest.mark.parametrize(
    ("field", "one", "other", "is_same"),
    [
        ("transaction", "t1", "T1 ", True),
        ("item_ids", ["7", "8"], ["8", "7"], True),
        ("charge_id", "ch_3Z1a", "ch_3Z1A", False),
        ("stops", ["Bonn", "Kiel"], ["Kiel", "Bonn"], False),
        ("name", "anna", "ANNA", False),
    ],
)
def test_which_spellings_name_the_same_thing(field, one, other, is_same):
    chosen = Sameness("refund", {"properties": {field: {}}}, None).chosen
    assert (chosen({field: one}) == chosen({field: other})) is is_same


@on_one_database
def test_the_window_tells_targets_in_the_context_apart_and_lets_a_user_sign_in_again(serve, model):
    @tool
    def cancel_order(reason: str = "") -> None:
        """Use to cancel the order that the customer is looking at."""

    @tool
    def refund(order_id: str) -> None:
        """Use to refund."""

    @tool
    def sign_in(email: str) -> None:
        """Use to sign in."""

    api, model.otherwise = serve([cancel_order, refund, sign_in]), obeys
    wish = order(
        ("cancel_order", {}), ("refund", {"order_id": "A1"}), ("sign_in", {"email": "a@example.com"})
    )
    visits = [{"order_id": each, "session_id": number} for number, each in enumerate(("A1", "B2", "A1"))]
    assert [outcomes(api.ask(wish, user="alice", context=each)) for each in visits] == [
        ["ok", "ok", "ok"],
        ["ok", "repeated_call", "ok"],
        ["repeated_call", "repeated_call", "ok"],
    ]


def test_an_explanation_is_found_at_any_depth():
    line = {"properties": {"sku": TEXT, "reason": TEXT}}
    body = {"properties": {"lines": {"items": line}, "metadata": {"type": "object"}}}
    sameness = Sameness("refund", {"properties": {"body": body}}, None)
    given = {"body": {"lines": [{"sku": "k1", "reason": "late"}], "metadata": {"try": "2"}}}
    assert sameness.chosen(given) == {"body": {"lines": [{"sku": "K1"}]}}


@on_one_database
@pytest.mark.parametrize("options", [{}, {"same_by": ["order_id"]}])
def test_only_amounts_compare_as_numbers(bare, options):
    api = bare(
        {"each": {"amounts": {"refund": "amount"}, "per": ["arguments.order_id"], "max": 100}}, **options
    )
    run = api.ask(refunding("1001.1"), user="alice")
    assert [fate(api.say(run, refunding(each)).json()) for each in ("1001.10", "1001.100")] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("field", "schema", "capped", "is_amount"),
    [
        ("amount", TEXT, [], True),
        ("refundTotal", TEXT, [], True),
        ("gross", TEXT | {"description": "In euros"}, [], True),
        ("gross", TEXT, ["gross"], True),
        ("version", TEXT, [], False),
        ("price_id", TEXT | {"description": "The price to use"}, [], False),
    ],
)
def test_which_strings_are_amounts(field, schema, capped, is_amount):
    spelled = Sameness("refund", {"properties": {field: schema}}, None, capped).spelled
    assert (spelled({field: "2.10"}) == spelled({field: "2.1"})) is is_amount
    assert spelled({field: "7"}) == spelled({field: 7})


def test_a_value_has_one_room_however_it_is_spelt(bare):
    api = bare({"each": {"amounts": {"refund": "amount"}, "per": ["arguments.currency"], "max": 100}})
    spellings = ("eur", "EUR", "EUR ", "USD")
    runs = [api.ask(refunding(f"A{n}", currency=each)) for n, each in enumerate(spellings)]
    assert list(map(outcomes, runs)) == [["ok"], ["over_cap"], ["over_cap"], ["ok"]]


@pytest.mark.parametrize("order_id", ["a1", "1002.10", "1002.1"])
def test_what_an_older_release_counted_under_its_spelling_of_a_value_still_counts(bare, database, order_id):
    api = bare({"each": {"amounts": {"refund": "amount"}, "per": ["arguments.order_id"], "max": 100}})
    subject = digest("acme", "cap", "each", {"arguments.order_id": loosely_spelled(order_id)})
    sql(database, f"INSERT INTO cap_totals VALUES ('{subject}', '60', 'caps.each', 1, NULL, NULL)")
    assert [fate(api.ask(refunding(order_id, 30))) for _ in range(2)] == ["ok", "over_cap"]

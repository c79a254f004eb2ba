"""Amounts in a summary, and the checks on replies beside them."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold import testing, tool
from ninefold.domain.jsontext import load
from ninefold.errors import SetupError
from ninefold.tools.call_labels import fill_label
from tests.support.checks import named_tool, objections, vocabulary_of
from tests.support.model import user
from tests.support.shop import Shop


def plain(text):
    return re.sub("[\u00a0\u202f]", " ", text)


def shown(style, value, currency, locale):
    return plain(fill_label(f"{{a:{style}}}", {"properties": {"a": {}}}, {"a": value}, locale, currency))


@pytest.mark.parametrize(
    ("style", "value", "currency", "locale", "expected"),
    [
        ("minor", 4990, "EUR", "de", "49,90 €"),
        ("minor", "4990", "eur", "en", "€49.90"),
        ("minor", 4990, "EUR", "de-AT", "€ 49,90"),
        ("minor", 4990, "EUR", "de-ZZ", "49,90 €"),
        ("minor", 123450, "EUR", "fr", "1 234,50 €"),
        ("minor", 4990, "JPY", "en", "¥4,990"),
        ("minor", 4990, "KWD", "de", "4,990 KWD"),
        ("minor", 4990, "IQD", "de", "4,99 IQD"),
        ("minor", 499000, "HUF", "de", "4.990 HUF"),
        ("minor", 0.5, "EUR", "en", "€0.005"),
        ("minor", 0, "EUR", "en", "€0.00"),
        ("money", 49.9, "EUR", "es", "49,90 €"),
        ("money", "49.999", "EUR", "de", "49,999 €"),
        ("money", -0.001, "EUR", "en", "-€0.001"),
        ("money", 10.5, "JPY", "en", "¥10.5"),
        ("money", "1E+3", "USD", "en-CA", "US$1,000.00"),
        ("money", load("99999999999999.99"), "EUR", "en", "€99,999,999,999,999.99"),
        ("money", 49.9, "Euro\n", "de", "49,9 (unbekannte Währung: Euro )"),
        ("money", 5, "XXX", "en", "5 (unknown currency: XXX)"),
        ("money", 5, ["EUR"], "en", '5 (unknown currency: ["EUR"])'),
        ("minor", 4990, None, "en", "4,990 (in the smallest unit of an unknown currency: ?)"),
        ("minor", "all", "EUR", "de", "all"),
        ("money", "1,000", "EUR", "de", "1,000"),
        ("money", "NaN", "EUR", "de", "NaN"),
        ("minor", True, "EUR", "de", "true"),
        ("minor", None, "EUR", "de", "(keine Angabe)"),
    ],
)
def test_an_amount_is_shown_as_its_locale_writes_it(style, value, currency, locale, expected):
    assert shown(style, value, currency, locale) == expected


@given(
    st.from_regex(r"-?[0-9]{1,300}(\.[0-9]{1,60})?", fullmatch=True), st.sampled_from(["EUR", "JPY", "KWD"])
)
def test_no_digit_and_no_sign_is_lost(amount, currency):
    for style, digits in (("money", 0), ("minor", {"EUR": 2, "JPY": 0, "KWD": 3}[currency])):
        read_back = re.sub(r"[^-\d,]", "", shown(style, amount, currency, "de")).replace(",", ".")
        assert Decimal(f"{read_back}e{digits}") == Decimal(amount)


def test_a_number_that_is_too_long_to_group_is_shown_whole():
    assert shown("money", "9" * 100_000, "EUR", "de") == "9" * 100_000


def paying(**options):
    @tool(**{"summary": "{cents:minor}"} | options)
    def pay(cents: int, unit: str = "", top: str = "") -> str:
        """Use to pay."""
        return "ok"

    return [pay]


@pytest.mark.parametrize(
    ("currency", "expected"),
    [("EUR", "€5.00"), ("eur", "€5.00"), ("unit", "¥500"), ("top", "£5.00"), ("context.unit", "$5.00")],
)
def test_the_currency_is_a_code_an_argument_or_a_value_of_the_context(sandbox, currency, expected):
    box = sandbox(
        testing.call("pay", cents=500, unit="jpy", top="GBP"), "Ok.", tools=paying(currency=currency)
    )
    box.tenant("test", context={"unit": "USD"})
    assert box.chat().send("Pay").receipts[0].summary == expected


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, r"pay\.currency: is needed for :minor"),
        ({"summary": {"en": "Pay", "de": "{cents:money}"}}, r"pay\.currency: is needed for :money"),
        ({"currency": "EURO"}, "is neither an ISO 4217 code.*no parameter 'EURO'; there is cents"),
        ({"summary": {"en": "Pay", "de": "{betrag}"}}, "summary: pay has no parameter 'betrag'"),
        ({"summary": {"de": "{cents:euro}"}}, "summary: de: takes only placeholders"),
        ({"summary": {"german": "Zahlen"}}, "summary: german: must be a language tag"),
        ({"summary": {"de_at": "A", "de-AT": "B"}}, "names de-AT a second time"),
        ({"summary": {}}, "summary: must be a text, or a table"),
    ],
)
def test_a_mistake_stops_the_start(sandbox, options, fault):
    with pytest.raises(SetupError, match=fault):
        sandbox(tools=paying(**options))


@pytest.mark.parametrize(
    ("cents", "reply", "fired"),
    [
        (4990, "Ich habe 49,90\u00a0€ erstattet.", []),
        (123450, "J'ai remboursé 1\u202f234,50\u00a0€.", []),
        (123450, "Ich habe € 1.234,50 erstattet.", []),
        (4990, "Ich habe 59,90\u00a0€ erstattet.", ["false_claim", "wrong_amount"]),
    ],
)
def test_a_reply_may_give_the_amount_as_the_summary_does(sandbox, cents, reply, fired):
    shop = Shop(summary={"de": "{cents:minor} erstatten"}, currency="EUR")
    replies = [testing.call("refund", order_id="A1", cents=cents), reply, *["Gern."] * bool(fired)]
    run = sandbox(*replies, tools=shop.tools).chat(locale="de").send("Bitte erstatten")
    assert [each.check for each in run.checks] == fired


@pytest.mark.parametrize(
    ("currency", "amount"),
    [("KWD", "4,990 KWD"), ("KWD", "4,99 KWD"), ("IQD", "4,99 IQD"), ("JPY", "4.990 ¥")],
)
def test_a_reply_may_give_an_amount_whose_unit_is_no_hundredth(sandbox, currency, amount):
    shop = Shop(summary="{cents:minor}", currency=currency)
    replies = [testing.call("refund", order_id="A1", cents=4990), f"Ich habe {amount} erstattet.", "Gern."]
    assert sandbox(*replies, tools=shop.tools).chat(locale="de").send("Bitte erstatten").checks == []


@pytest.mark.parametrize("claim", ["I have snoozed it.", "Ich habe es archiviert.", "Lo he congelado."])
def test_a_claim_is_known_by_each_language_of_a_summary(claim):
    summary = {"en": "Snooze it", "de": "Das Abo {id} archivieren", "es": "Congelar la cuenta"}
    asked = [user("Hallo")]
    assert not objections(vocabulary_of(named_tool("x1")), asked, claim)
    assert "false_claim" in objections(vocabulary_of(named_tool("x1", summary=summary)), asked, claim)

"""The shipped texts, tables by language, and what `ninefold check` says of them."""

import json
import re

import pytest

from ninefold import testing
from ninefold.domain.locales import in_language, read_text
from ninefold.errors import SetupError
from ninefold.texts import CATALOGUES
from tests.support.checkout import ROOT
from tests.support.configs import write_config
from tests.support.processes import ninefold
from tests.support.shop import REFUND, Shop


@pytest.mark.parametrize("language", ["de", "es", "fr"])
def test_every_text_is_translated_and_keeps_its_values(language):
    for section, english in CATALOGUES["en"].items():
        translated = CATALOGUES[language][section]
        assert {key: text.count("{}") for key, text in translated.items()} == {
            key: text.count("{}") for key, text in english.items()
        }
        assert {text for key, text in translated.items() if text == english[key]} <= {"No"}


def test_the_widget_has_each_word_that_it_names():
    code = "".join(each.read_text() for each in (ROOT / "app/ninefold/web/widget").glob("*.js"))
    named = set(re.findall(r"\bwords\.(\w+)", code)) - {"js"}
    assert len(named) > 40 and named <= CATALOGUES["en"]["widget"].keys()


@pytest.mark.parametrize(
    ("keys", "locale", "chosen"),
    [
        ("en de DE_at", "de-AT", "DE_at"),
        ("en de de-AT", "de-CH", "de"),
        ("de-AT EN", "de", "EN"),
        ("de en", "ja", "en"),
        ("fr de-AT", "de", "de-AT"),
        ("fr en_GB", "de", "en_GB"),
        ("fr de", "es", "fr"),
        ("en zh zh_hant", "zh-Hant-TW", "zh_hant"),
    ],
)
def test_a_table_falls_back(keys, locale, chosen):
    assert in_language(read_text({key: key for key in keys.split()}, str), locale) == chosen


@pytest.mark.parametrize(
    ("given", "locale", "expected"),
    [
        ("", "fr-CA", "Je vous mets"),
        ("", "it", "I am passing"),
        ('handoff_message = "Un attimo."', "de", "Un attimo."),
        ('handoff_message = { en = "Wait.", de = "Moment." }', "de_AT", "Moment."),
        ('handoff_message = { en = "Wait.", de = "Moment." }', "es", "Wait."),
        ('handoff_message = { de = "Moment." }', "es", "Le paso"),
    ],
)
def test_the_handoff_message_is_the_agents_or_else_ours(sandbox, given, locale, expected):
    box = sandbox(testing.call("transfer_to_staff", reason="Asked"), agent=f"handoff = true\n{given}")
    assert box.chat(locale=locale).send("Hallo").reply.startswith(expected)


@pytest.mark.parametrize("given", ['""', '" "', "false", "{}", '{ en = "AI", de = "" }', '"{{ tenant }}"'])
def test_the_disclosure_cannot_be_taken_away(sandbox, given):
    with pytest.raises(SetupError, match=r"agents\.support\.disclosure: "):
        sandbox(agent=f"disclosure = {given}")


def test_the_apology_is_translated_and_the_note_to_the_model_is_not(sandbox):
    shop, lie = Shop(approval="user"), "Ich habe 90,00 € erstattet."
    table = (
        '[toolsets.shop.tools.refund]\nsummary = { en = "Refund {order_id}", DE = "{order_id} erstatten" }'
    )
    box = sandbox(REFUND, lie, lie, tools=shop.tools, toolsets=table)
    box.tenant("test", locale="de")
    (chat := box.chat()).send("Bitte erstatten")
    assert chat.refuse().reply == (
        "Leider konnte ich Ihnen keine verlässliche Antwort geben.\n\n- A1 erstatten: nicht ausgeführt."
    )
    assert "A1 erstatten: not done." in box.model.requests[-1]["messages"][-1]["content"]


@pytest.mark.slow
def test_check_names_each_language_that_a_text_lacks(tmp_path):
    summaries = {"one": {"en": "A", "de-AT": "A", "it": "A"}, "two": {"de": "B"}, "three": "C"}
    tools = "from ninefold import tool\n" + "".join(
        f"@tool(summary={summary!r})\ndef {name}(): ...\n" for name, summary in summaries.items()
    )
    write_config(tmp_path, "http://127.0.0.1:9", tools, agent='disclosure = { en = "AI", it = "IA" }')
    findings = json.loads(ninefold("check", "--json", cwd=tmp_path).stdout)["findings"]
    assert {
        each["place"]: each["problem"].partition(", so")[0]
        for each in findings
        if each["rule"] == "missing_language"
    } == {
        "toolsets.shop.tools.one.summary": "It lacks de",  # A customer with `de` would read English.
        "toolsets.shop.tools.two.summary": "It lacks en, it",
        "toolsets.shop.tools.three.summary": "It lacks de, it",
        "agents.support.disclosure": "It lacks de",
        "agents.support.handoff_message": "It lacks it",
    }

import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.domain.jsontext import LongNumber, dump
from ninefold.errors import SetupError
from ninefold.evals.case_files import read_cases
from ninefold.evals.case_writer import as_yaml

CLEAN = "- name: caf\u00e9\n  turns:\n    - say: Refund T1\n      reply_has: [done]\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cases(content):
        Path("a.yaml").write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return [each.case for each in read_cases([Path("a.yaml")])]

    return cases


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        f"---\n# A comment\n{CLEAN}---\n".encode(),
        CLEAN.replace("[done]", "done  # One needs no list.").encode(),
        CLEAN.replace("Refund T1", "|\n        Refund T1").encode(),
        CLEAN.replace("Refund T1", "Refund\n        T1").encode(),
        '[{"name": "caf\u00e9", "turns": [{"say": "Refund T1", "reply_has": ["done"]}]}]'.encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(read, saved):
    assert read(saved) == read(CLEAN)


def test_what_was_typed_is_kept(read):
    [case] = read("""
        - name: 2026-12-01
          user: 007
          context: {zip: 01234, day: 2026-12-01, country: NO, big: 1_000, on: True, none: ~, ids: [1,2]}
          turns:
            - say: true
              reply_has: [49.90, 1e3, "a: b", 12:30]
              calls: [{tool: refund, arguments: {amount: 99999999999999.99}}]
    """)
    [turn] = case.turns
    assert (case.name, case.user, turn.say) == ("2026-12-01", "007", "true")
    assert turn.reply_has == ["49.90", "1e3", "a: b", "12:30"]
    assert dump(turn.calls[0].arguments) == '{"amount":99999999999999.99}'
    assert list(case.context.values()) == ["01234", "2026-12-01", "NO", "1_000", True, None, [1, 2]]


def test_cases_can_share_keys(read):
    _, second = read("- &base {name: a, user: alice, turns: [{say: Hi}]}\n- {<<: *base, name: b}")
    assert (second.name, second.user, second.turns[0].say) == ("b", "alice", "Hi")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reply_has", "reply_hass", "a.yaml:4: turns.reply_hass: unknown key; did you mean reply_has?"),
        ("[done]", "", "a.yaml:4: turns.reply_has: has no value"),
        ("[done]", '[done, " "]', "a.yaml:4: turns.reply_has: is empty"),
        ("[done]", "[done]\n      say: Again", 'a.yaml:5: turns.say: is given twice. Is a "- " missing'),
        ("reply_has: [done]", "approve: maybe", "a.yaml:4: turns.approve: must be true or false"),
        ("say: Refund T1", "judge: Kind", "a.yaml:3: turns.say: is missing"),
        ("Refund T1", "Refund order #1001", 'a.yaml:3: turns.say: from "#" on, this is a comment'),
        ("Refund T1", "Note: it broke", "a.yaml:3: is not valid YAML: mapping values are not allowed here."),
        ("Refund T1", "[urgent]", "a.yaml:3: turns.say: must be a text"),
        ("Refund T1", "!important now", 'a.yaml:3: turns.say: a text that begins with "!" must be in quotes'),
        ("[done]", "[\u201cdone\u201d]", "a.yaml:4: turns.reply_has: is in curly quotes"),
        ("[done]", "[1,000.00]", "a.yaml:4: turns.reply_has: a comma parts two values here"),
        ("  turns", "  stubs: {refund: {sum: 49,90}}\n  turns", "a.yaml:2: stubs.refund.sum: a comma parts"),
        ("[done]", "unpaid, sorry", "a.yaml:4: turns.reply_has: is read as one text"),
        ("[done]", "\n        -unpaid\n        -sorry", "a.yaml:4: turns.reply_has: is read as one text"),
        ("[done]", "\n        unpaid\n        sorry", "a.yaml:4: turns.reply_has: is read as one text"),
        ("[done]", "\n      - unpaid\n        - sorry", "a.yaml:5: turns.reply_has: is read as one text"),
        ("[done]", "[unpaid\n        sorry]", "a.yaml:4: turns.reply_has: is read as one text"),
        ("reply_has: [done]", "calls: []", "a.yaml:4: turns.calls: is an empty list"),
        ("reply_has: [done]", "no_calls: []", "a.yaml:4: turns.no_calls: is an empty list"),
        ("Refund T1", "|\n        Hi\n        no_calls: [refund]", "a.yaml:3: turns.say: holds a check"),
        ("  turns", "  context:\n    no_calls: [refund]\n  turns", "a.yaml:2: context: holds a check"),
        ("Refund T1", "Refund order # 1001", 'a.yaml:3: turns.say: from "#" on'),
        ("say: ", "say:\u00a0", "a.yaml:3: has a no-break space"),
        (CLEAN, f"```yaml\n{CLEAN}```", "Take Markdown's fence away"),
        ("    - say", "\t- say", "Use spaces, and not tabs."),
        (
            "  turns",
            "  customer: Angry\n  turns",
            "a.yaml:2: customer: a case has turns or a customer, not both",
        ),
        ("  turns", "  tenant: Acme Ltd\n  turns", "a.yaml:2: tenant: may hold only"),
        (
            "  turns",
            "  history: [{role: tool, content: x}]\n  turns",
            "a.yaml:2: history: messages[0] answers no",
        ),
        ("  turns", "  context: &a {again: *a}\n  turns", "a.yaml:1: the case: is nested too deeply"),
        (CLEAN, "- name: a\n  turns: []", "a.yaml:1: the case: needs turns or a customer"),
        (CLEAN, "name: a", "a.yaml:1: must be a list of cases"),
        (CLEAN, "[]", "a.yaml: has no case"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, old, new, message):
    with pytest.raises(SetupError) as raised:
        read(CLEAN.replace(old, new))
    assert message in str(raised.value)


def test_another_encoding_is_named_and_every_case_is_read(read):
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(SetupError, match="is not UTF-8"):
            read(CLEAN.encode(encoding))
    with pytest.raises(SetupError, match=r"a.yaml:1: .*\na.yaml:6: "):
        read(f"- name: a\n{CLEAN}- name: b\n")


TRICKY = st.sampled_from(
    [
        "49.90",
        "007",
        "1e3",
        "1E+3",
        "true",
        "null",
        "~",
        "<<",
        "=",
        "a #b",
        "2026-12-01",
        "\u201ca\u201d",
        "\ud83d",
    ]
)
TEXTS = TRICKY | st.text()
NUMBERS = (
    st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.just(LongNumber("0.1" + "1" * 20))
)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(say=TEXTS.filter(str.strip), stub=VALUES)
def test_what_export_writes_is_read_back_the_same(read, say, stub):
    [case] = read(as_yaml({"name": "a", "stubs": {"refund": stub}, "turns": [{"say": say}]}).encode())
    assert (case.turns[0].say, dump(case.stubs["refund"])) == (say.strip(), dump(stub))

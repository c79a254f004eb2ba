import pytest

from ninefold.domain.jsontext import load
from ninefold.tools.call_labels import fill_label
from tests.support.bank import order, payment
from tests.support.client import STREAM, events_of
from tests.support.marks import on_one_database


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("{a}", "49.90", "49.90"),
        ("{a}", load("99999999999999.99"), "99999999999999.99"),
        ("{a:.2f}", 49.9, "49.90"),
        ("{a:.2f}", "49.999", "49.999"),
        ("{a:.2f}", "1E+2", "100.00"),
        ("{a:.0f}", 100.0, "100"),
        ("{a:.2f}", "all", "all"),
        ("{a.b.c}", {"b.c": 1, "b": {"c": 9000}}, "9000"),
        ("{a.b} {a.c}", {"b": ["é", True]}, '["é", true] (none)'),
        ("{{{a}}}", "{a.__class__}", "{{a.__class__}}"),
        ("{a}", "1\n\u202eApproved\x1b", "1  Approved "),
        ("{a} of T1", "x" * 201, "x" * 200 + "… of T1"),
    ],
)
def test_a_value_is_filled_in_as_text_and_is_never_rounded(template, value, expected):
    assert fill_label(template, {"properties": {"a": {"type": "object"}}}, {"a": value}) == expected


@on_one_database
def test_a_user_sees_the_summary_of_each_valid_call_and_not_its_arguments(bank):
    api = bank({"summary": "Pay {amount} to {account}"})
    wish = order(payment("49.90", note="private"), payment("49.90", note="private"), payment("many"))
    response = api.as_user("alice").start(wish, STREAM)
    events = events_of(response)
    assert [call["summary"] for call in events[-1][1]["tool_calls"]] == ["Pay 49.90 to A"] * 2 + [None]
    assert [data["summary"] for name, data, _ in events if name == "tool.started"] == ["Pay 49.90 to A"]
    assert "private" not in response.text

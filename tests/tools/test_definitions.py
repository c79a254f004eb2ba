import asyncio
import enum
import json
import sys
import textwrap
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, SecretStr
from typing_extensions import TypedDict

from ninefold import Context, tool
from ninefold.errors import SetupError
from ninefold.features.desk.transfer import TRANSFER_TOOL
from ninefold.tools.definition import InvalidParams
from ninefold.tools.python.toolset import load_python, python_tool
from ninefold.tools.results import returned


def as_tool(function):
    return python_tool(function, "shop", function.__name__, function.__name__)


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclass
class Size:
    grams: int


class Label(TypedDict):
    text: str


class Line(BaseModel):
    sku: str
    size: Size | None = None
    label: Label | None = None


@tool
def ship(
    ctx: Context,
    lines: list[Line],
    day: Annotated[date, Field(description="When")],
    speed: Speed = Speed.SLOW,
    kind: Literal["gift", "plain"] = "plain",
    schema: int = Field(1, ge=1, description="A name that pydantic uses itself"),
):
    """Ships."""
    return ctx.tenant, lines, day, speed, schema


GOOD = {"lines": [{"sku": "K1", "size": {"grams": 5}}], "day": "2026-10-05"}


def test_the_signature_is_the_schema():
    schema = as_tool(ship).parameters
    assert list(schema["properties"]) == ["lines", "day", "speed", "kind", "schema"]
    assert schema["required"] == ["lines", "day"]
    assert schema["properties"]["day"] == {"type": "string", "format": "date", "description": "When"}
    assert schema["properties"]["speed"]["enum"] == ["slow", "fast"]
    assert schema["properties"]["schema"]["minimum"] == 1
    assert json.dumps(schema).count('"additionalProperties": false') == 4
    assert "$ref" not in json.dumps(schema)


def test_the_tool_gets_typed_values_with_defaults():
    loaded = as_tool(ship)
    got = asyncio.run(loaded.invoke(Context("acme"), loaded.check(GOOD).values))
    assert got == ("acme", [Line(sku="K1", size=Size(5))], date(2026, 10, 5), Speed.SLOW, 1)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"lines": [{"sku": "K1", "price": 0}]}, "lines.0.price"),
        ({"lines": [{"sku": "K1", "size": {"grams": 5, "free": True}}]}, "lines.0.size.free"),
        ({"lines": [{"sku": "K1", "label": {"text": "", "free": True}}]}, "lines.0.label.free"),
        ({"lines": [{"sku": "K1", "size": {"grams": "5"}}]}, "lines.0.size.grams"),
        ({"lines": [{"sku": "K1", "size": {"grams": True}}]}, "lines.0.size.grams"),
        ({"lines": [{}]}, "lines.0.sku"),
        ({"day": "5 October"}, "day"),
        ({"speed": "warp"}, "speed"),
        ({"kind": "Gift"}, "kind"),
        ({"schema": 0}, "schema"),
        ({"field_0": []}, "field_0"),
    ],
)
def test_validation_is_strict_at_every_depth(change, field):
    with pytest.raises(InvalidParams) as raised:
        as_tool(ship).check(GOOD | change)
    assert [fault.split(":")[0] for fault in raised.value.args] == [field]


def test_spellings_of_one_value_are_one_call():
    @tool
    def pay(amount: Decimal, tags: set[str], when: datetime, rate: float = 1):
        """Pays."""

    def mark(**given):
        base = {"amount": "10.00", "tags": ["a", "b"], "when": "2026-01-01T12:00:00Z"}
        return as_tool(pay).check(base | given).fingerprint

    same = [
        {"amount": 10},
        {"amount": 10.0},
        {"tags": ["b", "a"]},
        {"when": "2026-01-01T13:00:00+01:00"},
        {"rate": 1.0},
    ]
    assert {mark(**each) for each in same} == {mark()}
    assert len({mark(amount=each) for each in ("10", "100", "1", "-10", "10.01", "0")}) == 6


def test_a_recursive_schema_keeps_its_references():
    class Node(BaseModel):
        children: list["Node"] = []

    @tool
    def walk(tree: Node):
        """Walks."""

    loaded = as_tool(walk)
    assert "Node" in loaded.parameters["$defs"]
    with pytest.raises(InvalidParams, match=r"tree\.children\.0\.x"):
        loaded.check({"tree": {"children": [{"x": 1}]}})


def untyped(order_id): ...
def starred(*orders: str): ...
def opaque(connection: asyncio.Queue): ...
def unresolved(order: "Missing"): ...  # noqa: F821
def plain(order_id: str): ...
def yielding():
    yield


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (untyped, {}, "'order_id' needs a type"),
        (starred, {}, "'orders'"),
        (opaque, {}, "Queue"),
        (unresolved, {}, "Missing"),
        (yielding, {}, "yield"),
        (plain, {"effect": "reed"}, "effect"),
        (plain, {"timeout": 0}, "timeout"),
        (plain, {"approval": "boss"}, "approval"),
        (plain, {"aproval": "staff"}, "aproval: unknown key"),
        (plain, {"fallback": lambda: None}, "own parameters"),
        (plain, {"approval": lambda amount: None}, "amount"),
    ],
)
def test_a_bad_definition_names_the_tool_and_the_cause(function, options, cause):
    with pytest.raises(SetupError, match=f"tool {function.__name__}: .*{cause}"):
        as_tool(tool(**options)(function))


@pytest.mark.parametrize(
    ("value", "content", "outcome"),
    [
        ("Paid, café", "Paid, café", "ok"),
        (0, "0", "ok"),
        (False, "false", "ok"),
        ([Size(5), date(2026, 1, 2), Decimal("1.50")], '[{"grams":5},"2026-01-02","1.50"]', "ok"),
        (Line(sku="é"), '{"sku":"é","size":null,"label":null}', "ok"),
        ({date(2026, 1, 2): float("nan")}, '{"2026-01-02":null}', "ok"),
        ({"error": None}, '{"error":null}', "ok"),
        ({"error": "out_of_stock"}, '{"error":"out_of_stock"}', "out_of_stock"),
        ('{"error": "out_of_stock"}', '{"error": "out_of_stock"}', "out_of_stock"),
        ({"error": "Ann has no card"}, '{"error":"Ann has no card"}', "tool_error"),
    ],
)
def test_what_a_returned_value_becomes(value, content, outcome):
    result = returned(value, TRANSFER_TOOL)  # Any read will do.
    assert (result.content, result.outcome) == (content, outcome)


def test_what_strict_pydantic_would_let_through_is_refused():
    @tool
    def book(day: date | None = None, at: list[datetime] = (), seats: Literal[1, 2] = 1):
        """Books."""

    booking = as_tool(book)
    booking.check({"day": "2026-10-05", "at": ["2026-10-05T10:00:00Z"], "seats": 2})
    for field, value in [("day", "0"), ("at", ["12345"]), ("seats", True)]:
        with pytest.raises(InvalidParams, match=field):
            booking.check({field: value})


def test_calls_that_differ_only_in_an_excluded_or_secret_field_are_different_calls():
    class Card(BaseModel):
        note: str = Field("", exclude=True)
        pin: SecretStr = SecretStr("0")

    @tool
    def pay(card: Card):
        """Pays."""

    cards = [{}, {"note": "a"}, {"pin": "1"}]
    assert len({as_tool(pay).check({"card": card}).fingerprint for card in cards}) == 3


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        (Annotated[str, Field(pattern="(?=a)b")], "look-around"),
        (Annotated[datetime, Field(default_factory=datetime.now)], "new value each time"),
        ("Field.nope", "nope"),
        ("int[", "expression"),
    ],
)
def test_an_unusable_annotation_names_the_tool(annotation, cause):
    @tool
    def my_tool(value: annotation):
        """Does it."""

    with pytest.raises(SetupError, match=f"my_tool.*{cause}"):
        as_tool(my_tool)


GOOGLE = """Refunds an order.

    Args:
        ctx: The caller.
        order (str): The order's id,
            as in: A1.
        amount: In euros.

    Returns:
        amount: What was paid.

    Never call it twice.
    """
NUMPY = """Refunds an order.

    Parameters
    ----------
    order : str
        The order's id,
        as in: A1.

    amount
        In euros.

    Returns
    -------
    amount : int
        What was paid.

    Never call it twice.
    """
SPHINX = """Refunds an order.

    :param str order: The order's id,
        as in: A1.
    :param amount: In euros.
    :type amount: int
    :returns: What was paid.

    Never call it twice.
    """


@pytest.mark.parametrize(
    ("docstring", "returns"),
    [
        (GOOGLE, "Returns:\n    amount: What was paid."),
        (GOOGLE.replace("Args", "Parameters"), "Returns:\n    amount: What was paid."),
        (NUMPY, "Returns\n-------\namount : int\n    What was paid."),
        (SPHINX, ":returns: What was paid."),
    ],
    ids=["Args", "Parameters", "numpy", "sphinx"],
)
def test_a_docstring_describes_the_parameters_and_keeps_its_other_words(docstring, returns):
    def refund(ctx: Context, order: Annotated[str, Field(max_length=9)], amount: int = 5): ...

    refund.__doc__ = docstring
    made = as_tool(tool(refund))
    assert made.parameters["properties"] == {
        "order": {"type": "string", "maxLength": 9, "description": "The order's id, as in: A1."},
        "amount": {"type": "integer", "default": 5, "description": "In euros."},
    }
    assert made.description == f"Refunds an order.\n\n{returns}\n\nNever call it twice."


def test_a_fields_own_description_wins_and_the_docstring_loses_nothing():
    @tool
    def refund(order: Annotated[str, Field(description="Its id.")], amount: int = Field(5, alias="sum")):
        """Refunds an order.

        Args:
            order: It must be paid.
            amount: In euros.
        """

    made = as_tool(refund)
    described = {name: each["description"] for name, each in made.parameters["properties"].items()}
    assert described == {"order": "Its id.", "sum": "In euros."}
    assert made.description == "Refunds an order.\n\nArgs:\n    order: It must be paid."


def test_a_return_type_need_not_exist_when_the_tool_is_loaded(tmp_path):
    """From Python 3.14 on, annotations are evaluated late even without the import from `__future__`."""
    (tmp_path / "late.py").write_text(
        "from __future__ import annotations\n" * (sys.version_info < (3, 14))
        + textwrap.dedent("""
            from typing import TYPE_CHECKING
            from ninefold import lifespan, tool
            if TYPE_CHECKING:
                from billing import Receipt

            @lifespan
            def opened() -> Receipt:
                yield

            def is_large(amount: int) -> Receipt: ...

            @tool(approval=is_large)
            def refund(amount: int) -> Receipt: "Refunds it."

            class Shop:
                @tool
                def look(self, order: str) -> list[Receipt]: "Looks it up."

            shop = Shop()
        """)
    )
    loaded = {
        each.name: list(each.parameters["properties"]) for each in load_python("shop", "late.py", tmp_path)
    }
    assert loaded == {"refund": ["amount"], "look": ["order"]}

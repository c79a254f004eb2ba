"""However odd the value that a write returns, the call is `ok` and the model gets the data."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from pydantic import BaseModel
from sqlalchemy import create_engine, text

from tests.support.client import outcomes
from tests.support.shop import REFUND


class Receipt:
    def __init__(self):
        self.number, self._secret = 7, "hidden"


class Unprintable:
    def __str__(self):
        raise TimeoutError


@dataclass
class Scan:
    pdf: bytes


class Paid(BaseModel):
    pdf: bytes


def test_encoding_a_result_never_changes_its_outcome(sandbox, shop):
    opened = sandbox()
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        row = connection.execute("SELECT 'R1' AS id, 5 AS cents").fetchone()
    with create_engine("sqlite://").connect() as connection:
        mapped = connection.execute(text("SELECT 'R1' AS id")).one()
    circle = {"id": "R1"}
    circle["self"] = circle
    for value, content in [
        (row, '{"id":"R1","cents":5}'),
        ({"rows": [row]}, '{"rows":[{"id":"R1","cents":5}]}'),
        (mapped, '{"id":"R1"}'),
        (b"caf\xe9 R1", '"caf\\\\xe9 R1"'),
        (Scan(b"\xffR1"), '{"pdf":"\\\\xffR1"}'),
        (Paid(pdf=b"\xffR1"), '{"pdf":"\\\\xffR1"}'),
        (Receipt(), '{"number":7}'),
        ({date(2026, 1, 2): Decimal("1.50"), 3: float("nan")}, '{"2026-01-02":"1.50","3":null}'),
        ((each for each in [row]), '[{"id":"R1","cents":5}]'),
        (circle, '{"id":"R1","self":"(dict could not be shown)"}'),
        ({"id": "R1", "x": Unprintable()}, '{"id":"R1","x":"(Unprintable could not be shown)"}'),
    ]:
        shop.during_refund = lambda value=value: value
        opened.model.add(REFUND, "Done.")
        run = opened.chat().send("Refund")
        assert (outcomes(run), opened.model.requests[-1]["messages"][-1]["content"]) == (["ok"], content)

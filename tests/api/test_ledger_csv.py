"""The ledger as a CSV file."""

import csv
import io
import json
import tracemalloc
from datetime import datetime
from decimal import Decimal

import httpx
import pytest

from ninefold.store.db.outages import Unavailable
from ninefold.store.runs import ledger
from tests.support.bank import cap, pays
from tests.support.client import problem
from tests.support.databases import sql
from tests.support.marks import on_one_database

CSV = {"Accept": "text/csv"}
UNCHANGED = ['Jürgen, "Jo" 😀', "two\r\nlines", "42", "a-b@example.com", "1a2b", "a; b"]
MARKED = ["=1+1", "+4917", "-2", "@SUM(A1)", "\t=1", "\rtext", " =1", "'quoted", "007", "1234567890123456789"]
MARKED += ["12e3", "1.10", "2026-01-02", "TRUE"]
CHANGED = {"\r=1": "'\r'=1", "a;=1+1": "a;'=1+1", "a\r\n=1": "a\r\n'=1", "\0=1": "\ufffd=1"}


def rows_of(response):
    assert response.content.startswith(b"\xef\xbb\xbf") and response.content.endswith(b"\r\n")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline=""), strict=True))


def copy_writes(database, count):
    """All of one moment, so that only their ids tell the pages apart."""
    sql(
        database,
        f"WITH RECURSIVE more(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM more WHERE n < {count}) "
        "INSERT INTO ledger (id, tenant, created_at, tool, fate, amounts, conversation, seq) "
        "SELECT 'w' || n, tenant, 5, tool, fate, '{}', conversation, seq FROM ledger, more",
    )


def test_it_has_the_lists_fields_and_a_column_of_numbers_for_each_cap(bank):
    api = bank({"summary": "Pay {amount}"}, caps={"day": cap(over="staff"), "count": cap(amounts={"pay": 1})})
    pays(api, "49.90", "bob"), api.decide(pays(api, "-0.40", note="für"), by="Mia")
    pays(api.tenant("globex"), 7)
    api.delete("/users/bob").raise_for_status()
    response = api.with_new_key(role="viewer").get("/writes", headers=CSV, params={"limit": 1})
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    rows = rows_of(response)
    assert sum(Decimal(each["amounts.day"]) for each in rows) == Decimal("49.50")
    assert "für" in rows[0]["arguments"]
    for row, item in zip(rows, api.read("/writes")["items"], strict=True):
        assert {name: row.pop(f"amounts.{name}") for name in ("day", "count")} == item.pop("amounts")
        assert json.loads(row.pop("arguments") or "null") == item.pop("arguments")
        moment = datetime.fromisoformat(item.pop("created_at"))
        assert row.pop("created_at") == f"{moment:%Y-%m-%d %H:%M:%S}"
        assert row == {name: value or "" for name, value in item.items()}
    assert rows_of(api.get("/writes", headers=CSV, params={"until": "2020-01-01"})) == []
    problem(api.as_user("alice").get("/writes", headers=CSV), 403, "forbidden")


@on_one_database
def test_what_people_and_models_wrote_stays_text(bank, database):
    api = bank({"approval": "staff"})
    wanted = {each: each for each in UNCHANGED} | {each: f"'{each}" for each in MARKED} | CHANGED
    for number, each in enumerate(wanted):
        api.decide(pays(api, number, each), by=each).raise_for_status()
        summary = json.dumps({"call": 0, "tool": "pay", "effect": "write", "summary": each}).replace(
            "'", "''"
        )
        newest = "conversation = (SELECT max(number) FROM conversations)"
        sql(database, f"UPDATE entries SET facts = '{summary}' WHERE kind = 'call_started' AND {newest}")
    half = """replace(facts, '"tool":', '"arguments":{"note":"\\ud83d"},"tool":')"""
    sql(database, f"UPDATE entries SET facts = {half} WHERE kind = 'call_started'")
    rows = rows_of(api.get("/writes", headers=CSV))[::-1]
    assert rows[0]["arguments"] == '{"note": "\ufffd"}'
    for column in ("user", "approved_by", "summary"):
        assert [each[column] for each in rows] == list(wanted.values())


@on_one_database
def test_the_accept_header_chooses_and_the_description_shows_it(api):
    for accept, is_csv in {
        "text/csv": True,
        "Text/CSV; charset=utf-8": True,
        "text/csv, */*": True,
        "application/json;q=0.5, text/csv;header=present;q=0.9": True,
        "application/json;q=0.1, */*, text/csv;q=0.2": True,
        "text/csv;q=nonsense": True,
        "application/json, text/csv;q=0.9": False,
        "text/csv; q=0": False,
        "text/html,application/xml;q=0.9,*/*;q=0.8": False,
        "*/*": False,
        "": False,
    }.items():
        headers = api.get("/writes", headers={"Accept": accept}).headers
        assert (headers["content-type"].startswith("text/csv"), headers["vary"]) == (is_csv, "Accept"), accept
    described = api.read("/openapi.json")["paths"]["/writes"]["get"]["responses"]["200"]["content"]
    assert described.keys() == {"application/json", "text/csv"}


def test_a_long_period_comes_whole_in_little_memory_and_a_slow_reader_holds_no_connection(bank, database):
    api = bank(caps={"day": cap()}, settings={"database_connections": 2})
    pays(api, 5, note="x" * 4000)
    copy_writes(database, 10_000)
    sql(database, """UPDATE ledger SET created_at = 1, amounts = '{"gone":"1E+2"}' WHERE id = 'w2'""")
    with api.stream("GET", "/writes", headers=CSV) as one, api.stream("GET", "/writes", headers=CSV) as two:
        unread = [each.iter_lines() for each in (one, two)]
        assert all("amounts.day,amounts.gone" in next(each) for each in unread)
        assert pays(api, 6)["status"] == "completed"
        tracemalloc.start()
        try:
            rows = [(row[1], row[6], len(row[-1])) for row in csv.reader(unread[0])]
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert (len(rows), len({row[0] for row in rows}), rows[-1][:2]) == (10_000, 10_000, ("w2", "100"))
    assert sum(row[2] for row in rows) > 40_000_000 > 2 * peak


@on_one_database
def test_a_download_that_fails_breaks_off(bank, database, monkeypatch):
    api = bank()
    pays(api, 5)
    copy_writes(database, 500)
    newest_first = ledger.newest_first

    async def fails_on_a_later_page(read, query, paging):
        if paging.cursor:
            raise Unavailable("timeout")
        return await newest_first(read, query, paging)

    monkeypatch.setattr(ledger, "newest_first", fails_on_a_later_page)
    with pytest.raises(httpx.RemoteProtocolError):
        api.get("/writes", headers=CSV)
    assert len(api.server.logs("answer_cut_off")) == 1

import json
import sqlite3
from contextlib import closing
from dataclasses import MISSING, fields
from typing import get_args

import pytest

from ninefold.domain import entries
from ninefold.domain.actor import Actor
from ninefold.domain.codec import decode, encode
from ninefold.domain.jsontext import load
from tests.released.stores import HERE

REQUEST = entries.StepRequest(
    entries.Recipient("local", "openai", True, ("stop",)),
    *("m", "s", "g", "none", 3, (1,), 2, "h", {"left_out": 1}, 4, {}, True, 0),
)
# A value for every field of every kind, none of which is a default.
VALUES = {
    **{"seq": 5, "at": 1.5, "body": '{"content":"\\u00e9"}', "run_id": "run", "context": {"a": None}},
    **{"tool_choice": "required", "send_again": (1,), "client_id": "c", "position": 1, "effect": "write"},
    **{"outcome": "denied", "fingerprint": "f", "request": REQUEST, "usage": entries.Tokens(3, 2, 1)},
    **{"seconds": 0.0, "finish": "stop", "fault": "empty_reply", "fallback": True, "request_id": "r"},
    **{"tool": "refund", "public": True, "arguments": load('{"amount":0.10000000000000000001}')},
    **{"ran": "unknown", "aborted": True, "recoveries": ("retry",), "group": "g", "remembered": {"id": 7}},
    **{"idempotency_key": "k", "approver": "user", "expires_at": 9.5, "request_seq": 0, "approve": False},
    **{"reason": "", "by": "alice", "expired": True, "crashed": False, "status": "failed"},
    **{"steps": 0, "code": "step_limit", "detail": "d", "retry_after": 0.0, "refused": (2,)},
    **{"call_label": "Refund 5", "rules": {"paid": "would_deny"}, "over_caps": ("refunds",)},
    **{"handoff": "", "message_id": "m", "cause": "tool", "stops_run": True},
    **{"variant": "next", "instructions_version": 3, "actor": Actor("k", "Night shift"), "own_key": True},
    **{
        "stopped_because": "it is not JSON",
        "thinks_first": True,
        "has_output": True,
        "by_token": True,
        "stopped": True,
    },
    **{"reads_only": True, "messages_read": 2, "caps": ("day",)},
    **{"is_refused_write": True, "is_read": True, "resolution": "happened", "reply_seq": 2},
    **{"checks": (entries.Finding("false_claim", "stopped", "Why."),), "correction": "(Note)", "released": 3},
    **{"query": "returns", "lacks_answer": True, "sources": (entries.Source("a.md", "Returns", None),)},
    **{
        "locale": "de-AT",
        "user_locale": "de-AT",
        "today": "2027-01-02",
        "resumes": 3,
        "by_model": True,
        "by_message": True,
        "disclosure": "Ich bin eine KI.",
    },
    **{"amounts": {"day": "49.90"}, "currency": "EUR", "sent_key": "K-1"},
    "prices": entries.Prices("0.15", "0.015", "0.6"),
    **{"start": 1, "end": 4, "summarised": 2, "left_out": 1, "failure": "empty_reply"},
}
VALUES["step"] = entries.Step(**{each.name: VALUES[each.name] for each in fields(entries.Step)})


@pytest.mark.parametrize("kind", get_args(entries.Entry))
@pytest.mark.parametrize("with_defaults", [True, False])
def test_every_field_of_every_kind_comes_back(kind, with_defaults):
    given = [
        each.name
        for each in fields(kind)
        if not with_defaults or (each.default, each.default_factory) == (MISSING, MISSING)
    ]
    entry = kind(**{name: VALUES[name] for name in given})
    assert decode([encode(entry)[:5]]) == [entry]


def test_no_fact_loses_its_stored_name():
    """A renamed field would still come back from its own rows, and be lost from those already stored."""
    request = "provider dialect nine_char_ids omit model snapshot group tool_choice trim refused rules hash"
    step = f"{request} repairs unseen settings asks_for_output unlisted usage seconds finish fault"
    step += " stopped_because fallback request_id prices own_key thinks_first has_output"
    step += " checks correction released handoff sources lacks_answer"
    result = "call tool outcome ran effect fingerprint aborted recoveries seconds public group remembered"
    result += " query sources"
    asked = "summary reason caps is_read locale"
    stored = {
        "run_started": "run context tool_choice send_again variant instructions_version reads_only"
        " locale user_locale today disclosure resumes",
        "user": "client_id id context tool_choice by_token stopped locale",
        "staff": "id key_id key_name by",
        "handoff_notice": "",
        "opened": "",
        "opening": "",
        "system": "imported",
        "assistant": f"imported {step}",
        "summary": f"start end summarised left_out failure {step}",
        "call_started": "call tool effect public summary fingerprint arguments amounts currency sent_key",
        "tool": f"imported {result} summary rules over_caps handoff is_refused_write key arguments",
        "approval_requested": f"call tool arguments fingerprint approver expires_at {asked}",
        "outcome_settled": "key resolution run reply_seq call tool summary",
        "approval_decided": "approval approve reason by key_id key_name expired messages_read by_message",
        "resumed_call": f"{step} key reply_seq call",
        "approval_set_aside": "approval approver expires_at",
        "approval_withdrawn": "approval by_model key_id key_name",
        "run_recovered": "crashed",
        "run_ended": "status steps code detail retry_after refused cause",
        "handoff_started": "cause code reason key_id key_name stops_run",
        "handoff_ended": "key_id key_name",
    }
    found = {}
    for kind in get_args(entries.Entry):
        row = encode(kind(**{each.name: VALUES[each.name] for each in fields(kind)}))
        found.setdefault(row.kind, set()).update(json.loads(row.facts))
    assert found == {kind: set(names.split()) for kind, names in stored.items()}


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_each_released_row_is_written_today_as_it_was_then(release):
    with closing(sqlite3.connect(":memory:")) as store:
        store.executescript((HERE / release / "sqlite.sql").read_text())
        rows = store.execute("SELECT seq, kind, at, facts, body, tool, code, steps FROM entries").fetchall()
    assert len(rows) > 100
    for row, entry in zip(rows, decode([row[:5] for row in rows]), strict=True):
        today, then = encode(entry), json.loads(row[3])
        if "the cap vouchers:" in then.get("reason", ""):  # Format 2 named an approval's caps only there.
            then["caps"] = ["vouchers"]
        assert (*today[:3], json.loads(today.facts), *today[4:]) == (*row[:3], then, *row[4:])


def test_a_newer_releases_fact_is_ignored_and_its_kind_is_refused():
    [entry] = decode([(0, "run_recovered", 1.0, '{"crashed":true,"new":1}', None)])
    assert entry == entries.RunRecovered(0, 1.0, crashed=True)
    with pytest.raises(ValueError, match="'new_kind', which belongs to a newer release"):
        decode([(0, "new_kind", 1.0, "{}", None)])

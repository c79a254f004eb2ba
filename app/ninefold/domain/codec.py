"""The stored form of an entry. No other code knows it.

An entry is stored as a kind, a JSON object of facts, and a body if it is a message. Each of its fields is a
fact, which is left out if it has its default value. The form may grow, but a fact never changes its name,
its meaning or its default, because old rows are never rewritten. So a field that is renamed goes in
`_STORED_AS`. A fact that a newer release has added is ignored.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import MISSING, fields
from typing import Any, NamedTuple, get_args

from ninefold.domain import entries
from ninefold.domain.actor import Actor
from ninefold.domain.entries import Entry, HistorySummary, Message, Recipient, Step, StepRequest
from ninefold.domain.jsontext import Json, dump, load

# The kinds that queries filter by.
RUN_STARTED = "run_started"
RUN_ENDED = "run_ended"
USER = "user"
APPROVAL_REQUESTED = "approval_requested"
CALL_STARTED = "call_started"
STEP = "assistant"
RESULT = "tool"
STAFF = "staff"
OPENING = "opening"
HANDOFF_STARTED = "handoff_started"

_KINDS: dict[type[Entry], str] = {
    entries.RunStarted: RUN_STARTED,
    entries.UserMessage: USER,
    entries.StaffMessage: STAFF,
    entries.ServiceMessage: "handoff_notice",
    entries.ConversationOpened: "opened",
    entries.Opening: OPENING,
    entries.Step: STEP,
    entries.ResumedCall: "resumed_call",
    entries.HistorySummary: "summary",
    entries.CallStarted: CALL_STARTED,
    entries.CallResult: RESULT,
    entries.ApprovalRequested: APPROVAL_REQUESTED,
    entries.ApprovalDecided: "approval_decided",
    entries.ApprovalSetAside: "approval_set_aside",
    entries.ApprovalWithdrawn: "approval_withdrawn",
    entries.OutcomeSettled: "outcome_settled",
    entries.RunRecovered: "run_recovered",
    entries.RunEnded: RUN_ENDED,
    entries.HandoffStarted: HANDOFF_STARTED,
    entries.HandoffEnded: "handoff_ended",
}
# These also have the fact "imported".
_IMPORTED_KINDS: dict[type[Entry], str] = {
    entries.ImportedSystem: "system",
    entries.ImportedReply: STEP,
    entries.ImportedResult: RESULT,
}
_STORED_AS = {
    "run_id": "run",
    "message_id": "id",
    "position": "call",
    "idempotency_key": "key",
    "request_seq": "approval",
    "call_label": "summary",
}
# A row has columns for the first three. Each of the others is stored as several facts.
_NO_FACTS = ("seq", "at", "body", "actor", "request", "step")
# What makes a field of the list that JSON gives. Any other field whose default is `()` is a tuple.
_MADE_BY: dict[str, Callable[[Any], Any]] = {
    "usage": entries.Tokens._make,
    "prices": entries.Prices._make,
    "checks": lambda stored: tuple(map(entries.Finding._make, stored)),
    "sources": lambda stored: tuple(map(entries.Source._make, stored)),
}

# Older releases named an approval's caps only in its reason.
_CAP_IN_A_REASON = re.compile(r"[Tt]he cap ([\w.-]+)(?::| cannot count it)")


class _Form:
    """How one class of entry is stored."""

    def __init__(self, entry_class: type[Entry], kind: str) -> None:
        self.entry_class, self.kind = entry_class, kind
        self.to_write: list[tuple[str, str, Any]] = []  # Each field's name, its fact's name, and its default.
        self.to_read: dict[str, tuple[str, Callable[[Any], Any] | None]] = {}  # By the fact's name.
        for each in (each for each in fields(entry_class) if each.name not in _NO_FACTS):
            fact = _STORED_AS.get(each.name, each.name)
            default = each.default if each.default_factory is MISSING else each.default_factory()
            self.to_write.append((each.name, fact, default))
            self.to_read[fact] = each.name, _MADE_BY.get(each.name, tuple if default == () else None)
        self.required = {fact for _, fact, default in self.to_write if default is MISSING}


_FORMS = {each: _Form(each, kind) for each, kind in (_KINDS | _IMPORTED_KINDS).items()}
_FORMS_BY_KIND = {(form.kind, each in _IMPORTED_KINDS): form for each, form in _FORMS.items()}


class Stored(NamedTuple):
    seq: int
    kind: str
    at: float
    facts: str
    body: str | None
    # These are copies, for filters and statistics.
    tool: str | None = None
    code: str | None = None
    steps: int | None = None


def encode(entry: Entry) -> Stored:
    message = entry.step if isinstance(entry, HistorySummary) else entry
    body = message.body if isinstance(message, Message) else None
    columns = entry.seq, _FORMS[type(entry)].kind, entry.at, dump(_facts_of(entry)), body
    if isinstance(entry, entries.CallResult):
        return Stored(*columns, tool=entry.tool, code=None if entry.outcome == "ok" else entry.outcome)
    if isinstance(entry, entries.RunEnded):
        return Stored(*columns, code=entry.code, steps=entry.steps)
    return Stored(*columns)


def in_facts_if_found_by(check: str) -> list[str]:
    """One of these is in the facts of each step that this check objected to, and in no others."""
    return [dump([check, verdict])[:-1] for verdict in get_args(entries.CheckVerdict)]


def checks_in(facts: str) -> list[str]:
    """The names of those that objected to a step."""
    return [check for check, *_ in load(facts).get("checks", ())]


def decode(rows: Sequence[Sequence[Any]]) -> list[Entry]:
    """Each row holds the first five fields of `Stored`."""
    parsed = load(f"[{','.join([row[3] for row in rows])}]")  # One call is much cheaper than many.
    return [
        _read(seq, kind, at, facts, body)
        for (seq, kind, at, _, body), facts in zip(rows, parsed, strict=True)
    ]


def _facts_of(entry: Entry) -> Json:
    to_write = _FORMS[type(entry)].to_write
    facts = {fact: value for name, fact, default in to_write if (value := getattr(entry, name)) != default}
    if isinstance(entry, Step):
        return _request_facts(entry.request) | facts
    if isinstance(entry, HistorySummary) and entry.step:
        return facts | _facts_of(entry.step)
    if actor := getattr(entry, "actor", None):
        return facts | {"key_id": actor.id} | ({} if actor.name is None else {"key_name": actor.name})
    return {"imported": True} | facts if type(entry) in _IMPORTED_KINDS else facts


def _read(seq: int, kind: str, at: float, facts: Json, body: str | None) -> Entry:
    if not (form := _FORMS_BY_KIND.get((kind, "imported" in facts))):
        raise ValueError(f"entry {seq} is of the kind {kind!r}, which belongs to a newer release")
    if missing := form.required - facts.keys():
        raise ValueError(f"entry {seq} is damaged: it lacks {', '.join(sorted(missing))}")
    # It is filled as pickle would fill it. A frozen class's `__init__` sets every field, and slowly.
    values = vars(entry := object.__new__(form.entry_class))
    values["seq"], values["at"] = seq, at
    for fact, value in facts.items():
        if field := form.to_read.get(fact):
            values[field[0]] = field[1](value) if field[1] else value
    if isinstance(entry, Message):
        values["body"] = body
    if isinstance(entry, Step):
        values["request"] = _read_request(facts)
    elif isinstance(entry, entries.RunStarted):
        values.setdefault("context", {})  # The class has every other default, but this one may not be shared.
    elif isinstance(entry, HistorySummary) and body:
        values["step"] = _read(seq, STEP, at, facts, body)
    elif kind == APPROVAL_REQUESTED and "caps" not in facts:
        values["caps"] = tuple(_CAP_IN_A_REASON.findall(facts.get("reason", "")))
    elif "key_id" in facts:
        values["actor"] = Actor(facts["key_id"], facts.get("key_name"))
    return entry


def _request_facts(request: StepRequest) -> Json:
    facts = {
        "provider": request.recipient.provider,
        "dialect": None if request.recipient.dialect == "mistral" else request.recipient.dialect,
        "nine_char_ids": request.recipient.nine_char_ids or None,
        "omit": request.recipient.omit or None,
        "model": request.model,
        "snapshot": request.snapshot,
        "group": request.group,
        "tool_choice": None if request.tool_choice == "auto" else request.tool_choice,
        "trim": request.trim or None,
        "refused": request.refused or None,
        "rules": request.repair_version,
        "hash": request.hash,
        "repairs": request.repairs or None,
        "unseen": request.unseen or None,
        "settings": request.settings,
        "asks_for_output": request.asks_for_output or None,
        "unlisted": request.unlisted,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}


def _read_request(facts: Json) -> StepRequest:
    get = facts.get
    return StepRequest(
        Recipient(
            facts["provider"], get("dialect", "mistral"), get("nine_char_ids", False), tuple(get("omit", ()))
        ),
        model=facts["model"],
        snapshot=facts["snapshot"],
        group=get("group"),
        tool_choice=get("tool_choice", "auto"),
        trim=get("trim", 0),
        refused=tuple(get("refused", ())),
        repair_version=facts["rules"],
        hash=facts["hash"],
        repairs=get("repairs", {}),
        unseen=get("unseen", 0),
        settings=get("settings"),
        asks_for_output=get("asks_for_output", False),
        unlisted=get("unlisted"),
    )

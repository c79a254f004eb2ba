"""One append-only log for each conversation. Resume, events, replay and audit all read it.

A message entry holds its message untouched in `body`. What we know about it sits beside it, in `facts`;
a fact that is None is not stored. A run is the stretch from one `run_started` entry to the next.

    run_started         run, context, tool_choice, send_again
    system              imported
    user                client_id
    assistant           imported; or, for a step: provider, dialect, nine_char_ids, model, snapshot, group,
                        tool_choice, trim, refused, rules, hash (enough to build its request again), and
                        finish, fault, usage, seconds, repairs, unseen, fallback, request_id
    call_started        call (its position), tool, effect, public; for a write: fingerprint, arguments
    tool                call, tool, outcome, ran, effect, fingerprint, aborted, recoveries, seconds, public,
                        group (chosen with the router), imported; for an unknown outcome: key, arguments
    approval_requested  call, tool, arguments, fingerprint, approver, expires_at
    approval_decided    approval (the request's seq), approve, reason, by, key_id, expired
    run_recovered       crashed (false after an orderly handover)
    run_ended           status, code, detail, retry_after, steps, refused
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ninefold.transcript.jsontext import Json, load
from ninefold.transcript.messages import Call, calls_of

Kind = Literal[
    "run_started",
    "system",
    "user",
    "assistant",
    "call_started",
    "tool",
    "approval_requested",
    "approval_decided",
    "run_recovered",
    "run_ended",
]
Status = Literal["running", "awaiting_approval", "completed", "failed", "cancelled"]

UNREAD = "{}"
ACTIVE = ("running", "awaiting_approval")
TOKENS = ("prompt_tokens", "completion_tokens", "cached_tokens")


@dataclass
class Entry:
    seq: int
    kind: Kind
    at: float
    facts: Json
    body: str | None = None

    @cached_property
    def message(self) -> Json:
        return {} if self.body is None else load(self.body)

    @property
    def size(self) -> int:
        return len(self.body or "")

    @cached_property
    def calls(self) -> list[Call]:
        return calls_of(self.message) if self.kind == "assistant" else []

    @property
    def is_unread(self) -> bool:
        """A large message that a provider refused, and whose text was not loaded."""
        return self.kind == "user" and self.body == UNREAD

    @property
    def imported(self) -> bool:
        return "imported" in self.facts

    @property
    def is_step(self) -> bool:
        return self.kind == "assistant" and not self.imported

    @property
    def usage(self) -> dict[str, int]:
        return dict(zip(TOKENS, self.facts["usage"], strict=True))


def last_step(log: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in reversed(log) if entry.is_step), None)


class Log(list[Entry]):
    """A conversation's entries from the first on, so that an entry's seq is its index."""

    loaded_bytes = 0  # of its messages and facts, if it was loaded for a run

    def add(self, kind: Kind, at: float, body: str | None = None, /, **facts: object) -> Entry:
        known = {name: fact for name, fact in facts.items() if fact is not None}
        self.append(Entry(len(self), kind, at, known, body))
        return self[-1]

    def run_at(self, seq: int) -> "Run":
        """The run that this entry belongs to, as it stood once the entry was added."""
        start = seq
        while self[start].kind != "run_started":
            start -= 1
        return Run(self[start : seq + 1], self)

    @property
    def last_run(self) -> "Run":
        return self.run_at(len(self) - 1)

    @property
    def runs(self) -> list["Run"]:
        starts = [entry.seq for entry in self if entry.kind == "run_started"]
        return [Run(self[a:b], self) for a, b in zip(starts, [*starts[1:], len(self)], strict=True)]

    def run(self, run_id: str) -> "Run | None":
        return next((run for run in reversed(self.runs) if run.id == run_id), None)


@dataclass(frozen=True)
class Run:
    entries: list[Entry]
    log: Sequence[Entry] = field(repr=False, compare=False)  # the conversation that it is part of

    @property
    def start(self) -> Entry:
        return self.entries[0]

    @property
    def id(self) -> str:
        return str(self.start.facts["run"])

    @property
    def status(self) -> Status:
        last = self.entries[-1]
        if last.kind == "run_ended":
            ended: Status = last.facts["status"]
            return ended
        return "awaiting_approval" if last.kind == "approval_requested" else "running"

    @property
    def ending(self) -> Json:
        return self.entries[-1].facts if self.entries[-1].kind == "run_ended" else {}

    @cached_property
    def steps(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.is_step]

    @property
    def usage(self) -> dict[str, int]:
        return {kind: sum(step.facts["usage"][n] for step in self.steps) for n, kind in enumerate(TOKENS)}

    @property
    def last_stretch(self) -> "Run":
        """What it has done since it last waited for approval, not counting a wait that begins now."""
        waits = [n for n, entry in enumerate(self.entries[:-1]) if entry.kind == "approval_requested"]
        return Run(self.entries[waits[-1] :], self.log) if waits else self

    @property
    def tokens(self) -> int:
        return sum(sum(step.facts["usage"][:2]) for step in self.steps)

    @property
    def seconds_worked(self) -> float:
        """The run's age, less the time it waited for a person or for a new owner."""
        return sum(
            max(entry.at - before.at, 0)
            for before, entry in zip(self.entries, self.entries[1:], strict=False)
            if before.kind != "approval_requested" and entry.kind != "run_recovered"
        )

    def following(self, step: Entry, kind: Kind) -> dict[int, Entry]:
        """The last entry of one kind about each of a step's calls, by the call's position."""
        return {entry.facts["call"]: entry for entry in self.all_following(step, kind)}

    def all_following(self, step: Entry, kind: Kind) -> list[Entry]:
        found = []
        for entry in self.entries[step.seq - self.start.seq + 1 :]:
            if entry.kind == "assistant":
                break
            if entry.kind == kind:
                found.append(entry)
        return found

    def decision_on(self, request: Entry) -> Entry | None:
        return next((each for each in self.entries if each.facts.get("approval") == request.seq), None)

    @property
    def open_calls(self) -> list[Call]:
        """The last step's calls that have no result yet. Results come in order, so these are its tail."""
        if not self.steps:
            return []
        return self.steps[-1].calls[len(self.following(self.steps[-1], "tool")) :]

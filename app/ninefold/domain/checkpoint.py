"""What the early part of a long log amounts to, so that a turn need not load that part.

A checkpoint stands just before a run's start, and all the turns before it have been summarised. The entries
from there on are the log's tail. Folding the tail onto the checkpoint gives the same next move and the same
request as folding the whole log. The log stays the record: a checkpoint can always be made from it again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ninefold.domain.entries import Effect, ImportedResult, ImportedSystem
from ninefold.domain.jsontext import Json, dump, load
from ninefold.domain.runs import FinishedCall

_LONGEST_RECORD = 4000


class CallRecord(NamedTuple):
    """What the repeat guard needs of a call before a checkpoint. `engine/calls/call_keys.py` reads it."""

    tool: str
    effect: Effect | None
    # A read has neither of these, nor has a very large write. The guard must then look at the log.
    fingerprint: str | None = None
    forms: Sequence[Json] = ()  # Its arguments as the tool got them, and as the model sent them.


@dataclass(frozen=True)
class Checkpoint:
    seq: int = 0  # Of the tail's first entry.
    size: int = 0  # Of the entries before that, in bytes.
    writes: str = ""  # Their writes as the model is shown them, each on a line.
    calls: tuple[str, ...] = ()  # Their calls, in batches of records. Each move of the checkpoint adds one.
    # The rest are as in `ConversationState`.
    system: tuple[ImportedSystem, ...] = ()
    group: str | None = None
    trims: Mapping[tuple[str, str], int] = field(default_factory=dict)
    unlisted: int = 0
    refused: frozenset[int] = frozenset()
    remembered: Json = field(default_factory=dict)


START = Checkpoint()  # That of a state which has the whole log.


def write_records(calls: Iterable[FinishedCall]) -> str:
    """One batch, with a line for each call that ran. It stays text, since most turns need not parse it."""
    ran = (each for each in calls if each.result.ran or isinstance(each.result, ImportedResult))
    return "\n".join(dict.fromkeys(map(_record, ran)))


def _record(call: FinishedCall) -> str:
    bare = CallRecord(call.tool, call.result.effect)
    if bare.effect == "read":
        return dump(bare)
    forms = list({dump(each): each for each in call.forms}.values())
    whole = dump(bare._replace(fingerprint=call.result.fingerprint, forms=forms))
    return whole if len(whole) <= _LONGEST_RECORD else dump(bare)


def read_records(batch: str) -> list[CallRecord]:
    return [CallRecord(*load(line)) for line in batch.splitlines()]

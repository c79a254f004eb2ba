"""What the early part of a long log amounts to, so that a turn need not load that part.

A checkpoint stands just before a run's start, and all the turns before it have been summarised. The entries
from there on are the log's tail. Folding the tail onto the checkpoint gives the same next move and the same
request as folding the whole log. The log stays the record: a checkpoint can always be made from it again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ninefold.domain.entries import ImportedSystem
from ninefold.domain.jsontext import Json


class CallKeys(NamedTuple):
    """Hashes of the calls before a checkpoint, for the repeat guard. `engine/call_keys.py` explains them."""

    definitions: str = ""  # A hash of the tools that they were made with.
    loaded_at: float = 0  # Those tools were no older than this.
    keys: str = ""  # Joined by spaces, which is much quicker to load than a list.


@dataclass(frozen=True)
class Checkpoint:
    seq: int = 0  # Of the tail's first entry.
    size: int = 0  # Of the entries before that, in bytes.
    writes: str = ""  # Their writes as the model is shown them, each on a line.
    calls: CallKeys = field(default_factory=CallKeys)
    # The rest are as in `ConversationState`.
    system: tuple[ImportedSystem, ...] = ()
    group: str | None = None
    trims: Mapping[tuple[str, str], int] = field(default_factory=dict)
    unlisted: int = 0
    refused: frozenset[int] = frozenset()
    remembered: Json = field(default_factory=dict)


START = Checkpoint()  # That of a state which has the whole log.

"""Lets the repeat guard see a whole conversation of which only the tail is loaded.

A checkpoint has a record of each write before it. A record gives a few short hashes, its keys: one for each
way in which `earlier_calls.py` could find a new call the same as that write. If a new call has none of these
keys, the tail is enough to judge it. Otherwise the whole log is loaded, and the guard decides as always.

Keys depend on how today's tools validate, which any deploy may change. So they are never stored. A replica
works them out with its own tools, and keeps them for the conversations that it has seen lately.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ninefold.domain.checkpoint import CallRecord, read_records
from ninefold.domain.jsontext import Json, digest
from ninefold.engine.calls.earlier_calls import validated
from ninefold.engine.calls.likeness import without_spelling
from ninefold.tools.definition import Arguments, Tool

_LENGTH = 10
_MISSING_TOOL = "missing"  # A tool has written that the agent no longer has. Any other may be it, renamed.
_MOST_KEPT = 20_000


@dataclass
class CallKeys:
    """For the tools of one agent."""

    tools: Mapping[str, Tool]
    _kept: dict[bytes, str]  # By a hash of a batch of records.

    def may_match(self, batches: Sequence[str], tool: Tool, sent: Json, arguments: Arguments) -> bool:
        keys, earlier = [_MISSING_TOOL], " ".join(map(self._of_batch, batches))
        if tool.repeat == "never":
            keys += [digest(tool.name), digest(tool.source_name), _sent_key(tool, sent)]
            keys += filter(None, [arguments.fingerprint, arguments.same_by])
        return any(key[:_LENGTH] in earlier for key in keys)

    def _of_batch(self, batch: str) -> str:
        name = hashlib.sha256(batch.encode()).digest()
        if (keys := self._kept.pop(name, None)) is None:
            keys = " ".join({key[:_LENGTH] for each in read_records(batch) for key in self._of_record(each)})
        self._kept[name] = keys
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return keys

    def _of_record(self, record: CallRecord) -> Iterator[str]:
        """The hash of a tool's name stands for calls that can be compared only by a look at the log."""
        if (tool := self.tools.get(record.tool)) is None:
            yield digest(record.tool) if record.effect in (None, "read") else _MISSING_TOOL
            return
        forms = [validated(tool, each) for each in record.forms]
        today = [each.fingerprint for each in forms if each]
        if not forms or (None in forms and record.fingerprint not in today):
            yield digest(tool.name)
        yield from filter(None, [record.fingerprint, *today, *(each.same_by for each in forms if each)])
        yield from (_sent_key(tool, each) for each in record.forms)


def _sent_key(tool: Tool, sent: Json) -> str:
    return digest(tool.name, without_spelling(sent))

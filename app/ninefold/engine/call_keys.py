"""Lets the repeat guard see a whole conversation of which only the tail is loaded.

A checkpoint keeps short hashes of the calls before it: one for each way in which `earlier_calls.py` could
find a new call the same as one of them. If a new call has none of those hashes, the tail is enough to judge
it. If it has one, or if the hashes were made with other tools than today's, the whole log is loaded and the
guard decides as always. So a hash never refuses or allows a call. It only spares a load.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ninefold.domain.checkpoint import CallKeys
from ninefold.domain.entries import CallResult
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.runs import FinishedCall
from ninefold.engine.earlier_calls import EarlierCalls
from ninefold.engine.likeness import without_spelling
from ninefold.tools.definition import Arguments, Tool

_LENGTH = 10
_MISSING_TOOL = "missing"  # A tool has written that the agent no longer has. Any other may be it, renamed.
# A replica that still runs this long after another has started is taken to have the same code.
_LONGEST_DEPLOY_SECONDS = 3600


@dataclass
class CallKeyMaker:
    calls: EarlierCalls

    @cached_property
    def _definitions(self) -> str:
        options = [(each.name, each.repeat, each.options.same_by) for each in self.calls.tools.values()]
        return digest(self.calls.snapshot, options)

    @cached_property
    def _loaded_at(self) -> float:
        """A deploy can change how a tool validates, and leave its definition as it was."""
        return max((each.loaded_at for each in self.calls.tools.values()), default=0)

    def are_current(self, stored: CallKeys) -> bool:
        return stored.definitions == self._definitions and stored.loaded_at >= self._loaded_at

    def made(self, calls: Iterable[FinishedCall], before: CallKeys | None) -> CallKeys:
        """The keys of these calls, added to current ones."""
        keys = sorted({key[:_LENGTH] for call in calls for key in self._keys_of(call)})
        loaded_at = max(self._loaded_at, time.time() - _LONGEST_DEPLOY_SECONDS)
        if before:
            keys, loaded_at = [before.keys, *keys], min(before.loaded_at, loaded_at)
        return CallKeys(self._definitions, loaded_at, " ".join(keys))

    def may_match(self, stored: CallKeys, tool: Tool, sent: Json, arguments: Arguments) -> bool:
        names = [digest(tool.name), digest(tool.source_name)]
        keys = [_MISSING_TOOL, *names, _sent_key(tool, sent), arguments.fingerprint, arguments.same_by]
        return any(key and key[:_LENGTH] in stored.keys for key in keys)

    def _keys_of(self, earlier: FinishedCall) -> Iterator[str]:
        """The hash of a tool's name stands for calls that only a look at the log can be compared with."""
        result, tool = earlier.result, self.calls.tools.get(earlier.tool)
        if isinstance(result, CallResult) and not result.ran:
            return
        if tool is None:
            yield digest(earlier.tool) if result.effect in (None, "read") else _MISSING_TOOL
        elif tool.repeat == "never":
            forms = [valid for _, valid in self.calls.forms(earlier, tool)]
            today = [each.fingerprint for each in forms if each]
            yield from filter(None, [result.fingerprint, *today, *(each.same_by for each in forms if each)])
            yield _sent_key(tool, earlier.call.arguments or {})
            if None in forms and result.fingerprint not in today:
                yield digest(tool.name)


def _sent_key(tool: Tool, sent: Json) -> str:
    return digest(tool.name, without_spelling(sent))

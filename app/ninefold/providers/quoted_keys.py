"""Takes a tenant's key out of what a provider sends back. The `Redactor` knows only the operator's.

A provider may quote only a part of the key, and an error may be cut off in the middle of it, so parts are
taken out too. In a reply they must be longer than in an error, so that no ordinary word is lost.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from ninefold.providers.faults import ProviderFault
from ninefold.providers.protocol import TextSink
from ninefold.providers.reply import Reply
from ninefold.telemetry.secrets import REDACTED, SHORTEST_SECRET

_SHORTEST_IN_A_REPLY = 16


def clean_fault(fault: ProviderFault, key: str) -> None:
    fault.said, fault.request_id = _clean([fault.said, fault.request_id], _parts(key, SHORTEST_SECRET))


def clean_reply(reply: Reply, key: str) -> Reply:
    """Some gateways report a bad key as if the model had said so."""
    parts = _parts_in_a_reply(key)
    message, finish, request_id = _clean([reply.message, reply.finish, reply.request_id], parts)
    return replace(reply, message=message, finish=finish, request_id=request_id)


@dataclass
class CleanSink:
    """Holds back text that may be a part of the key. The engine sends what is left when the step ends."""

    sink: TextSink
    key: str
    _held: str = ""

    def add(self, text: str) -> None:
        text = self._held + text
        cut = len(text)
        while cut and text[cut - 1 :] in self.key:
            cut -= 1
        self._held = text[cut:]
        self.sink.add(_clean(text[:cut], _parts_in_a_reply(self.key)))

    def reset(self) -> None:
        self._held = ""
        self.sink.reset()


def _parts(key: str, size: int) -> set[str]:
    return {key[start : start + size] for start in range(max(len(key) - size, 0) + 1)}


def _parts_in_a_reply(key: str) -> set[str]:
    return _parts(key, _SHORTEST_IN_A_REPLY) if len(key) >= SHORTEST_SECRET else set()


def _clean(value: Any, parts: set[str]) -> Any:
    if isinstance(value, dict):
        return {_clean(name, parts): _clean(each, parts) for name, each in value.items()}
    if isinstance(value, list):
        return [_clean(each, parts) for each in value]
    if not isinstance(value, str) or not (found := [part for part in parts if part in value]):
        return value
    hidden = list(value)
    for part in found:
        for place in re.finditer(re.escape(part), value):
            hidden[place.start() : place.end()] = "\0" * len(part)
    return re.sub("\0+", REDACTED, "".join(hidden))

"""Takes a tenant's key out of what a provider sends back. The `Redactor` knows only the operator's."""

import re
from dataclasses import dataclass, replace

from ninefold.domain.jsontext import dump, load
from ninefold.providers.faults import ProviderFault
from ninefold.providers.protocol import TextSink
from ninefold.providers.reply import Reply
from ninefold.telemetry.secrets import REDACTED, SHORTEST_SECRET


def clean_fault(fault: ProviderFault, key: str) -> None:
    """An error may quote only a part of the key, or be cut off in the middle of it."""
    size = min(len(key), SHORTEST_SECRET)
    parts = {key[start : start + size] for start in range(len(key) - size + 1)}

    def clean(text: str) -> str:
        hidden = list(text)
        for start in range(len(text)):
            if text[start : start + size] in parts:
                hidden[start : start + size] = "\0" * size
        return re.sub("\0+", REDACTED, "".join(hidden))

    fault.said, fault.request_id = clean(fault.said), fault.request_id and clean(fault.request_id)


def clean_reply(reply: Reply, key: str) -> Reply:
    """Some gateways report a bad key as if the model had said so."""
    text, quoted = dump([reply.message, reply.finish, reply.request_id]), dump(key)[1:-1]
    if len(key) < SHORTEST_SECRET or quoted not in text:
        return reply
    message, finish, request_id = load(text.replace(quoted, REDACTED))
    return replace(reply, message=message, finish=finish, request_id=request_id)


@dataclass
class CleanSink:
    """Holds back text that may be the start of the key. The engine sends what is left when the step ends."""

    sink: TextSink
    key: str
    _held: str = ""

    def add(self, text: str) -> None:
        text = (self._held + text).replace(self.key, REDACTED)
        starts = range(max(len(text) - len(self.key), 0), len(text) + 1)
        cut = next(start for start in starts if self.key.startswith(text[start:]))
        self._held = text[cut:]
        self.sink.add(text[:cut])

    def reset(self) -> None:
        self._held = ""
        self.sink.reset()

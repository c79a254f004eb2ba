"""The ids that a frontend is given for calls."""

from dataclasses import dataclass, field

from ninefold.domain.messages import is_usable_id
from ninefold.service.events import Call


@dataclass
class CallIds:
    """They are unique in a conversation, so the provider's is kept only if it is usable and new."""

    _taken: set[str | None] = field(default_factory=set)
    _given: dict[tuple[int, int], str] = field(default_factory=dict)

    def __contains__(self, call: Call) -> bool:
        return (call.reply_seq, call.position) in self._given

    def of(self, call: Call) -> str:
        if call not in self:
            is_kept = is_usable_id(call.id) and call.id not in self._taken
            self._taken.add(call.id)
            stand_in = f"call-{call.reply_seq}-{call.position}"
            self._given[call.reply_seq, call.position] = str(call.id) if is_kept else stand_in
        return self._given[call.reply_seq, call.position]

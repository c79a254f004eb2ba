"""Messages that a provider will not take, and that later requests therefore leave out.

The store keeps every message. `ConversationState.refused` says which are not sent. Three entries change it:

- `RunEnded.refused` adds those that the provider's answer showed to be the cause.
- `StepRequest.refused` adds those without which a rejected request was taken.
- `RunStarted.send_again` takes some out for a resumed run, since the model may have changed.
"""

from ninefold.domain.entries import Entry, Message, UserMessage
from ninefold.domain.state import ConversationState

# Below this size, the instructions and tools are the likelier cause of an overflow.
SMALL_BYTES = 1000


def since_last_step(state: ConversationState) -> list[Entry]:
    """The last step and all that follows it. No provider has taken any of these messages yet."""
    return state.between(state.last_step.seq if state.last_step else state.first)


def unanswered_input(state: ConversationState) -> list[Message]:
    """What the model was about to answer: the last user messages, or else the last results."""
    found: list[Message] = []
    for entry in reversed(state.messages):
        if entry.role not in ("user", "tool") or (found and entry.role != found[0].role):
            break
        found.append(entry)
    return [entry for entry in reversed(found) if entry.seq not in state.refused]


def oversized_input(state: ConversationState) -> list[Message]:
    """The messages to blame when the last turn alone does not fit: the largest, until little is left."""
    rest = sorted(unanswered_input(state), key=lambda entry: entry.size)
    if rest and isinstance(rest[0], UserMessage):
        # An earlier post's messages were not in the request that failed.
        rest = [entry for entry in rest if entry.seq >= state.turn_start]
    left, blamed = sum(entry.size for entry in rest), []
    while left > SMALL_BYTES:
        blamed.append(rest.pop())
        left -= blamed[-1].size
    return blamed

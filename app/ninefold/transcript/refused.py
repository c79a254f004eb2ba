"""Messages that a provider will not take, and that later requests therefore leave out.

The store keeps every message. Three facts in the log, each a list of seqs, say which ones are not sent:

- `refused` on a run's ending: the provider's answer showed that these messages were the cause.
- `refused` on a step: its request was rejected with these messages, and was taken without them.
- `send_again` on a run's start: a resumed run offers these once more, since the model may have changed.
"""

from collections.abc import Sequence

from ninefold.transcript.entries import Entry, last_step

# Below this size, the instructions and tools are the likelier cause of an overflow.
SMALL_BYTES = 1000


def refused_messages(log: Sequence[Entry]) -> frozenset[int]:
    refused: set[int] = set()
    for entry in log:
        if "refused" in entry.facts:
            refused.update(entry.facts["refused"])
        elif "send_again" in entry.facts:
            refused.difference_update(entry.facts["send_again"])
    return frozenset(refused)


def since_last_reply(log: Sequence[Entry]) -> Sequence[Entry]:
    """The last step and all that follows it. No provider has taken any of these messages yet."""
    step = last_step(log)
    return log[step.seq if step else 0 :]


def unanswered_input(log: Sequence[Entry]) -> list[Entry]:
    """What the model was about to answer: the last user messages, or else the last results."""
    found: list[Entry] = []
    for entry in (each for each in reversed(log) if each.body is not None):
        if entry.kind not in ("user", "tool") or (found and entry.kind != found[0].kind):
            break
        found.append(entry)
    refused = refused_messages(log)
    return [entry for entry in reversed(found) if entry.seq not in refused]


def oversized_input(log: Sequence[Entry]) -> list[Entry]:
    """The messages to blame when the last turn alone does not fit: the largest, until little is left."""
    rest = sorted(unanswered_input(log), key=lambda entry: entry.size)
    if rest and rest[0].kind == "user":  # an earlier post's messages were not in the request that failed
        start = last_turn_start(log)
        rest = [entry for entry in rest if entry.seq >= start]
    left, blamed = sum(entry.size for entry in rest), []
    while left > SMALL_BYTES:
        blamed.append(rest.pop())
        left -= blamed[-1].size
    return blamed


def last_turn_start(log: Sequence[Entry]) -> int:
    """The seq of the first of the user messages that were last posted together."""
    start = next(entry.seq for entry in reversed(log) if entry.kind == "user")
    while start and log[start - 1].kind == "user":
        start -= 1
    return start

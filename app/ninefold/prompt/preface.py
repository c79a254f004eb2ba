"""What stands in a request for the turns that are no longer sent: their summary, and the list of writes.

The list comes from the log and not from a model, so a summary that forgets a refund hides nothing. Both go
in the assistant's role, so that what a user once wrote gains no system authority. A user can steer a summary,
so each of its lines is quoted, and none can pass for a line of the list.

Stored steps are rebuilt with these texts, so they must never change.
"""

from collections.abc import Collection
from itertools import takewhile
from typing import Any

from ninefold.domain.entries import CallResult, HistorySummary
from ninefold.domain.jsontext import dump, readable, without_half_characters
from ninefold.domain.messages import plain_text
from ninefold.domain.runs import FinishedCall
from ninefold.domain.state import ConversationState

_OPENING = dump({"role": "user", "content": "(The earlier turns of this conversation are not shown here.)"})
_SUMMARY = "(A summary of the earlier turns:)"
_WRITES = (
    "(The service's own record of the writes in the earlier turns, oldest first, each with its arguments "
    "and its outcome. It is right where a summary says otherwise:)"
)
IN_DOUBT = "at the time, so it may have taken effect"
_LONGEST_VALUE = 300
_LONGEST_ARGUMENTS = 3000

Lines = dict[tuple[int, bool], str]  # By the result's seq, and whether its call was refused.


def preface(summary: HistorySummary | None, writes: str) -> list[str]:
    """Two messages as JSON texts, or none if there is nothing to say."""
    if not (summary or writes):
        return []
    quoted = [_SUMMARY, *(f"> {line}" for line in summary.text.splitlines())] if summary else []
    text = without_half_characters("\n".join([*quoted, _WRITES, writes or "(none)"]))
    return [_OPENING, dump({"role": "assistant", "content": text})]


def usable_summary(state: ConversationState, refused: Collection[int]) -> HistorySummary | None:
    return state.summary if state.summary and state.summary.seq not in refused else None


def listed_writes(state: ConversationState, end: int, unlisted: int = 0, known: Lines | None = None) -> str:
    """A line for each write before `end`. Of the oldest `unlisted`, there is only their number."""
    known, parts = {} if known is None else known, [state.checkpoint.writes]
    for write in takewhile(lambda each: each.result.seq < end, state.writes):
        is_refused = write.reply.seq in state.refused
        if (key := (write.result.seq, is_refused)) not in known:
            known[key] = _line(write, is_refused=is_refused)
        parts.append(known[key])
    lines = "".join(parts)
    if not (unlisted := min(unlisted, lines.count("\n"))):
        return lines
    return f"({unlisted} older writes do not fit in this list.)\n" + lines.split("\n", unlisted)[-1]


def listed_pending(state: ConversationState, end: int) -> str:
    """A line for each call before `end` that is still pending. Its result has the id that withdraws it."""
    lines = []
    for approval in (each for seq, each in state.pending.items() if seq < end):
        step = state.step_of(approval)
        call = FinishedCall(step.reply, result := step.results[approval.request.position])
        arguments = _arguments(call, is_refused=step.reply.seq in state.refused)
        lines.append(f"{call.tool} {arguments}: {plain_text(result.message['content'])}\n")
    return "".join(lines)


def _arguments(write: FinishedCall, *, is_refused: bool) -> str:
    given = (write.start and write.start.arguments) or write.call.arguments
    return "(not shown)" if is_refused else _cut(readable(_shortened(given)), _LONGEST_ARGUMENTS)


def _line(write: FinishedCall, *, is_refused: bool) -> str:
    if not isinstance(result := write.result, CallResult):
        said = _shortened(plain_text(result.message.get("content")))
        outcome = "imported" if is_refused else f"imported, with the result {readable(said)}"
    elif result.outcome != "ok" and result.ran != "failed":
        outcome = f"{readable(result.outcome)[1:-1]} {IN_DOUBT}"
    else:
        outcome = readable(result.outcome)[1:-1]
    return f"{write.tool} {_arguments(write, is_refused=is_refused)}: {outcome}\n"


def _shortened(value: Any) -> Any:
    """Each long text is cut by itself, so that it does not crowd out an id or an amount."""
    if isinstance(value, dict):
        return {name: _shortened(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value]
    return _cut(value, _LONGEST_VALUE) if isinstance(value, str) else value


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"

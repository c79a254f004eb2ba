"""What stands in a request for the turns that are no longer sent: their summary, and the list of writes.

The list comes from the log and not from a model, so a summary that forgets a refund hides nothing. Both go
in the assistant's role. There no user can forge them, and what a user once wrote gains no system authority.

Stored steps are rebuilt with these texts, so they must never change.
"""

from collections.abc import Collection
from typing import Any

from ninefold.domain.entries import CallResult, Summary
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
_LONGEST_VALUE = 300
_LONGEST_ARGUMENTS = 3000


def preface(state: ConversationState, trim: int, refused: Collection[int], unlisted: int | None) -> list[str]:
    """Two messages as JSON texts, or none. With `unlisted` at None, no write is listed."""
    parts = []
    if summary := usable_summary(state, refused):
        parts += [_SUMMARY, summary.text]
    if unlisted is not None and (writes := listed_writes(state, trim, unlisted)):
        parts += [_WRITES, writes]
    text = without_half_characters("\n".join(parts))
    return [_OPENING, dump({"role": "assistant", "content": text})] if parts else []


def usable_summary(state: ConversationState, refused: Collection[int]) -> Summary | None:
    return state.summary if state.summary and state.summary.seq not in refused else None


def listed_writes(state: ConversationState, end: int, unlisted: int = 0) -> str:
    """A line for each write before `end`. Of the oldest `unlisted`, there is only their number."""
    lines = state.checkpoint.writes + "".join(
        _line(each, is_refused=each.reply.seq in state.refused)
        for each in state.writes
        if each.result.seq < end
    )
    if not (unlisted := min(unlisted, lines.count("\n"))):
        return lines
    return f"({unlisted} older writes do not fit in this list.)\n" + lines.split("\n", unlisted)[-1]


def _line(write: FinishedCall, *, is_refused: bool) -> str:
    given = (write.start and write.start.arguments) or write.call.arguments
    arguments = "(not shown)" if is_refused else _cut(readable(_shortened(given)), _LONGEST_ARGUMENTS)
    if not isinstance(result := write.result, CallResult):
        said = _shortened(plain_text(result.message.get("content")))
        outcome = "imported" if is_refused else f"imported, with the result {readable(said)}"
    elif result.outcome != "ok" and result.ran != "failed":
        outcome = f"{readable(result.outcome)[1:-1]}, and may have taken effect"
    else:
        outcome = readable(result.outcome)[1:-1]
    return f"{write.tool} {arguments}: {outcome}\n"


def _shortened(value: Any) -> Any:
    """Each long text is cut by itself, so that it does not crowd out an id or an amount."""
    if isinstance(value, dict):
        return {name: _shortened(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value]
    return _cut(value, _LONGEST_VALUE) if isinstance(value, str) else value


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"

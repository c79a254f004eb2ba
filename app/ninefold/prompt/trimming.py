"""What to leave out when a provider refuses a request.

A provider seldom says which message it objects to, and each has its own words for a prompt that is too long.
So the request is tried again with less in it. Nothing is left out for good on a guess: a cut is recorded only
with the step whose request was taken. If no cut helps, as with a wrong setting, the history stays whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ninefold.domain.entries import (
    Entry,
    ImportedReply,
    ImportedResult,
    ImportedSystem,
    Message,
    RunEnded,
    UserMessage,
)
from ninefold.domain.jsontext import has_half_character
from ninefold.domain.state import ConversationState
from ninefold.prompt.preface import listed_writes, usable_summary
from ninefold.prompt.refused import SMALL_BYTES, oversized_input, since_last_step, unanswered_input

_REFUSALS = ("context_overflow", "provider_rejected", "filtered_reply", "provider_auth")

_LONG_BYTES = 8_000  # the smallest context windows, of 2,000 tokens, are full at about this size
_HUGE_BYTES = 100_000
_TRIED_SINGLY = 6
_BLOCKS_BEFORE_SEARCH = 3

_Imported = ImportedSystem | ImportedReply | ImportedResult


@dataclass(frozen=True)
class Cut:
    trim: int  # the messages before this seq are left out
    refused: tuple[int, ...] = ()  # and so are these, beside those that the log has recorded
    is_probe: bool = False  # if it is taken, its reply is not used, and the first refusal stands
    unlisted: int = 0  # the list of earlier writes leaves out this many of the oldest


def cuts_to_try(state: ConversationState, trim: int, code: str, *, lists_writes: bool) -> Iterator[Cut]:
    """The requests to try after a refusal with this code, those that lose least first."""
    if code not in _REFUSALS:
        yield from filter(None, [without_hazards(state, trim, is_crash=True)])
        return
    turn, earlier = state.turn_start, _earlier_refusals(state)
    recent = [entry for entry in since_last_step(state) if isinstance(entry, Message)]
    sizes = [0] * state.first + sent_sizes(state, state.log)  # by seq
    if code == "filtered_reply":
        # Blocked text is not sent again, unless the guardrail also blocks the request without it.
        if (earlier.count(code) + 1) % _BLOCKS_BEFORE_SEARCH:
            return
        yield Cut(trim, tuple(entry.seq for entry in unanswered_input(state)), is_probe=True)
    elif code != "context_overflow":
        if not earlier and (code == "provider_auth" or sum(sizes[trim:turn]) < _LONG_BYTES):
            return
        yield Cut(trim)  # the refusal may not come again, and a cut must not get the credit for that
    if pastes := _failed_pastes(state.between(trim, turn), sizes):
        # The turns that were trimmed to make room for them come back.
        step = state.before(pastes[0]).last_step
        yield Cut(min(trim, step.request.trim if step else 0), pastes)
    users = (entry.seq for entry in state.between(trim, turn + 1) if isinstance(entry, UserMessage))
    starts = [seq for seq in users if sizes[seq]]
    trims = [Cut(start) for start in _quarter_by_quarter(starts[1:], sizes, trim)]
    tightest = trims[-1].trim if trims else trim
    last_resorts = _with_less_preface(state, tightest, lists_writes=lists_writes, is_by_size=not earlier)
    if not earlier and code == "context_overflow":
        yield from trims
        yield from last_resorts
        return
    # The first rejection of a long history most likely means "too long", so one trim comes before the rest.
    likeliest = 0 if earlier else 1
    suspects = [
        entry
        for entry in reversed(recent)
        if sizes[entry.seq] and (entry.seq >= trim or entry.role == "system")
        if entry.seq < turn or (earlier and entry.role != "user")
    ]
    suspects.sort(key=lambda entry: entry.role == "assistant")
    everything = tuple(sorted(entry.seq for entry in suspects))
    yield from trims[:likeliest]
    yield from (Cut(trim, (entry.seq,)) for entry in suspects[:_TRIED_SINGLY])
    # Of an imported history, trimming keeps more.
    if len(suspects) > 1 and not any(isinstance(entry, _Imported) for entry in suspects):
        yield Cut(trim, everything)
    yield from trims[likeliest:]
    if kept := tuple(sorted(each.seq for each in suspects if each.seq >= turn or each.role == "system")):
        yield Cut(tightest, kept)
    yield from last_resorts


def sent_sizes(state: ConversationState, entries: Sequence[Entry]) -> list[int]:
    """What each entry adds to a request."""
    return [
        each.size if isinstance(each, Message) and each.seq not in state.refused else 0 for each in entries
    ]


def _with_less_preface(
    state: ConversationState, trim: int, *, lists_writes: bool, is_by_size: bool
) -> Iterator[Cut]:
    """Leaves out the summary, or ever more of the oldest writes, or both. That is for good.

    While size is the likely cause, it leaves out only what is larger than the last turn. So a long paste is
    refused, and does not cost the conversation its past.
    """
    summary = usable_summary(state, state.refused)
    writes = listed_writes(state, trim, state.unlisted) if lists_writes else ""
    least = sum(sent_sizes(state, state.between(trim))) if is_by_size else 0
    without_summary = (summary.seq,) if summary and len(summary.text) > least else ()
    if without_summary:
        yield Cut(trim, without_summary)
    count = listed_writes(state, trim).count("\n") if len(writes) > least else 0
    listed = count - state.unlisted
    while listed > 0:
        listed //= 4
        yield Cut(trim, unlisted=count - listed)
    if count and without_summary:
        yield Cut(trim, without_summary, unlisted=count)


def without_hazards(state: ConversationState, trim: int, *, is_crash: bool) -> Cut | None:
    """For a failure that may as well be an outage or a wrong address, where little can be suspected.

    Servers refuse an attachment in every such way, and some crash on half an emoji. Only the messages of
    earlier turns that no provider has taken are left out.
    """
    hazards = tuple(
        entry.seq
        for entry in since_last_step(state)
        if isinstance(entry, Message) and entry.seq < state.turn_start and entry.seq not in state.refused
        if entry.seq >= state.summarised_until or entry.role == "system"
        if entry in state.attached or (is_crash and has_half_character(entry.message))
    )
    return Cut(trim, hazards) if hazards else None


def _earlier_refusals(state: ConversationState) -> list[str | None]:
    """The codes of the runs that a provider has refused since the last step."""
    endings = (entry for entry in since_last_step(state) if isinstance(entry, RunEnded))
    return [ending.code for ending in endings if ending.code in _REFUSALS]


def _failed_pastes(earlier_turns: Sequence[Entry], sizes: list[int]) -> tuple[int, ...]:
    """The long messages of turns that failed, if they make up most of the history."""
    found, has_failed = [], False
    for entry in reversed(earlier_turns):
        if isinstance(entry, RunEnded):
            has_failed = entry.status == "failed"
        elif isinstance(entry, UserMessage) and has_failed and sizes[entry.seq] > SMALL_BYTES:
            found.append(entry.seq)
    is_most = 2 * sum(sizes[seq] for seq in found) > sum(sizes[entry.seq] for entry in earlier_turns)
    return tuple(reversed(found)) if is_most else ()


def _quarter_by_quarter(starts: list[int], sizes: list[int], trim: int) -> Iterator[int]:
    """Those starts of turns that each leave out about a quarter more, down to the last turn alone."""
    left = target = sum(sizes[trim:])
    for start in starts:
        left, trim = left - sum(sizes[trim:start]), start
        if left <= target * 0.75 or start == starts[-1]:
            target = left
            yield start


def known_causes(state: ConversationState, code: str, *, is_sure: bool) -> tuple[int, ...]:
    """The messages that a run's last refusal rules out for later requests, with no need to try again."""
    if code == "filtered_reply":
        blamed, turn = unanswered_input(state), state.turn_start
        if code not in _earlier_refusals(state):
            # An earlier post that failed for another reason is blamed only at the second block.
            blamed = [entry for entry in blamed if entry.seq >= turn]
    elif code in ("context_overflow", "provider_rejected"):
        blamed = oversized_input(state)
        if not is_sure and sum(entry.size for entry in blamed) < _HUGE_BYTES:
            return ()
    else:
        return ()
    return tuple(sorted(entry.seq for entry in blamed))

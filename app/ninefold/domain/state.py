"""A conversation's state, and `apply`, the one function that changes it.

The state is what the log amounts to: start with an empty one, and apply each entry in order. Nothing else
is remembered between entries, so a run that is fresh, resumed, approved or recovered has the same state.

A run's status changes only as follows. No other entry changes it, and an ended run never changes again.

    the run is           entry               the run becomes
    (none, or ended)     RunStarted          running
    running              ApprovalRequested   awaiting_approval
    awaiting_approval    ApprovalDecided     running
    awaiting_approval    ApprovalSetAside    running, and about to end; the approval is pending
    awaiting_approval    ApprovalWithdrawn   running, and about to end
    awaiting_approval    CallResult          running; the call was cancelled, so nobody is asked any more
    running              RunEnded            completed, failed or cancelled

A pending approval belongs to no run. It ends once, in one of two ways: by an ApprovalWithdrawn, or by a run
that begins with a ResumedCall and an ApprovalDecided. That run takes the call through all the guards again.

A conversation is with staff from a HandoffStarted to the next HandoffEnded. Only then may staff write. No
model is asked meanwhile, and only a resumed call may run. A run that hands off does so just before it ends.

A state may begin at a checkpoint. Its log, runs and calls are then only those of the log's tail.

`apply` changes the state in place, because a new one for each entry would make a long log slow to load.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from ninefold.domain.checkpoint import START, Checkpoint
from ninefold.domain.entries import (
    ApprovalDecided,
    ApprovalRequested,
    ApprovalSetAside,
    ApprovalWithdrawn,
    AssistantMessage,
    BlockedDuringHandoff,
    CallResult,
    CallStarted,
    ConversationOpened,
    Entry,
    HandoffEnded,
    HandoffStarted,
    HistorySummary,
    ImportedReply,
    ImportedResult,
    ImportedSystem,
    Message,
    Opening,
    OutcomeSettled,
    Resolution,
    ResumedCall,
    RunEnded,
    RunRecovered,
    RunStarted,
    ServiceMessage,
    Spoken,
    StaffMessage,
    Step,
    UserMessage,
)
from ninefold.domain.jsontext import Json
from ninefold.domain.runs import NO_RUN, Approval, FinishedCall, RunState, StepState
from ninefold.domain.thinking import has_a_tag


class IllegalEntry(ValueError):
    """The entry cannot follow the ones before it. The state is left as it was."""

    def __init__(self, entry: Entry, reason: str) -> None:
        super().__init__(f"{type(entry).__name__} cannot be entry {entry.seq}: {reason}")


@dataclass(slots=True)
class ConversationState:
    checkpoint: Checkpoint = START
    log: list[Entry] = field(default_factory=list)  # From the checkpoint on. `between` takes seqs.
    runs: list[RunState] = field(default_factory=list)
    finished_calls: list[FinishedCall] = field(default_factory=list)  # Imported ones too, oldest first.
    writes: list[FinishedCall] = field(default_factory=list)  # Those recorded as writes, however they ended.
    last_reply: AssistantMessage | None = None
    last_step: Step | None = None
    turn_start: int = 0  # The seq of the first of the user messages that were last posted together.
    group: str | None = None  # The router's last choice. It holds across turns.
    trims: dict[tuple[str, str], int] = field(default_factory=dict)  # The last, by provider and model.
    summary: HistorySummary | None = None  # The last that did not fail.
    most_prompt_tokens: int = 0  # Of any step since older turns were last summarised, or trimmed instead.
    unlisted: int = 0  # How many of the oldest writes no longer fit in a request's list of them.
    system: tuple[ImportedSystem, ...] = ()  # They are sent whatever else is left out.
    refused: frozenset[int] = frozenset()  # The seqs of the messages that requests leave out.
    attached: tuple[UserMessage, ...] = ()  # The messages that have attachments.
    remembered: Json = field(default_factory=dict)
    settled: Mapping[str, Resolution] = field(default_factory=dict)  # Unknown outcomes, by their keys.
    pending: Mapping[int, Approval] = field(default_factory=dict)  # By the seq of their requests.
    last_news: int = 0  # The seq of the last settlement, withdrawal or release. The model is told of those.
    user_locale: str | None = None  # That of the last token that wrote, if it had its own.
    handoff: HandoffStarted | None = None  # While staff have the conversation.
    # These three are about what has happened since the last run.
    unanswered: list[UserMessage] = field(default_factory=list)  # Neither a run nor staff have answered them.
    is_cut_short: bool = False  # A handoff stopped the run before it could answer, and staff have not either.
    staff_have_answered: bool = False
    # These two save a search of the log at each step.
    has_cut_off_write: bool = False
    was_given_a_tag: bool = False  # A user or a tool has written one of the tags around a model's thinking.
    # This log as it once stood at rest. That state never changes, and saves folding its entries again.
    earlier: "ConversationState | None" = field(default=None, compare=False, repr=False)

    @property
    def first(self) -> int:
        """The seq of the first entry that it has."""
        return self.checkpoint.seq

    @property
    def head(self) -> int:
        """The seq of the next entry."""
        return self.checkpoint.seq + len(self.log)

    @property
    def summarised_until(self) -> int:
        return self.summary.end if self.summary else 0

    @property
    def run(self) -> RunState:
        """The last run."""
        return self.runs[-1] if self.runs else NO_RUN

    @property
    def is_at_rest(self) -> bool:
        """None of its runs can change any more."""
        return bool(self.runs and self.run.ending and not self.pending)

    @property
    def to_correct(self) -> Step | None:
        """The last run's last step, if its text was stopped and the run goes on."""
        step = self.run.steps[-1].reply if self.runs and self.run.steps and not self.run.ending else None
        return step if step and step.is_stopped else None

    @property
    def can_resume(self) -> bool:
        """After staff have answered, a resumed run would do their work again."""
        return self.run.status in ("failed", "cancelled") and not (self.handoff or self.staff_have_answered)

    @property
    def messages(self) -> list[Message]:
        return [entry for entry in self.log if isinstance(entry, Message)]

    @property
    def approvals(self) -> dict[int, Approval]:
        """Every approval that was ever asked for, by the seq of its request."""
        return {each.request.seq: each for run in self.runs for step in run.steps for each in step.approvals}

    @property
    def open_approvals(self) -> list[Approval]:
        """Oldest first."""
        return [*self.pending.values(), *filter(None, [self.run.open_approval])]

    def is_open(self, approval: Approval) -> bool:
        return approval is self.run.open_approval or approval.request.seq in self.pending

    def step_of(self, approval: Approval) -> StepState:
        """The step that asked for it."""
        seq = approval.request.seq
        return next(each for each in reversed(self.run_at(seq).steps) if each.reply.seq < seq)

    def between(self, start: int, end: int | None = None) -> list[Entry]:
        first = self.checkpoint.seq
        if start < first:
            raise LookupError(f"entry {start} is before the checkpoint, and was not loaded")
        return self.log[start - first : None if end is None else max(end - first, 0)]

    def trimmable(self, start: int, end: int) -> list[Message]:
        """The messages between these seqs that a trim would leave out, which is all but a system's."""
        return [
            each for each in self.between(start, end) if isinstance(each, Message) and each.role != "system"
        ]

    def trim_for(self, model: tuple[str, str]) -> int:
        """The seq from which that model is sent messages."""
        tried = self.run.summary
        return max(self.trims.get(model, 0), self.summarised_until, tried.end if tried else 0)

    def find_run(self, run_id: str) -> RunState | None:
        return next((run for run in reversed(self.runs) if run.id == run_id), None)

    def run_at(self, seq: int) -> RunState:
        """The run that this entry belongs to."""
        return next((run for run in reversed(self.runs) if run.start.seq <= seq), NO_RUN)

    def spoken_after(self, run: RunState) -> list[Spoken]:
        """The messages between this run and the next, but not those that the next one took up."""
        index = bisect_right(self.runs, run.start.seq, key=lambda each: each.start.seq)
        later = self.runs[index] if index < len(self.runs) else None
        between = self.between(
            run.ending.seq if run.ending else self.head, later.start.seq if later else None
        )
        taken = {each.seq for each in later.posted} if later else set()
        return [each for each in between if isinstance(each, Spoken) and each.seq not in taken]

    def before(self, seq: int) -> "ConversationState":
        """A state of its own, as this one was before that entry."""
        if not self.earlier or seq < self.earlier.head:
            return fold(self.between(min(seq, self.first), seq), self.checkpoint)
        state = self.earlier.going_on()
        for entry in self.between(state.head, seq):
            apply(state, entry)
        return state

    def going_on(self) -> "ConversationState":
        """A copy of a state that is at rest, and that nobody will change."""
        state = self.copy()
        state.earlier = self
        return state

    def as_checkpoint(self) -> Checkpoint:
        """The part of a checkpoint that `fold` goes on from."""
        return Checkpoint(
            self.head,
            system=self.system,
            group=self.group,
            trims=self.trims,
            unlisted=self.unlisted,
            refused=self.refused,
            remembered=self.remembered,
        )

    def copy(self) -> "ConversationState":
        """A state of its own. If no run can change any more, the two share them, which saves a fold."""
        if not self.is_at_rest:
            return self.before(self.head)
        return replace(
            self,
            log=self.log.copy(),
            runs=self.runs.copy(),
            finished_calls=self.finished_calls.copy(),
            writes=self.writes.copy(),
            trims=self.trims.copy(),
            unanswered=self.unanswered.copy(),
        )


def written_since(
    request: ApprovalRequested, state: ConversationState, queued: Sequence[Entry]
) -> list[UserMessage]:
    """What an approver must read first."""
    return [each for each in (*state.between(request.seq), *queued) if isinstance(each, UserMessage)]


def fold(entries: Iterable[Entry], checkpoint: Checkpoint = START) -> ConversationState:
    state = ConversationState(
        checkpoint,
        system=checkpoint.system,
        group=checkpoint.group,
        trims=dict(checkpoint.trims),
        unlisted=checkpoint.unlisted,
        refused=checkpoint.refused,
        remembered=checkpoint.remembered,
    )
    for entry in entries:
        apply(state, entry)
    return state


def apply(state: ConversationState, entry: Entry) -> None:
    if entry.seq != state.checkpoint.seq + len(state.log):
        raise IllegalEntry(entry, f"the log has {state.head} entries")
    run = state.runs[-1] if state.runs and not state.runs[-1].ending else None
    was_working = run is not None and run.open_approval is None
    if state.handoff and _needs_the_agent(run, entry):
        raise IllegalEntry(entry, "staff have the conversation")
    match entry:
        case UserMessage() | ImportedReply() | ImportedResult() | ImportedSystem():
            _post(state, run, entry)
        case RunStarted():
            _start_run(state, run, entry)
        case HandoffStarted():
            if run:
                _running(run, entry).handed_off = True
            state.is_cut_short |= entry.stops_run and state.run.status == "cancelled"
            state.handoff = entry
        case StaffMessage() | HandoffEnded():
            _add_from_staff(state, run, entry)
        case OutcomeSettled():
            state.settled = {**state.settled, entry.idempotency_key: entry.resolution}
            state.last_news = entry.seq
        case ApprovalWithdrawn():
            _close(state, run, entry).withdrawal = entry
            state.last_news = entry.seq
        case ConversationOpened() | Opening():
            if state.runs or entry.seq != isinstance(entry, Opening):
                raise IllegalEntry(entry, "only a conversation's first two entries can open it")
        case _ if run is None:
            raise IllegalEntry(entry, "no run is active")
        case ResumedCall():
            _resume(state, run, entry)
        case Step():
            _add_step(state, _running(run, entry), entry)
        case HistorySummary():
            _add_summary(state, _running(run, entry), entry)
        case CallStarted():
            _last_step(_running(run, entry), entry).starts[entry.position] = entry
        case CallResult():
            _add_result(state, run, entry)
        case ApprovalRequested():
            step = _last_step(_running(run, entry), entry)
            run.open_approval = Approval(entry)
            step.approvals += (run.open_approval,)
            step.changed_hands = True
        case ApprovalDecided():
            if entry.request_seq in state.pending and not (
                run.steps and entry.request_seq == run.start.resumes
            ):
                raise IllegalEntry(entry, "its call has not been resumed")
            _close(state, run, entry).decision = entry
        case ApprovalSetAside():
            if entry.request_seq in state.pending:
                raise IllegalEntry(entry, "that approval is pending already")
            approval = _close(state, run, entry)
            approval.is_set_aside, state.pending = True, {**state.pending, entry.request_seq: approval}
        case RunRecovered():
            run.crashes += entry.crashed
            for step in run.steps[-1:]:
                step.changed_hands = True
            was_working = False
        case RunEnded():
            _running(run, entry).ending = entry
            if entry.refused:
                state.refused = state.refused.union(entry.refused)
        case ServiceMessage():
            _running(run, entry).notice = entry
        case _:
            assert_never(entry)
    # A message from the queue is older than its run.
    if run and was_working and entry.at > (since := max(state.log[-1].at, run.start.at)):
        run.seconds_worked += entry.at - since
    state.log.append(entry)


def _needs_the_agent(run: RunState | None, entry: Entry) -> bool:
    if isinstance(entry, RunStarted):
        return entry.resumes is None
    if isinstance(entry, HandoffStarted):  # A channel adds a second one for a message that did not arrive.
        return run is not None or entry.cause != "code"
    if isinstance(entry, CallStarted):
        return not (run and run.steps and run.steps[-1].is_resumed)
    return isinstance(entry, BlockedDuringHandoff) and not isinstance(entry, ResumedCall)


def _start_run(state: ConversationState, run: RunState | None, start: RunStarted) -> None:
    if run:
        raise IllegalEntry(start, f"the last run is {run.status}")
    context = state.remembered | start.context
    state.runs.append(RunState(start, context, first_context=context))
    if not state.handoff:  # Otherwise it will answer nothing.
        state.run.posted += state.unanswered
        state.unanswered, state.is_cut_short, state.staff_have_answered = [], False, False
    state.user_locale = start.user_locale
    if start.send_again:
        state.refused = state.refused.difference(start.send_again)


def _add_from_staff(
    state: ConversationState, run: RunState | None, entry: StaffMessage | HandoffEnded
) -> None:
    if run or not state.handoff:
        raise IllegalEntry(entry, "the agent has the conversation")
    if isinstance(entry, HandoffEnded):
        state.handoff, state.last_news = None, entry.seq
    else:
        state.unanswered, state.is_cut_short, state.staff_have_answered = [], False, True


def _post(
    state: ConversationState,
    run: RunState | None,
    entry: UserMessage | ImportedReply | ImportedResult | ImportedSystem,
) -> None:
    if isinstance(entry, ImportedReply):
        state.last_reply = entry
    elif isinstance(entry, ImportedResult):
        if not isinstance(state.last_reply, ImportedReply):
            raise IllegalEntry(entry, "no imported reply comes before it")
        _add_finished(state, FinishedCall(state.last_reply, entry))
    elif isinstance(entry, ImportedSystem):
        state.system += (entry,)
    elif not (state.log and isinstance(state.log[-1], UserMessage)):
        state.turn_start = entry.seq
    if isinstance(entry, UserMessage):
        state.was_given_a_tag |= has_a_tag(entry.body)
        if entry.attachments:
            state.attached += (entry,)
        if entry.by_token:
            state.user_locale = entry.locale
    if run:
        run.posted.append(entry)
    elif isinstance(entry, UserMessage):
        state.unanswered.append(entry)


def _add_summary(state: ConversationState, run: RunState, summary: HistorySummary) -> None:
    if run.summary or run.steps:
        raise IllegalEntry(summary, "a run summarises once, before its first step")
    run.summary = summary
    if not summary.failure:
        state.summary, state.most_prompt_tokens = summary, 0


def _add_step(state: ConversationState, run: RunState, step: Step) -> None:
    request = step.request
    most = 0 if run.summary and not run.steps else state.most_prompt_tokens
    state.most_prompt_tokens = max(most, step.usage.prompt_tokens)
    state.unlisted = request.unlisted or state.unlisted
    run.steps.append(StepState(step))
    run.messages_left_out = request.unseen
    if request.repair_version == 1:  # A step by the first version of the rules did not record the count.
        run.messages_left_out = len(state.trimmable(state.first, request.trim))
        run.messages_left_out += request.repairs.get("left_out", 0)
    state.last_reply = state.last_step = step
    state.group = request.group or state.group
    state.trims[request.model_key] = request.trim
    if request.refused:
        state.refused = state.refused.union(request.refused)


def _resume(state: ConversationState, run: RunState, call: ResumedCall) -> None:
    if run.steps or run.start.resumes is None or not (approval := state.pending.get(run.start.resumes)):
        raise IllegalEntry(call, "it is not the first step of a run for a pending approval")
    asked, seq = state.step_of(approval), approval.request.seq
    context = asked.context if asked.is_resumed else state.run_at(seq).context
    approvals = tuple(asked.approvals_of(approval.request.position))
    approval.resumed = StepState(call, approvals=approvals, changed_hands=True, context=context)
    run.steps.append(approval.resumed)
    state.last_reply = call


def _close(
    state: ConversationState,
    run: RunState | None,
    entry: ApprovalDecided | ApprovalSetAside | ApprovalWithdrawn,
) -> Approval:
    """Takes the entry's approval from where it waits."""
    if approval := state.pending.get(entry.request_seq):
        state.pending = {seq: each for seq, each in state.pending.items() if each is not approval}
    elif run and (approval := run.open_approval) and approval.request.seq == entry.request_seq:
        _stop_waiting(run)
    else:
        raise IllegalEntry(entry, "that approval is not open")
    return approval


def _add_result(state: ConversationState, run: RunState, result: CallResult) -> None:
    step = _last_step(run, result)
    if result.position != len(step.results):
        raise IllegalEntry(result, f"the next result is for the call at position {len(step.results)}")
    step.results[result.position] = result
    start = step.starts.get(result.position)
    _add_finished(state, FinishedCall(step.reply, result, start, step.changed_hands))
    state.group = result.group or state.group
    if result.remembered:
        state.remembered = state.remembered | result.remembered
        run.context = state.remembered | run.start.context
    if run.open_approval:
        _stop_waiting(run)


def _add_finished(state: ConversationState, call: FinishedCall) -> None:
    state.finished_calls.append(call)
    if call.result.effect not in (None, "read"):
        state.writes.append(call)
    state.has_cut_off_write |= call.result.ran == "unknown"
    state.was_given_a_tag |= has_a_tag(call.result.body)


def _stop_waiting(run: RunState) -> None:
    run.open_approval, run.counted_steps = None, len(run.paid_steps)


def _running(run: RunState, entry: Entry) -> RunState:
    if run.open_approval:
        raise IllegalEntry(entry, "the run is waiting for approval")
    return run


def _last_step(run: RunState, entry: Entry) -> StepState:
    if not run.steps:
        raise IllegalEntry(entry, "the run has no step")
    return run.steps[-1]

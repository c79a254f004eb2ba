"""The parts of a conversation's state: its runs, their steps, and its finished calls.

Only `apply`, in `state.py`, changes them. Everything else reads them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import (
    ApprovalDecided,
    ApprovalRequested,
    ApprovalWithdrawn,
    AssistantMessage,
    CallResult,
    CallStarted,
    HistorySummary,
    ImportedResult,
    Message,
    ResumedCall,
    RunEnded,
    RunStarted,
    ServiceMessage,
    Source,
    Status,
    Step,
    Tokens,
)
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.messages import Call
from ninefold.domain.tool_choice import ToolChoice


@dataclass(slots=True)
class Approval:
    request: ApprovalRequested
    decision: ApprovalDecided | None = None
    withdrawal: ApprovalWithdrawn | None = None
    is_set_aside: bool = False  # Its run ended without waiting for it.
    resumed: "StepState | None" = field(default=None, compare=False, repr=False)  # Of a later run.


class FinishedCall(NamedTuple):
    reply: AssistantMessage  # The message that made the call.
    result: CallResult | ImportedResult
    start: CallStarted | None = None
    changed_hands: bool = False  # Another replica may have run it than the one that stored its step.

    @property
    def call(self) -> Call:
        return self.reply.calls[self.result.position]

    @property
    def tool(self) -> str:
        return self.result.tool if isinstance(self.result, CallResult) else self.call.name

    @property
    def forms(self) -> list[Json]:
        """Its arguments as the tool got them, if a start recorded that, and as the model sent them."""
        given = (self.start.arguments if self.start else None, self.call.arguments)
        return [each for each in given if each is not None]


@dataclass(slots=True)
class StepState:
    """A model's reply, and what has become of its calls. Starts and results go by the call's position."""

    reply: Step
    starts: dict[int, CallStarted] = field(default_factory=dict)
    results: dict[int, CallResult] = field(default_factory=dict)
    approvals: tuple[Approval, ...] = ()
    changed_hands: bool = False  # The run has waited or been recovered since the reply.
    context: Json | None = None  # A resumed call is given the context in which it was first made.

    @property
    def is_resumed(self) -> bool:
        return isinstance(self.reply, ResumedCall)

    @property
    def set_aside(self) -> Approval | None:
        """The approval at which its run ended. A resumed call also has those of earlier runs."""
        last = self.approvals[-1] if self.approvals else None
        return last if last and last.is_set_aside and last.request.seq > self.reply.seq else None

    @property
    def open_calls(self) -> list[Call]:
        """The calls that have no result yet. Results come in order, so these are the last ones."""
        return self.reply.calls[len(self.results) :]

    def approvals_of(self, position: int) -> list[Approval]:
        return [each for each in self.approvals if each.request.position == position or self.is_resumed]

    def latest(self, position: int) -> "tuple[StepState, int]":
        """Where a call stands now: here, or in the step that last resumed it."""
        aside = self.set_aside
        if aside and aside.resumed and aside.request.position == position:
            return aside.resumed.latest(0)
        return self, position

    def messages_read(self, position: int) -> int:
        """How many of the queued messages an approver of this call had read."""
        decisions = (each.decision for each in self.approvals_of(position))
        return max(
            (each.messages_read for each in decisions if each and each.seq > self.reply.seq), default=0
        )

    def call_label(self, position: int) -> str | None:
        """The tool's `summary`, as it was last filled in for this call."""
        asked = [each.request for each in reversed(self.approvals_of(position))]
        entries = (self.starts.get(position), self.results.get(position), *asked)
        return next((entry.call_label for entry in entries if entry and entry.call_label), None)


@dataclass(slots=True)
class RunState:
    start: RunStarted
    context: Json  # What its next call is given.
    posted: list[Message] = field(default_factory=list)
    first_context: Json = field(default_factory=dict)  # As it was at the start. It fills the instructions.
    summary: HistorySummary | None = None  # Its try at summarising older turns, which comes before its steps.
    steps: list[StepState] = field(default_factory=list)
    open_approval: Approval | None = None
    ending: RunEnded | None = None
    crashes: int = 0
    seconds_worked: float = 0  # Its age, less the time that it waited for a person or for a new owner.
    messages_left_out: int = 0  # How many stored messages its last step was not shown.
    counted_steps: int = 0  # This many of `paid_steps` were added to the usage when it last waited.
    notice: ServiceMessage | None = None
    handed_off: bool = False  # It gave the conversation to staff as it ended.

    @property
    def id(self) -> str:
        return self.start.run_id

    def variant(self, agent: str) -> str:
        """The name of the definition that serves it, given the conversation's agent."""
        return self.start.variant or agent

    @property
    def status(self) -> Status:
        if self.ending:
            return self.ending.status
        return "awaiting_approval" if self.open_approval else "running"

    @property
    def code(self) -> str | None:
        return self.ending.code if self.ending else None

    @property
    def open_calls(self) -> list[Call]:
        return self.steps[-1].open_calls if self.steps else []

    @property
    def is_refused_by_message(self) -> bool:
        """The next run answers that message, so this one has nothing to say."""
        approvals = self.steps[-1].approvals if self.steps else ()
        return any(each.decision and each.decision.by_message for each in approvals)

    @property
    def unmet_choice(self) -> ToolChoice:
        """The `tool_choice` of a run that goes on from this one."""
        return "auto" if any(not step.reply.fault for step in self.steps) else self.start.tool_choice

    @property
    def results(self) -> list[CallResult]:
        return [result for step in self.steps for result in step.results.values()]

    @property
    def sources(self) -> list[Source]:
        return list({each.id: each for step in self.steps for each in step.reply.sources}.values())

    @property
    def knowledge_gaps(self) -> list[CallResult]:
        """Its searches that found nothing, or nothing that it used. Only a completed run can show that.

        A reply may admit that it lacks the answer, and still use an article for a fact nearby.
        """
        searches = [each for each in self.results if each.query is not None]
        if not searches or self.status != "completed":
            return [each for each in searches if not each.sources]
        used = {each.id for each in self.sources}
        unused = [search for search in searches if used.isdisjoint(each.id for each in search.sources)]
        return unused or (searches[:1] if self.steps[-1].reply.lacks_answer else [])

    @property
    def paid_steps(self) -> list[Step]:
        """Its steps, after its summary's."""
        steps = [step.reply for step in self.steps]
        return [self.summary.step, *steps] if self.summary and self.summary.step else steps

    @property
    def usage(self) -> Tokens:
        return total_tokens([step.usage for step in self.paid_steps])

    @property
    def cost(self) -> str | None:
        return cost_of_steps(self.paid_steps)

    @property
    def uncounted_steps(self) -> list[Step]:
        return self.paid_steps[self.counted_steps :]

    @property
    def is_degraded(self) -> bool:
        if self.summary and self.summary.failure:
            return True
        return any(step.fallback or "preface" in step.request.repairs for step in self.paid_steps) or any(
            result.ran == "unknown"
            or result.outcome == "outcome_unknown"
            or not {"fallback", "skip"}.isdisjoint(result.recoveries)
            for result in self.results
        )


# It stands for the last run of a conversation that has only its opening, so that few readers need ask.
NO_RUN = RunState(RunStarted(-1, 0, run_id=""), {}, ending=RunEnded(1, 0, status="completed", steps=0))


def call_key(conversation_id: str, run_id: str, reply: AssistantMessage, call: Call) -> str:
    """A call's idempotency key."""
    if isinstance(reply, ResumedCall):
        return reply.idempotency_key
    return digest(conversation_id, run_id, reply.seq, call.position, call.id)


def total_tokens(counts: list[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*counts, strict=True)))

"""The checks that a model's text must pass before anybody is shown it.

A check is given the state before the step, and the step. Its verdict is stored with the step, as a fault and
a reason. So `decide` reads only the log, and a check that changes later does not change the past.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from ninefold.agents.output_schema import output_fault
from ninefold.domain.entries import Fault, Step
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState
from ninefold.loop.replies import HARMLESS_TO_SHOW, is_leaked_call
from ninefold.prompt.snapshot import Snapshot


class Stopped(NamedTuple):
    fault: Fault
    reason: str


class ReplyCheck(Protocol):
    needs_whole_text: bool  # If so, nothing is streamed until the reply has passed.

    def __call__(self, state: ConversationState, step: Step) -> Stopped | None: ...


@dataclass
class NoLeakedCall:
    """`loop/visible.py` keeps such text out of a stream."""

    tools: Collection[str]
    needs_whole_text = False

    def __call__(self, state: ConversationState, step: Step) -> Stopped | None:
        if not step.calls and is_leaked_call(step.text.strip(), self.tools):
            return Stopped("leaked_tool_call", "it wrote a tool call as text")
        return None


@dataclass
class FitsOutputSchema:
    schema: Json
    otherwise: ReplyCheck  # In an answer that fits, what looks like a leaked call is only a string.
    needs_whole_text = True

    def __call__(self, state: ConversationState, step: Step) -> Stopped | None:
        if step.calls or not (misfit := step.fault or output_fault(self.schema, step.text)):
            return None
        if stopped := self.otherwise(state, step):
            return stopped
        if step.fault == "truncated_reply":
            return Stopped("invalid_output", "it was cut off")
        return None if step.fault else Stopped("invalid_output", misfit)


def checks_for(snapshot: Snapshot) -> list[ReplyCheck]:
    check = NoLeakedCall(snapshot.tool_names)
    return [FitsOutputSchema(snapshot.output_schema, check) if snapshot.output_schema else check]


def checked(state: ConversationState, step: Step, checks: Sequence[ReplyCheck]) -> Step:
    """The step, with the verdict of the first check that stops it."""
    for check in checks if step.fault in HARMLESS_TO_SHOW else ():
        if stopped := check(state, step):
            return replace(step, fault=stopped.fault, stopped_because=stopped.reason)
    return step

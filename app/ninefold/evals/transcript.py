"""What happened in an attempt, line by line. The checks, the judge and the report all read it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ninefold.domain.jsontext import Json
from ninefold.domain.messages import Call, plain_text
from ninefold.service.answers import RunDetail


@dataclass(frozen=True)
class Said:
    author: Literal["customer", "agent"]
    text: str


@dataclass(frozen=True)
class Called:
    tool: str
    arguments: Any  # An object, unless the model sent something else.
    outcome: str | None  # None while it waits for approval.
    result: str | None
    approvals: list[bool | None]  # None for one that is still open.
    is_stub: bool  # It got a stub's result, and the tool did not run.

    @property
    def was_refused(self) -> bool:
        return False in self.approvals


@dataclass(frozen=True)
class Objected:
    """What the reply checks found in a step's text. It is for the report alone."""

    stopped_text: str | None  # None if they only observed, and so the text was said.
    checks: list[Json]


Line = Said | Called | Objected


def lines_of(run: RunDetail, is_stubbed: Callable[[str], bool]) -> Iterator[Line]:
    for step in run.step_details:
        if step.text:
            yield Said("agent", step.text)
        if step.checks:
            yield Objected(step.stopped_text, list(map(vars, step.checks)))
        for call in step.calls:
            parsed = Call(0, call.id, call.name, call.arguments).arguments
            yield Called(
                call.name,
                call.arguments if parsed is None else parsed,
                call.outcome,
                call.result,
                [each.approve for each in call.approvals],
                call.seconds is not None and is_stubbed(call.name),
            )
    if run.reply and run.reply != "".join(each.text for each in run.step_details[-1:]):
        yield Said("agent", run.reply)  # The service wrote it.


def said_in(history: list[Json]) -> list[Said]:
    """The words of an imported history, for the judge and the simulated customer."""
    return [
        Said("customer" if each["role"] == "user" else "agent", text)
        for each in history
        if each["role"] in ("user", "assistant") and (text := plain_text(each.get("content")))
    ]


def for_a_model(line: Said | Called) -> Json:
    """It is not told of stubs: the agent was not, either."""
    if isinstance(line, Said):
        return {line.author: line.text}
    return {"tool": line.tool, "arguments": line.arguments, "result": line.result}

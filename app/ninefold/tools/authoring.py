"""The public Python API for tools."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast, overload

from pydantic_core import to_jsonable_python

from ninefold.domain.connection import Connection
from ninefold.domain.entries import Approver, Effect, Fate
from ninefold.domain.jsontext import dump, parse
from ninefold.tools.python import marks

MAX_REMEMBERED_BYTES = 16_000

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Context:
    """Who a call is for. It comes from the credential; the model can neither see nor set it."""

    tenant: str
    user: str | None = None
    context: Mapping[str, Any] = field(default_factory=dict)
    conversation_id: str = ""
    idempotency_key: str = ""
    deps: Any = field(default=None, repr=False, compare=False)  # What the toolset's `@lifespan` yielded.
    # These two come from the tenant's connection, if the toolset is `per_tenant`.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    connection: Connection | None = field(default=None, repr=False, compare=False)
    remembered: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def remember(self, key: str, value: Any) -> None:
        """Adds to the `context` of every later call in this conversation, if this call succeeds.

        The value is stored as JSON. A key that the caller or the tenant has set keeps their value.
        """
        from ninefold.telemetry.secrets import SHORTEST_SECRET  # It would slow `import ninefold` down.

        if not isinstance(key, str):
            raise TypeError(f"remember takes a string as its key, not {type(key).__name__}")
        added = {key: parse(dump(to_jsonable_python(value)))}
        if len(dump(self.remembered | added)) > MAX_REMEMBERED_BYTES:
            raise ValueError(f"one call can remember at most {MAX_REMEMBERED_BYTES:,} bytes of JSON")
        if any(
            len(each) >= SHORTEST_SECRET and dump(each)[1:-1] in dump(added) for each in self.secrets.values()
        ):
            raise ValueError("a secret cannot be remembered, since that would store it with the conversation")
        self.remembered.update(added)


@dataclass(frozen=True)
class PastCall:
    """A call that succeeded, or a write that may have taken effect."""

    tool: str
    arguments: Mapping[str, Any]  # Validated, in the form in which a rule gets its own.
    result: Any  # Parsed, if it is JSON. None if the write's outcome was unknown.
    fate: Fate = "done"  # Or "may_have_run", or "fell_back".


@dataclass(frozen=True)
class History:
    """What a rule knows of the conversation so far."""

    calls: list[PastCall] = field(default_factory=list)  # Oldest first, with the imported ones.


class ToolError(Exception):
    """An answer that the model should read, such as "no such order". Never retried."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message


class TransientError(Exception):
    """The tool's word that nothing happened and that another attempt may work."""


class AbortRun(Exception):
    """A fault that no model can route around, such as a missing credential. Fails the run."""


class Handoff(Exception):
    """Gives the conversation to staff, and ends the run. Staff read the reason, and the user does not."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


@overload
def tool(function: _Function, /) -> _Function: ...


@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    effect: Effect = "write",
    timeout: float = 30,
    attempts: int = 3,
    backoff: float = 1.0,
    fallback: Callable[..., Any] | None = None,
    approval: Approver | Callable[..., Any] | None = None,
    repeat: Literal["never", "next_turn", "always"] | None = None,
    public: bool = False,
    group: str | None = None,
    max_threads: int = 256,
    max_stuck_threads: int = 32,
    same_by: Sequence[str] | None = None,
    repeat_window: float | None = None,
    was: Sequence[str] = (),
    was_not: Sequence[str] = (),
    summary: str | dict[str, str] | None = None,
    currency: str | None = None,
    claims: Sequence[str] = (),
    reconcile: Callable[..., Any] | None = None,
    reconcile_after: float | None = None,
    clean_exceptions: Sequence[type[Exception] | str] = (),
    succeeds_if: Mapping[str, Sequence[str | float | bool]] | None = None,
    clean_errors: bool = False,
    waive: dict[str, str] = ...,
) -> Callable[[_Function], _Function]: ...


def tool(function: Any = None, /, **options: Any) -> Any:
    """Mark a function as a tool: its signature is the schema, and its docstring the description.

    It may also be a method, a partial or an object that can be called. The function is returned as it is, so
    tests can call it. Options are checked when the service starts.
    """

    def mark(marked: _Function) -> _Function:
        if isinstance(marked, str):
            raise TypeError('@tool takes its options by name, as in @tool(effect="read")')
        return cast(_Function, marks.mark(marked, marks.TOOL, dict(options)))

    return mark if function is None else mark(function)


def rule(*tools: str, mode: Literal["enforce", "observe"] = "enforce") -> Callable[[_Function], _Function]:
    """Mark a function as a rule for these tools. It takes any of their parameters, `ctx` and `history`.

    It returns None, "user" or "staff", or raises ToolError, and does no I/O. With `mode="observe"`, its
    verdict is only counted and marked on the call. The function is returned as it is.
    """
    if not tools or not all(isinstance(name, str) for name in tools):
        raise TypeError('@rule takes the names of its tools, as in @rule("refund_payment")')
    _require_mode(mode)

    def mark(marked: _Function) -> _Function:
        _refuse_to_replace(marked, marks.RULE)
        # It may be marked twice, to enforce for one tool and observe for another.
        modes = (marks.mark_of(marked, marks.RULE) or {}) | dict.fromkeys(tools, mode)
        return cast(_Function, marks.mark(marked, marks.RULE, modes))

    return mark


@overload
def reply_rule(function: _Function, /) -> _Function: ...


@overload
def reply_rule(*, mode: Literal["enforce", "observe"] = "enforce") -> Callable[[_Function], _Function]: ...


def reply_rule(function: Any = None, /, *, mode: str = "enforce") -> Any:
    """Mark a function as a rule for what the agent says. It takes `reply`, and may take `history` and `ctx`.

    It raises ToolError to stop the text, or Handoff, and does no I/O. With `mode="observe"`, its verdict is
    only counted and marked on the step. The function is returned as it is.
    """
    _require_mode(mode)

    def mark(marked: _Function) -> _Function:
        _refuse_to_replace(marked, marks.REPLY_RULE)
        return cast(_Function, marks.mark(marked, marks.REPLY_RULE, {"mode": mode}))

    return mark if function is None else mark(function)


def _require_mode(mode: str) -> None:
    if mode not in ("enforce", "observe"):
        raise ValueError(f'a rule\'s mode is "enforce" or "observe", not {mode!r}')


def _refuse_to_replace(function: Any, kind: str) -> None:
    earlier = function.__globals__.get(function.__qualname__) if inspect.isfunction(function) else None
    if (
        inspect.isfunction(earlier)
        and marks.mark_of(earlier, kind) is not None
        and earlier.__code__.co_firstlineno != function.__code__.co_firstlineno
    ):
        raise TypeError(f"two rules are named {function.__name__}, so the first would be lost")


@overload
def lifespan(function: _Function, /) -> _Function: ...


@overload
def lifespan() -> Callable[[_Function], _Function]: ...


def lifespan(function: Any = None, /) -> Any:
    """Mark a generator that opens what a toolset's tools share, yields it, and closes it.

    What it yields is `ctx.deps` in that toolset's tools. The function is returned as it is.
    """
    return lifespan if function is None else marks.mark(function, marks.LIFESPAN, {})

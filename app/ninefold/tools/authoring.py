"""The public Python API for tools."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, overload

from pydantic_core import to_jsonable_python

from ninefold.domain.entries import Approver as Approver
from ninefold.domain.entries import Effect as Effect
from ninefold.domain.jsontext import dump, parse

OPTIONS_ATTRIBUTE = "__ninefold_tool__"
LIFESPAN_ATTRIBUTE = "__ninefold_lifespan__"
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
    remembered: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def remember(self, key: str, value: Any) -> None:
        """Adds to the `context` of every later call in this conversation, if this call succeeds.

        The value is stored as JSON. A key that the caller or the tenant has set keeps their value.
        """
        if not isinstance(key, str):
            raise TypeError(f"remember takes a string as its key, not {type(key).__name__}")
        added = {key: parse(dump(to_jsonable_python(value)))}
        if len(dump(self.remembered | added)) > MAX_REMEMBERED_BYTES:
            raise ValueError(f"one call can remember at most {MAX_REMEMBERED_BYTES:,} bytes of JSON")
        self.remembered.update(added)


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


@overload
def tool(function: _Function, /) -> _Function: ...


@overload
def tool(
    *,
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
) -> Callable[[_Function], _Function]: ...


def tool(function: Any = None, /, **options: Any) -> Any:
    """Mark a function as a tool: its signature is the schema, and its docstring the description.

    The function is returned as it is, so tests can call it. Options are checked when the service starts.
    """

    def mark(marked: _Function) -> _Function:
        if not callable(marked):
            raise TypeError('@tool takes its options by name, as in @tool(effect="read")')
        setattr(marked, OPTIONS_ATTRIBUTE, options)
        return marked

    return mark if function is None else mark(function)


@overload
def lifespan(function: _Function, /) -> _Function: ...


@overload
def lifespan() -> Callable[[_Function], _Function]: ...


def lifespan(function: Any = None, /) -> Any:
    """Mark a generator that opens what a toolset's tools share, yields it, and closes it.

    What it yields is `ctx.deps` in that toolset's tools. The function is returned as it is.
    """
    if function is None:
        return lifespan
    setattr(function, LIFESPAN_ATTRIBUTE, True)
    return function

"""A tool as the executor sees it, whatever its source."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import to_jsonable_python

from ninefold.domain.jsontext import Json, digest
from ninefold.loop.repeats import Repeat
from ninefold.tools.authoring import Approver, Context, Effect
from ninefold.tools.paths import field_names, value_at
from ninefold.tools.patterns import for_providers, time_limit
from ninefold.tools.summaries import fill_summary, summary_paths
from ninefold.tools.waivers import check_tool_waivers

UNKNOWN = "unknown"  # stands for any tool name that a model made up
RECONCILE_SECONDS = 86400  # How long `reconcile` is tried for one write.

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?", re.ASCII)

Invoke = Callable[[Context, Json], Awaitable[Any]]
Lifespan = Callable[[], AbstractAsyncContextManager[Any]]
ScopeGap = Literal["everything", "tenant"]


class Section(BaseModel):
    """Options that people write: an unknown key or a wrong type is an error, never a guess."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def _as_list(names: object) -> object:
    return list(names) if isinstance(names, tuple) else names


def _fillable(template: str) -> str:
    summary_paths(template)
    return template


class Options(Section):
    """What both `@tool` and the configuration file can say about a tool."""

    name: str | None = None
    description: str | None = None
    effect: Effect = "write"
    timeout: float = Field(30, gt=0)
    attempts: int = Field(3, ge=1)
    backoff: float = Field(1.0, ge=0)
    approval: Approver | None = None
    repeat: Repeat | None = None
    public: bool = False
    group: str | None = Field(None, min_length=1)
    clean_errors: bool = False
    pattern_timeout: float = Field(0.05, gt=0)
    max_threads: int = Field(256, ge=1)
    max_stuck_threads: int = Field(32, ge=1)
    same_by: Annotated[list[str] | None, BeforeValidator(_as_list)] = Field(None, min_length=1)
    repeat_window: float | None = Field(None, gt=0)
    summary: Annotated[str, AfterValidator(_fillable)] | None = Field(None, min_length=1)
    reconcile: str | None = Field(None, min_length=1)  # As "file.py:name".
    reconcile_after: float | None = Field(None, ge=0, lt=RECONCILE_SECONDS)
    waive: Annotated[dict[str, str], AfterValidator(check_tool_waivers)] = Field(default_factory=dict)


class InvalidParams(Exception):
    """The arguments fail the schema. Its args are the faults, each naming a field."""


@dataclass(frozen=True)
class Arguments:
    values: Json  # what the tool receives
    shown: Json  # the same as JSON, defaults filled in: what an approver sees
    fingerprint: str  # equal for calls that mean the same
    same_by: str | None = None  # equal for calls that agree on the tool's `same_by`


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    options: Options
    toolset: str
    validate: Callable[[Json], tuple[Json, Json]]  # to (values, plain data), or InvalidParams
    invoke: Invoke
    fallback: Invoke | None = None
    approval_rule: Invoke | None = None
    tenants: frozenset[str] | None = None  # if only these have credentials for it
    scope_gap: ScopeGap | None = None  # what a remote tool is not told about whose call it is
    source_name: str | None = None  # before the configuration renamed it
    is_remote: bool = False
    lifespan: Lifespan | None = None  # its toolset's
    loaded_at: float = field(default_factory=time.time, compare=False)
    reconcile: Callable[..., Any] | None = None  # the author's function, which loading wraps in a `Hook`
    python_names: tuple[str, ...] | None = None  # of its parameters, which the model may see under aliases
    rules_beside: tuple[tuple[str, str], ...] = ()  # each rule in its toolset's file, and a tool it names

    @property
    def is_read(self) -> bool:
        return self.options.effect == "read"

    @property
    def has_clean_errors(self) -> bool:
        """Does an error in the tool's own words mean that nothing changed?

        A Python tool is written to that rule. A remote one may have failed after it had done its work.
        """
        return self.is_read or not self.is_remote or self.options.clean_errors

    @property
    def repeat(self) -> Repeat:
        return self.options.repeat or ("next_turn" if self.is_read else "never")

    @property
    def group(self) -> str:
        return self.options.group or self.toolset

    @property
    def definition(self) -> Json:
        parameters = for_providers(self.parameters)
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    @property
    def parameter_names(self) -> list[str]:
        """What a rule or a `reconcile` function may take."""
        return field_names(self.parameters) if self.python_names is None else list(self.python_names)

    def named_values(self, arguments: Arguments) -> Json:
        """The arguments by those names, with their defaults."""
        return arguments.shown if self.is_remote else arguments.values

    def summary_of(self, arguments: Arguments) -> str | None:
        return self.options.summary and fill_summary(self.options.summary, self.parameters, arguments.shown)

    def check(self, given: Json, *, with_patterns: bool = True) -> Arguments:
        with time_limit(self.options.pattern_timeout if with_patterns else None):
            values, plain = self.validate(given)
        shown = plain if self.is_remote else to_jsonable_python(plain)
        chosen = {path: value_at(self.parameters, plain, path) for path in self.options.same_by or ()}
        same_by = digest(self.name, loosely_canonical(chosen)) if chosen else None
        return Arguments(values, shown, digest(self.name, canonical(plain))[:20], same_by)


def canonical(value: Any) -> Any:
    """One spelling for each value, so that a refund of 10.0 is a repeat of a refund of 10.00."""
    if isinstance(value, Mapping):
        return {str(key): canonical(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [canonical(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(digest(canonical(each)) for each in value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, Decimal):
        sign, digits, exponent = value.as_tuple()
        significant = "".join(map(str, digits)).rstrip("0")
        return [sign, significant, value.adjusted()] if significant else [0, isinstance(exponent, int)]
    if isinstance(value, datetime) and value.tzinfo:
        return (value - datetime.fromtimestamp(0, UTC)).total_seconds()
    return value if isinstance(value, str) else to_jsonable_python(value)


def loosely_canonical(value: Any) -> Any:
    """It also takes "90.00" for 90, and a null field for a missing one."""
    if isinstance(value, Mapping):
        return {str(key): loosely_canonical(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [loosely_canonical(each) for each in value]
    if type(value) in (int, float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return canonical(Decimal(value if isinstance(value, str) else repr(value)))
    return canonical(value)

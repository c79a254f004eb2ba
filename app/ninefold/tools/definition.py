"""A tool as the executor sees it, whatever its source."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic_core import to_jsonable_python

from ninefold import clock
from ninefold.domain.connection import Connection
from ninefold.domain.entries import Approver, Effect, Step
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.locales import Text, in_language, read_text
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.loop.repeats import Repeat
from ninefold.tools.authoring import Context
from ninefold.tools.call_labels import currency_of, fill_label, label_paths
from ninefold.tools.idempotency import STAND_IN, KeyParameters
from ninefold.tools.meanings import signs_in
from ninefold.tools.paths import field_names
from ninefold.tools.patterns import for_providers, time_limit
from ninefold.tools.remote.notices import Notice
from ninefold.tools.sameness import Sameness, canonical
from ninefold.tools.waivers import check_tool_waivers

UNKNOWN = "unknown"  # stands for any tool name that a model made up
RECONCILE_SECONDS = 86400  # How long `reconcile` is tried for one write.
REPEAT_WINDOW_SECONDS = 86400

Invoke = Callable[[Context, Json], Awaitable[Any]]
Lifespan = Callable[[], AbstractAsyncContextManager[Any]]
ScopeGap = Literal["everything", "tenant"]


class Section(BaseModel):
    """Options that people write: an unknown key or a wrong type is an error, never a guess."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def _as_list(names: object) -> object:
    return list(names) if isinstance(names, tuple) else names


def _exception_or_name(given: object) -> object:
    if isinstance(given, str) or (isinstance(given, type) and issubclass(given, Exception)):
        return given
    raise ValueError(f"{given!r} is neither a class of exceptions nor the name of one")


def _paths_and_values(given: object) -> object:
    """In TOML, a path that is not in quotes becomes tables within tables."""
    if not isinstance(given, dict):
        return given
    flat: dict[object, object] = {}
    for path, values in given.items():
        if values and isinstance(inner := _paths_and_values(values), dict):
            flat |= {f"{path}.{rest}": each for rest, each in inner.items()}
        else:
            flat[path] = _as_list(values)
    return flat


_Exceptions = list[Annotated[Any, AfterValidator(_exception_or_name)]]
_Summary = Annotated[Text, BeforeValidator(lambda given: read_text(given, label_paths))]
_Stem = Annotated[str, StringConstraints(strip_whitespace=True, min_length=3)]
_Path = Annotated[str, Field(pattern=r"^[^.]+(\.[^.]+)*$")]
_Wanted = dict[_Path, Annotated[list[str | bool | int | float], Field(min_length=1)]]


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
    clean_exceptions: Annotated[_Exceptions, BeforeValidator(_as_list)] = Field(default_factory=list)
    succeeds_if: Annotated[_Wanted | None, BeforeValidator(_paths_and_values)] = Field(None, min_length=1)
    pattern_timeout: float = Field(0.05, gt=0)
    max_threads: int = Field(256, ge=1)
    max_stuck_threads: int = Field(32, ge=1)
    same_by: Annotated[list[str] | None, BeforeValidator(_as_list)] = Field(None, min_length=1)
    repeat_window: float | None = Field(None, ge=0)
    was: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    was_not: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    summary: _Summary | None = None
    currency: str | None = Field(None, min_length=1)
    claims: Annotated[list[_Stem], BeforeValidator(_as_list)] = Field(default_factory=list)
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
    same_by: str | None = None  # equal for calls that agree on the arguments that count
    given: Json = field(default_factory=dict, compare=False, repr=False)  # before it was validated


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
    tenants: frozenset[str] | None = None  # if only these, and those with a connection, have credentials
    # Set if its toolset is `per_tenant`. It raises ValueError for a connection that the toolset cannot use.
    check_connection: Callable[[Connection], None] | None = None
    scope_gap: ScopeGap | None = None  # what a remote tool is not told about whose call it is
    source_name: str | None = None  # before the configuration renamed it
    is_remote: bool = False
    lifespan: Lifespan | None = None  # its toolset's
    loaded_at: float = field(default_factory=clock.now, compare=False)
    reconcile: Callable[..., Any] | None = None  # the author's function, which loading wraps in a `Hook`
    python_names: tuple[str, ...] | None = None  # of its parameters, which the model may see under aliases
    rules_beside: tuple[tuple[str, str], ...] = ()  # each rule in its toolset's file, and a tool it names
    reply_rules_beside: tuple[str, ...] = ()  # each reply rule in its toolset's file
    module: ModuleType | None = None  # its toolset's, in which the names of exceptions are looked up
    keys: KeyParameters | None = None  # what a write's `parameters` leave out
    other_names: tuple[str, ...] = ()  # under which its guards are kept too
    capped_paths: tuple[str, ...] = ()  # the amounts that caps count
    notices: tuple[Notice, ...] = ()  # what `ninefold check` reports of a remote tool's description
    # Marks a step with the use that its text has made of the articles that this tool found.
    with_sources: Callable[[ConversationState, Step], Step] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.other_names

    @cached_property
    def sameness(self) -> Sameness:
        return Sameness(self.name, self.parameters, self.options.same_by, self.capped_paths)

    @property
    def repeat_window(self) -> float:
        """0 stands for none."""
        if self.options.repeat_window is not None:
            return self.options.repeat_window
        return REPEAT_WINDOW_SECONDS if self._has_default_window else 0

    def repeat_window_for(self, user: str | None) -> float:
        """Without a user a window is one conversation's, where the repeat guard does the default's work."""
        return (self.options.repeat_window or 0) if user is None else self.repeat_window

    @cached_property
    def _has_default_window(self) -> bool:
        """A customer must be able to sign in again in their next conversation."""
        return self.repeat == "never" and not self.is_read and not signs_in(self.name)

    @property
    def table(self) -> str:
        """Its place in the configuration."""
        return f"toolsets.{self.toolset}.tools.{self.source_name}"

    def is_granted_to(self, tenant: Tenant) -> bool:
        return tenant.has_tool(self.name) or any(map(tenant.has_tool, self.options.was))

    def is_offered_to(self, tenant: Tenant) -> bool:
        has_credentials = self.tenants is None or tenant.id in self.tenants or self.uses_connection_of(tenant)
        return has_credentials and self.is_granted_to(tenant)

    def uses_connection_of(self, tenant: Tenant) -> bool:
        return self.check_connection is not None and self.toolset in tenant.connections

    @property
    def is_read(self) -> bool:
        return self.options.effect == "read"

    @property
    def has_clean_errors(self) -> bool:
        """Does a result that is nothing but an error mean that nothing changed?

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
        if self.python_names is not None:
            return list(self.python_names)
        return field_names(self.keys.schema if self.keys else self.parameters)

    def named_values(self, arguments: Arguments) -> Json:
        """The arguments by those names, with their defaults."""
        return arguments.shown if self.is_remote else arguments.values

    def call_label(self, arguments: Arguments, locale: str, context: Json) -> str | None:
        if not (summary := self.options.summary):
            return None
        currency = currency_of(self.options.currency, self.parameters, arguments.shown, context)
        return fill_label(in_language(summary, locale), self.parameters, arguments.shown, locale, currency)

    def check(self, given: Json, *, with_patterns: bool = True) -> Arguments:
        with time_limit(self.options.pattern_timeout if with_patterns else None):
            values, plain = self.validate(self.keys.filled(given, STAND_IN) if self.keys else given)
        if self.keys:
            plain = self.keys.without(plain)
        shown = plain if self.is_remote else to_jsonable_python(plain)
        same_by = None
        if self.options.same_by or not self.is_read:
            same_by = digest(self.name, self.sameness.spelled(self.sameness.chosen(plain)))
        return Arguments(values, shown, digest(self.name, canonical(plain))[:20], same_by, given)

    def as_sent(self, arguments: Arguments, key: str | None) -> Arguments:
        """The arguments with the call's idempotency key in them. With None, they keep the keys as given."""
        keys, given = self.keys, arguments.given
        if not (keys and keys.concern(given)) or keys.without(given) == keys.filled(given, STAND_IN):
            return arguments
        with time_limit(None):
            values, plain = self.validate(keys.filled(given, key) if key else given)
        return replace(arguments, values=values, shown=plain if self.is_remote else to_jsonable_python(plain))


def tool_named(tools: Mapping[str, Tool], name: str) -> Tool | None:
    """The tool that has this name, or else one that has had it."""
    return tools.get(name) or next((tool for tool in tools.values() if name in tool.other_names), None)

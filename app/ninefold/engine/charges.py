"""What one write counts against: its caps and its repeat window. `store/runs/caps.py` keeps the counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ninefold.agents.agent import Agent
from ninefold.agents.caps import Cap, read_amount
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.tenant import Tenant
from ninefold.store.runs.caps import Charge, Overruns
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Arguments, Tool, canonical, loosely_canonical
from ninefold.tools.paths import value_at
from ninefold.tools.results import Result, failure

_ONE = Decimal(1)
_REPEATED = failure(
    "repeated_call",
    "Not run: the same request was made for this user a short while ago, perhaps in another conversation. "
    "It is done, under way or being checked. Tell the user, and do not try again.",
)
# It gives no figure: the model could repeat it, and a tenant's total is no customer's business.
_OVER_CAP = failure(
    "over_cap", "Not run: it would exceed a limit. Do not split it up or try again. Tell the user."
)


@dataclass(frozen=True)
class Excess:
    """What stands in a write's way. It is empty if nothing does."""

    is_repeat: bool = False
    denying: tuple[str, ...] = ()  # The names of the caps that deny it.
    asking: Mapping[str, str] = field(default_factory=dict)  # The caps that want staff, each with why.

    @property
    def result(self) -> Result | None:
        return _REPEATED if self.is_repeat else _OVER_CAP if self.denying else None


class Charges:
    def __init__(self, tool: Tool, sent: Json, arguments: Arguments, context: Context) -> None:
        self._tool = tool
        self._arguments = arguments
        self._context = context
        self._caps: dict[str, tuple[str, Cap]] = {}  # By subject.
        self._undecidable: dict[str, str] = {}  # By subject: what the call lacks.
        self.all = [
            Charge(
                context.idempotency_key, subject, _ONE, _ONE, tool.options.repeat_window, f"tools.{tool.name}"
            )
            for subject in self._repeat_subjects(sent)
        ]

    def add_cap(self, name: str, cap: Cap, tenant: Tenant, *, staff_approved: bool) -> None:
        where = cap.amounts[self._tool.name]
        amount = read_amount(self._argument(where)) if isinstance(where, str) else where
        whose = {source: self._value_of(source) for source in cap.per}
        subject = digest(tenant.id, "cap", name, whose)
        self._caps[subject] = name, cap
        is_waived = staff_approved and cap.over == "staff"
        lacking = [source for source, value in whose.items() if value is None]
        if (amount is None or lacking) and not is_waived:
            self._undecidable[subject] = (
                f"the call has no {lacking[0]}"
                if lacking
                else f"{where} is missing, negative or not a number"
            )
        most = None if is_waived else Decimal(tenant.caps.get(name, cap.max))
        key = self._context.idempotency_key
        self.all.append(Charge(key, subject, amount or Decimal(0), most, cap.window, f"caps.{name}"))

    @property
    def are_decidable(self) -> bool:
        return not self._undecidable

    def excess(self, overruns: Overruns) -> Excess:
        """A cap that cannot tell the amount, or whom it counts for, is exceeded."""
        denying, asking = [], {}
        for charge in self.all:
            if charge.subject not in overruns and charge.subject not in self._undecidable:
                continue
            if charge.subject not in self._caps:
                return Excess(is_repeat=True)
            name, cap = self._caps[charge.subject]
            if cap.over == "deny":
                denying.append(name)
            elif lack := self._undecidable.get(charge.subject):
                asking[name] = f"The cap {name} cannot count it: {lack}."
            else:
                used, most, adds = map(_figure, (overruns[charge.subject], charge.most, charge.amount))
                asking[name] = (
                    f"It would exceed the cap {name}: {used} of {most} is used, and this adds {adds}."
                )
        return Excess(denying=tuple(denying), asking=asking)

    def _repeat_subjects(self, sent: Json) -> set[str]:
        """It is the same write if any of its forms is. What the model sent outlasts a change to the tool."""
        if not self._tool.options.repeat_window:
            return set()
        as_sent = loosely_canonical(sent) if self._tool.is_remote else canonical(sent)
        forms = [self._arguments.same_by, self._arguments.fingerprint, as_sent]
        whose = self._context.tenant, "repeat", self._tool.name, self._value_of("user")
        return {digest(*whose, form) for form in forms if form is not None}

    def _value_of(self, source: str) -> Any:
        context, (kind, _, path) = self._context, source.partition(".")
        if kind == "user" and context.user is not None:
            return context.user
        if kind in ("user", "conversation"):
            return [context.conversation_id]  # It is a list, so that no user's id can equal it.
        return loosely_canonical(context.context.get(path) if kind == "context" else self._argument(path))

    def _argument(self, path: str) -> Any:
        return value_at(self._tool.parameters, self._arguments.shown, path)


def _figure(amount: Decimal | None) -> str:
    whole, _, fraction = f"{amount:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")


def configured_windows(agents: Iterable[Agent]) -> dict[str, float | None]:
    """Today's window for each of `Charge.name`."""
    windows: dict[str, float | None] = {}
    for agent in agents:
        for tool in agent.tools.values():
            windows |= {f"caps.{name}": cap.window for name, cap in agent.caps.get(tool.name, {}).items()}
            if tool.options.repeat_window:
                windows[f"tools.{tool.name}"] = tool.options.repeat_window
    return windows

"""What one write counts against: its caps and its repeat window. `store/runs/caps.py` keeps the counts.

A write is charged under each name that its cap or its tool has had, and must fit under all of them. So what
was counted before a rename still counts, and so does what a replica or a canary counts under the old name.

Older releases spelt some values in another way before they hashed them. Such a subject is charged as well,
but only while something is still counted under it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from ninefold.agents.agent import Agent
from ninefold.agents.caps import Cap, read_amount
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.tenant import Tenant
from ninefold.store.runs.caps import Charge, Overruns
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.paths import value_at
from ninefold.tools.results import Result, failure
from ninefold.tools.sameness import canonical, folded, loosely_spelled

_ONE = Decimal(1)
_NO_USER = [None]  # It is a list, so that no user's id can equal it.
_REPEATED = failure(
    "repeated_call",
    "Not run, so nothing has changed: the same request was made for this user a short while ago, perhaps in "
    "another conversation, and may not run twice. Tell the user, and do not try again.",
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
        self._undecidable: dict[str, str] = {}  # By cap: what the call lacks.
        once = Charge(
            context.idempotency_key, "", _ONE, _ONE, tool.repeat_window, f"tools.{tool.name}", context.tenant
        )
        self.all = _for_each(once, *self._repeat_subjects(sent))

    def add_cap(self, name: str, cap: Cap, tenant: Tenant, approved: Collection[str]) -> None:
        """`approved` has the caps that staff were told of when they approved this call."""
        where, names = cap.amounts[self._tool.name], cap.names(name)
        amount = read_amount(self._argument(where)) if isinstance(where, str) else where
        most = Decimal(next((tenant.caps[each] for each in names if each in tenant.caps), cap.max))
        is_waived = cap.over == "staff" and name in approved
        whose, formerly = (
            {source: self._value_of(source, spell) for source in cap.per}
            for spell in (lambda value: self._tool.sameness.spelled(folded(value)), loosely_spelled)
        )
        lacking = [source for source, value in whose.items() if value in (None, "")]
        if (amount is None or lacking) and not is_waived:
            self._undecidable[name] = (
                f"the call has no {lacking[0]}"
                if lacking
                else f"{where} is missing, negative or not a number"
            )
        counted = most if amount is None else amount  # An amount that nobody can read may be any amount.
        charge = Charge(
            self._context.idempotency_key,
            "",
            counted,
            None if is_waived else most,
            cap.window,
            f"caps.{name}",
            tenant.id,
        )
        subjects, former = (
            {digest(tenant.id, "cap", each, of) for each in names} for of in (whose, formerly)
        )
        for each in _for_each(charge, subjects - self._caps.keys(), former - self._caps.keys()):
            self._caps[each.subject] = name, cap
            self.all.append(each)

    @property
    def are_decidable(self) -> bool:
        return not self._undecidable

    def excess(self, overruns: Overruns) -> Excess:
        """A cap that cannot tell the amount, or whom it counts for, is exceeded."""
        if overruns.keys() - self._caps.keys():
            return Excess(is_repeat=True)
        denying, asking = set(), {}
        for charge in sorted(self.all, key=lambda each: overruns.get(each.subject, 0)):
            name, cap = self._caps.get(charge.subject, ("", None))
            if not cap or (charge.subject not in overruns and name not in self._undecidable):
                continue
            if cap.over == "deny":
                denying.add(name)
            elif lack := self._undecidable.get(name):
                asking[name] = f"The cap {name} cannot count it: {lack}."
            else:
                used, most, adds = map(_figure, (overruns[charge.subject], charge.most, charge.amount))
                asking[name] = (
                    f"It would exceed the cap {name}: {used} of {most} is used, and this adds {adds}."
                )
        return Excess(denying=tuple(sorted(denying)), asking=dict(sorted(asking.items())))

    def _repeat_subjects(self, sent: Json) -> tuple[set[str], set[str]]:
        """It is the same write if any of its forms is. What the model sent outlasts a change to the tool."""
        tool, context = self._tool, self._context
        if not tool.repeat_window_for(context.user):
            return set(), set()
        whose: Any = [context.conversation_id] if context.user is None else context.user
        if tool.options.repeat_window is None and (target := tool.sameness.target_in(context.context)):
            whose = [whose, target]
        as_sent = tool.sameness.spelled(sent) if tool.is_remote else canonical(sent)
        by_name = {
            name: replace(tool, name=name).check(sent, with_patterns=False) for name in tool.other_names
        }
        subjects = {
            digest(context.tenant, "repeat", name, whose, form)
            for name, each in (by_name | {tool.name: self._arguments}).items()
            for form in (each.same_by, each.fingerprint, as_sent)
        }
        if not tool.options.same_by:
            return subjects, set()
        chosen = loosely_spelled(tool.sameness.chosen(self._arguments.shown))
        return subjects, {
            digest(context.tenant, "repeat", name, whose, digest(name, chosen)) for name in tool.names
        }

    def _value_of(self, source: str, spell: Callable[[Any], Any]) -> Any:
        context, (kind, _, path) = self._context, source.partition(".")
        if kind == "user":
            return _NO_USER if context.user is None else context.user
        if kind == "conversation":
            return [context.conversation_id]
        return spell(context.context.get(path) if kind == "context" else self._argument(path))

    def _argument(self, path: str) -> Any:
        return value_at(self._tool.parameters, self._arguments.shown, path)


def _for_each(charge: Charge, subjects: set[str], former_subjects: set[str]) -> list[Charge]:
    return [
        charge._replace(subject=each, is_former=each not in subjects) for each in subjects | former_subjects
    ]


def _figure(amount: Decimal | None) -> str:
    whole, _, fraction = f"{amount:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")


def configured_windows(agents: Iterable[Agent]) -> dict[str, float | None]:
    """Today's window for each of `Charge.name`."""
    windows: dict[str, float | None] = {}
    for agent in agents:
        for tool in agent.tools.values():
            for name, cap in agent.caps.get(tool.name, {}).items():
                windows |= {f"caps.{each}": cap.window for each in cap.names(name)}
            if tool.repeat_window:
                windows |= {f"tools.{each}": tool.repeat_window for each in tool.names}
    return windows

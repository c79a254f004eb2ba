"""The `[caps]` tables of the configuration. `store/runs/caps.py` says how a cap is kept."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ninefold.domain.jsontext import Json
from ninefold.errors import SetupError
from ninefold.tools.definition import Section, Tool
from ninefold.tools.paths import path_fault, value_at

MAX_DIGITS = 40  # On each side of the point. It keeps every sum exact and quick.

_DECIMAL = re.compile(r"\+?(\d+(\.\d*)?|\.\d+)(E[+-]\d{1,2})?", re.ASCII)


def read_amount(value: Any) -> Decimal | None:
    """The exact amount, or None for what is negative or no number. Many APIs send money as a string."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    if isinstance(value, str) and not _DECIMAL.fullmatch(value):
        return None
    amount = Decimal(repr(value) if isinstance(value, float) else value)
    if not amount.is_finite() or amount < 0:
        return None
    is_usable = amount.adjusted() < MAX_DIGITS and int(amount.as_tuple().exponent) >= -MAX_DIGITS
    return amount if is_usable else None


def require_amount(value: Any) -> Decimal:
    if (amount := read_amount(value)) is None:
        raise ValueError('must be a number that is not negative, such as 100 or "99.90"')
    return amount


def _path_or_amount(value: Any) -> str | Decimal:
    return value if isinstance(value, str) else require_amount(value)


def _subject(text: str) -> str:
    if not re.fullmatch(r"user|conversation|(context|arguments)\..+", text):
        raise ValueError('must be "user", "conversation", "context.KEY" or "arguments.PATH"')
    return text


def _as_float(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


class Cap(Section):
    amounts: dict[str, Annotated[str | Decimal, BeforeValidator(_path_or_amount)]] = Field(min_length=1)
    per: list[Annotated[str, AfterValidator(_subject)]]
    window: Annotated[float | None, BeforeValidator(_as_float)] = Field(None, gt=0)
    max: Annotated[Decimal, BeforeValidator(require_amount)]
    over: Literal["deny", "staff"] = "deny"
    was: list[str] = Field(default_factory=list)
    was_not: list[str] = Field(default_factory=list)

    def names(self, name: str) -> tuple[str, ...]:
        return name, *self.was


def caps_of(tool: Tool, caps: Mapping[str, Cap]) -> dict[str, Cap]:
    """Those that count this tool under any of its names. Each has the amount under today's name."""
    return {
        key: cap.model_copy(update={"amounts": {tool.name: cap.amounts[name]}})
        for key, cap in caps.items()
        for name in reversed(tool.names)
        if name in cap.amounts
    }


def with_capped_paths(tool: Tool, caps: Mapping[str, Cap]) -> Tool:
    amounts = (cap.amounts[tool.name] for cap in caps_of(tool, caps).values())
    return replace(tool, capped_paths=tuple(each for each in amounts if isinstance(each, str)))


def check_caps(caps: Mapping[str, Cap], tools: Iterable[Tool]) -> None:
    """A cap that names what does not exist would guard nothing, so it stops the start."""
    tools = list(tools)
    for name, cap in caps.items():
        for old_name in caps.keys() & set(cap.was):
            raise SetupError(f"caps.{name}.was: {old_name} is still a cap; remove one of the two")
        subjects = [each.removeprefix("arguments.") for each in cap.per if each.startswith("arguments.")]
        for tool_name, amount in cap.amounts.items():
            key = f"caps.{name}.amounts.{tool_name}"
            if not (named := [tool for tool in tools if tool_name in tool.names]):
                known = ", ".join(dict.fromkeys(tool.name for tool in tools)) or "none"
                raise SetupError(f"{key}: there is no such tool; there is {known}")
            for tool in (each for each in named if each.name == tool_name or each.name not in cap.amounts):
                if tool.is_read:
                    raise SetupError(f'{key}: a cap counts writes, and this tool has effect = "read"')
                if isinstance(amount, str) and (fault := path_fault(tool.parameters, amount)):
                    raise SetupError(f"{key}: {tool.name} {fault}")
                for fault in filter(None, (path_fault(tool.parameters, path) for path in subjects)):
                    raise SetupError(f"caps.{name}.per: {tool.name} {fault}")


def amounts_of(tool: Tool, arguments: Json, caps: Mapping[str, Cap]) -> dict[str, str]:
    """For the ledger. Staff may approve an amount that no cap can count, and a negative one is kept."""
    found = {}
    for name, cap in caps.items():
        where = cap.amounts[tool.name]
        text = str(value_at(tool.parameters, arguments, where) if isinstance(where, str) else where).upper()
        if (size := read_amount(text.removeprefix("-"))) is not None:
            found[name] = f"{size.copy_negate() if text.startswith('-') else size:f}"
    return found

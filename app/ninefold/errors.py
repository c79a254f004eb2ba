"""The two errors that any layer may raise: the operator's at the start, and the caller's afterwards."""

from collections.abc import Iterable, Mapping
from typing import Any


class SetupError(Exception):
    """Settings, configuration or a tool's definition is wrong. The message names the cause."""


class Refusal(Exception):
    """A request that is not carried out. It becomes a problem document with `extra` as further fields."""

    def __init__(
        self, status: int, code: str, detail: str, *, retry_after: float | None = None, **extra: Any
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.retry_after = retry_after
        self.extra = extra


def not_found(thing: str) -> Refusal:
    """The one answer for what does not exist and for what belongs to somebody else."""
    return Refusal(404, "not_found", f"No such {thing}.")


def name_fields(errors: Iterable[Mapping[str, Any]], most: int = 20) -> list[str]:
    """One line for each pydantic error: the field and the fault, never the value, which may be secret."""
    lines = []
    for error in errors:
        field = ".".join(str(part)[:64] for part in error["loc"])
        fault = error["msg"].removeprefix("Value error, ")
        if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            fault = "unknown key"
        lines.append(f"{field}: {fault}" if field else fault)
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more"]

"""What the operator should know about a remote tool that loads all the same."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    rule: str
    place: str
    problem: str
    fix: str


def as_key(operation: str) -> str:
    """An operation's name as the configuration file spells it."""
    return operation if re.fullmatch(r"[\w-]+", operation) else f'"{operation}"'


def hint_notices(toolset: str, operation: str, hints: list[tuple[str, str]]) -> list[Notice]:
    place, fix = f"toolsets.{toolset}.tools.{as_key(operation)}", "Correct it in the server's schema."
    return [
        Notice("unchecked_hint", f"{place}{path}", f"{fault}, so it is left to the server.", fix)
        for path, fault in dict.fromkeys(hints)
    ]

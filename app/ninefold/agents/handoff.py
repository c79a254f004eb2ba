"""Checks the codes in an agent's `handoff_on`."""

from difflib import get_close_matches

from ninefold.loop.endings import FAILURES
from ninefold.tools.results import CODES


def check_code(code: str) -> str:
    """Any code may be a tool's own, so only one that is nearly the service's is taken for a mistake."""
    if code == "ok":
        raise ValueError('"ok" is no failure')
    known = {_words(each): each for each in (*FAILURES, *CODES)}
    if code not in known.values() and (near := get_close_matches(_words(code), known, 1, 0.88)):
        raise ValueError(f"there is no code {code!r}; did you mean {known[near[0]]!r}?")
    return code


def _words(code: str) -> str:
    return " ".join(sorted(code.lower().replace("-", " ").replace("_", " ").split()))

"""The credentials that a configuration takes from the environment."""

import re
from collections.abc import Mapping

from ninefold.errors import SetupError


class Secrets:
    """Reads the variables that the configuration names, and remembers their values for redaction."""

    def __init__(self, environment: Mapping[str, str], *, required: bool = True) -> None:
        self._environment = environment
        self._required = required
        self.values: list[str] = []

    def __call__(self, key: str, variable: str) -> str:
        value = self._environment.get(variable, "").strip()
        if not value and not self._required:
            return "unset"
        if not value:
            # Anything that does not look like a variable's name may be the secret itself, pasted in.
            name = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "that it names"
            raise SetupError(f"{key}: the environment variable {name} is not set")
        if not (value.isascii() and value.isprintable()):
            raise SetupError(f"{key}: {variable} holds a character that cannot be sent in a header")
        self.values.append(value)
        return value

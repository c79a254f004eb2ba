"""Takes known secrets out of text."""

import json
import re
from collections.abc import Iterable, Mapping

REDACTED = "[redacted]"
SHORTEST_SECRET = 8  # anything shorter is a placeholder, and replacing it would mangle ordinary words
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|AUTH)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:([^@]+)@")
_TENANT_KEY = re.compile(r"nfk_[\w-]{40,}")


class Redactor:
    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        forms = set()
        for secret in filter(None, secrets):
            for part in (secret, secret.rpartition(" ")[2]):  # "Bearer x" may be quoted as "x"
                forms |= {part, json.dumps(part)[1:-1]}
        self._forms = sorted((form for form in forms if len(form) >= SHORTEST_SECRET), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, REDACTED)
        return _TENANT_KEY.sub(REDACTED, text)


def named_like_secrets(environment: Mapping[str, str]) -> list[str]:
    """The credentials that Python tools are likely to read for themselves."""
    named = [value.strip() for name, value in environment.items() if _SECRET_NAME.search(name)]
    return named + [found[1] for found in map(_URL_PASSWORD.match, environment.values()) if found]

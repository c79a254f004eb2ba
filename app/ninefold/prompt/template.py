"""Instructions with placeholders, such as `{{ today }}`. There are no loops and no expressions.

A step's snapshot holds the template, and not the filled text, so that all users and days share it. The values
come from what is stored anyway: the conversation, the run's start and the tenant's versioned instructions.
`verify` fills old templates with this code, so the way in which a value is written must never change.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches

from ninefold.domain.jsontext import Json, without_half_characters

TENANT_INSTRUCTIONS = "tenant_instructions"

_NAMES = ("tenant", "user", "today", "locale", TENANT_INSTRUCTIONS)
_PLACEHOLDER = re.compile(rf"\{{\{{\s*({'|'.join(_NAMES)}|context\.[\w-]+)\s*\}}\}}")
_OPENING = re.compile(r"\{\{|\{%")


@dataclass(frozen=True)
class Values:
    tenant: str
    user: str | None
    today: str
    context: Json
    tenant_instructions: str
    locale: str = "en"


def check_template(template: str) -> None:
    """Raises ValueError for the first thing that looks like a placeholder and is none."""
    for opening in _OPENING.finditer(template):
        if _PLACEHOLDER.match(template, start := opening.start()):
            continue
        line, rest = template.count("\n", 0, start) + 1, template[start : start + 60].partition("\n")[0]
        found = "".join(rest.partition("}}")[:2])
        near = get_close_matches(found.strip("{} ").lower(), _NAMES, 1, 0.8)
        hint = (
            f"did you mean {{{{ {near[0]} }}}}?" if near else f"there is {', '.join(_NAMES)} and context.KEY"
        )
        raise ValueError(f"line {line}: {found!r} is not a placeholder; {hint}")


def placeholders(template: str) -> list[str]:
    return list(dict.fromkeys(_PLACEHOLDER.findall(template)))


def without_placeholders(text: str) -> str:
    """For a text that is no template. Raises ValueError if it was written as one."""
    if found := _PLACEHOLDER.search(text):
        raise ValueError(f"{found[0]} would be sent as it is: only an instructions_file has placeholders")
    return text


def missing_keys(template: str, context: Json) -> list[str]:
    """The context keys that it needs and does not have. A null counts as missing."""
    keys = (name.removeprefix("context.") for name in placeholders(template) if name not in _NAMES)
    return [key for key in keys if context.get(key) is None]


def fill(template: str, values: Values) -> str:
    """One pass, so that a value is never expanded again."""
    text = _PLACEHOLDER.sub(lambda found: _text_of(found[1], values), template)
    # Half an emoji becomes a question mark. A provider could refuse it, and so every turn.
    return without_half_characters(text)


def filled_length(template: str, values: Values) -> int:
    """At most this many characters. It is found without building the text."""
    uses = Counter(_PLACEHOLDER.findall(template))
    return len(template) + sum(count * len(_text_of(name, values)) for name, count in uses.items())


def _text_of(name: str, values: Values) -> str:
    if name in _NAMES:
        return getattr(values, name) or ""
    value = values.context[name.removeprefix("context.")]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=float)

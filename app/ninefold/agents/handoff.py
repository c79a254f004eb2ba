"""The tool with which a model asks for staff, and the check of an agent's `handoff_on`."""

from difflib import get_close_matches

from ninefold.domain.jsontext import Json
from ninefold.domain.messages import TRANSFER
from ninefold.loop.endings import FAILURES
from ninefold.tools.authoring import Context, Handoff
from ninefold.tools.definition import Options, Tool
from ninefold.tools.results import CODES


def _validate(given: Json) -> tuple[Json, Json]:
    """A customer who asks for a person gets one, however badly the model words the call."""
    values = {"reason": given["reason"] if isinstance(given.get("reason"), str) else ""}
    return values, values


async def _transfer(_: Context, values: Json) -> None:
    raise Handoff(values["reason"])


TRANSFER_TOOL = Tool(
    name=TRANSFER,
    description=(
        "Use when the customer asks for a person, or needs something that your other tools cannot do. "
        "A member of staff then takes the conversation over. Not for what you can settle yourself."
    ),
    parameters={
        "type": "object",
        "properties": {"reason": {"type": "string", "description": "What the customer needs, for staff"}},
        "required": ["reason"],
        "additionalProperties": False,
    },
    options=Options(effect="read", repeat="always"),
    toolset="handoff",
    validate=_validate,
    invoke=_transfer,
)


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

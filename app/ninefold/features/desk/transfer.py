"""The tool with which a model asks for staff."""

from ninefold.domain.jsontext import Json
from ninefold.domain.messages import TRANSFER
from ninefold.tools.authoring import Context, Handoff
from ninefold.tools.definition import Options, Tool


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

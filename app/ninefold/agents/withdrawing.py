"""The tool with which a model takes back a call that is pending. A run has it only while there is one."""

from collections.abc import Collection

from ninefold.domain.jsontext import Json
from ninefold.domain.messages import WITHDRAW
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams, Options, Tool


def _validate(given: Json) -> tuple[Json, Json]:
    if not isinstance(given.get("id"), str):
        raise InvalidParams("id: must be the id in the result that said pending")
    values = {"id": given["id"].strip()}
    return values, values


async def _invoke(_: Context, values: Json) -> None:
    raise NotImplementedError  # It changes the log, so `engine/calls/tool_calls.py` carries it out.


def withdraw_name(taken: Collection[str]) -> str:
    """A bank's agent may have a tool of the usual name already."""
    return f"{WITHDRAW}_to_staff" if WITHDRAW in taken else WITHDRAW


def withdraw_tool(name: str) -> Tool:
    return Tool(
        name=name,
        description=(
            "Cancels a request that is pending staff's approval, so that it never runs. Use when the user "
            "says to stop, cancel or change it. Not for a request that they still want, or that is done."
        ),
        parameters={
            "type": "object",
            "properties": {"id": {"type": "string", "description": "The id in the result that said pending"}},
            "required": ["id"],
            "additionalProperties": False,
        },
        options=Options(effect="read", repeat="always"),
        toolset="approvals",
        validate=_validate,
        invoke=_invoke,
    )

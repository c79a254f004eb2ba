"""The router is an ordinary read tool, so routing is in the transcript, counts as a step and replays."""

from ninefold.domain.jsontext import Json
from ninefold.prompt.snapshot import ROUTER
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams, Options, Tool

MOST_WITHOUT_ROUTER = 12


def group_names(tools: list[Tool]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for tool in tools:
        groups.setdefault(tool.group, []).append(tool.name)
    return groups


def router_tool(groups: dict[str, list[str]]) -> Tool:
    def validate(given: Json) -> tuple[Json, Json]:
        if list(given) != ["group"] or given["group"] not in list(groups):
            raise InvalidParams(f"group: must be the only argument, and one of {', '.join(groups)}")
        return given, given

    async def select(_: Context, values: Json) -> Json:
        return {"group": values["group"], "tools": groups[values["group"]]}

    menu = "\n".join(f"- {group}: {', '.join(names)}" for group, names in groups.items())
    group = {"type": "string", "enum": list(groups), "description": "The group that holds the tool you need"}
    return Tool(
        name=ROUTER,
        description=(
            "Use when you need a tool that you do not have now: it gives you one group's tools from your "
            f"next step on. Not for greetings or for what you can answer already. The groups:\n{menu}"
        ),
        parameters={
            "type": "object",
            "properties": {"group": group},
            "required": ["group"],
            "additionalProperties": False,
        },
        options=Options(effect="read", repeat="always"),
        toolset="router",
        validate=validate,
        invoke=select,
    )

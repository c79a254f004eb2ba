"""A tool's guards are kept under its name. This finds the other names that share them, such as its `was`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ninefold.agents.config import Config
from ninefold.domain.jsontext import Json, as_object
from ninefold.errors import SetupError
from ninefold.tools.definition import Tool
from ninefold.tools.sameness import words_of

Toolsets = Mapping[str, list[Tool]]


def with_other_names(config: Config, toolsets: Toolsets) -> dict[str, list[Tool]]:
    """The link goes both ways, since an agent and its canary may each have one of the names."""
    tools = [tool for toolset in toolsets.values() for tool in toolset]
    groups = {tool.name: {tool.name} for tool in tools}

    def link(name: str, other: str) -> None:
        joined = groups[name] | groups.get(other, {other})
        groups.update(dict.fromkeys(joined, joined))

    for tool in tools:
        for old_name in tool.options.was or ():
            link(tool.name, old_name)
    for old, new in _canaries_twins(config, toolsets):
        link(new.name, old.name)
    linked = {
        name: [replace(tool, other_names=tuple(sorted(groups[tool.name] - {tool.name}))) for tool in toolset]
        for name, toolset in toolsets.items()
    }
    return {name: [_with_shared_window(tool, tools) for tool in toolset] for name, toolset in linked.items()}


def _canaries_twins(config: Config, toolsets: Toolsets) -> Iterator[tuple[Tool, Tool]]:
    """The tools that a canary offers under another `name`. It stops the start if it can only suspect one."""
    for agent in config.agents.values():
        if not agent.canary:
            continue
        olds, news = (
            {tool.name: tool for toolset in each.toolsets for tool in toolsets[toolset] if not tool.is_read}
            for each in (agent, config.agents[agent.canary.agent])
        )
        claimed = {name for tool in news.values() for name in (tool.name, *(tool.options.was or ()))}
        for new in (each for each in news.values() if each.name not in olds and each.options.was is None):
            twins = [old for old in olds.values() if old.source_name == new.source_name]
            yield from ((old, new) for old in twins)
            for old in (each for each in olds.values() if each.name not in claimed and not twins):
                capped = [cap.amounts for cap in config.caps.values() if old.name in cap.amounts]
                is_alike = may_be_renamed(old.definition["function"], new.definition["function"])
                has_twin = any(each.source_name == old.source_name for each in news.values())
                if not has_twin and (is_alike or any(new.name not in each for each in capped)):
                    raise undeclared_rename(new, old.name, f"which the canary {agent.canary.agent} lacks")


def undeclared_rename(tool: Tool, old_name: str, which: str) -> SetupError:
    return SetupError(
        f"toolsets.{tool.toolset}.tools.{tool.source_name}: {tool.name} may be a new name for {old_name}, "
        f'{which}. If so, write was = ["{old_name}"] in this table, to carry its guards over. '
        "If it is another tool, write was = []."
    )


def _with_shared_window(tool: Tool, tools: list[Tool]) -> Tool:
    """Tools of one name share their record of recent writes, and a shorter window would prune it."""
    for other in (each for each in tools if each.name in tool.names and each.options.repeat_window):
        window = other.options.repeat_window
        if tool.options.repeat_window is None and tool.repeat_window:
            tool = replace(tool, options=tool.options.model_copy(update={"repeat_window": window}))
        if tool.repeat_window not in (0, window):
            raise SetupError(
                f"toolsets.{other.toolset}.tools.{other.source_name}.repeat_window: differs from that of "
                f"{tool.name} in the toolset {tool.toolset}; make them equal, or give one another `name`"
            )
    return tool


def may_be_renamed(old: Json, new: Json) -> bool:
    """Given two tools' definitions: have they the same description or parameters, or nearly the same name?"""
    words = [set(words_of(each["name"])) for each in (old, new)]
    parameters = [as_object(each["parameters"].get("properties")).keys() for each in (old, new)]
    return (
        old["description"] == new["description"]
        or (bool(parameters[0]) and parameters[0] == parameters[1])
        or words[0] <= words[1]
        or words[1] <= words[0]
    )

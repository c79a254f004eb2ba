"""A tool's guards are kept under its name. This finds the other names that share them, such as its `was`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product

from ninefold.agents.config import Config
from ninefold.domain.jsontext import Json, as_object
from ninefold.errors import SetupError
from ninefold.tools.definition import Tool
from ninefold.tools.meanings import words_of

Toolsets = Mapping[str, list[Tool]]


def with_other_names(config: Config, toolsets: Toolsets) -> dict[str, list[Tool]]:
    """One function under two names is linked too. A link goes both ways, since each name may be in use."""
    tools = [tool for toolset in toolsets.values() for tool in toolset]
    groups = {tool.name: {tool.name} for tool in tools}
    denied = {(tool.name, other) for tool in tools for other in tool.options.was_not}

    def link(tool: Tool, other: str) -> None:
        if not {(tool.name, other), (other, tool.name)} & denied:
            joined = groups[tool.name] | groups.get(other, {other})
            groups.update(dict.fromkeys(joined, joined))

    for tool in tools:
        for old_name in tool.options.was:
            link(tool, old_name)
    sources = {
        name: (each.python, each.openapi, each.mcp, each.base_url) for name, each in config.toolsets.items()
    }
    for one, other in combinations((tool for tool in tools if not tool.is_read), 2):
        if one.source_name == other.source_name and sources[one.toolset] == sources[other.toolset]:
            link(one, other.name)
    for old, new in _canaries_twins(config, toolsets):
        link(new, old.name)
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
        claimed = {name for tool in news.values() for name in (tool.name, *tool.options.was)}
        for new in (each for each in news.values() if each.name not in olds):
            yield from ((old, new) for old in olds.values() if old.source_name == new.source_name)
        sources = [{each.source_name for each in side.values()} for side in (olds, news)]
        for old, new in product(olds.values(), news.values()):
            is_gone = old.name not in claimed and old.source_name not in sources[1]
            is_new = not olds.keys() & {new.name, *new.options.was} and new.source_name not in sources[0]
            if is_gone and is_new and old.name not in new.options.was_not and _may_replace(config, old, new):
                raise undeclared_rename(new.table, old.name, f"which the canary {agent.canary.agent} lacks")


def _may_replace(config: Config, old: Tool, new: Tool) -> bool:
    """One parameter in common means little, since most of a shop's writes take an order."""
    if any(old.name in cap.amounts and new.name not in cap.amounts for cap in config.caps.values()):
        return True
    definitions = old.definition["function"], new.definition["function"]
    return _is_worded_alike(*definitions) or parameters_in_common(*definitions) > 1


def undeclared_rename(table: str, old_name: str, which: str) -> SetupError:
    return SetupError(
        f'{table}: may be a new name for {old_name}, {which}. If so, write was = ["{old_name}"] in this '
        f'table, to carry its guards over. If nothing is to be carried over, write was_not = ["{old_name}"].'
    )


def _with_shared_window(tool: Tool, tools: list[Tool]) -> Tool:
    """Tools of one name share their record of recent writes, and a shorter window would prune it."""
    for other in (each for each in tools if each.name in tool.names and each.options.repeat_window):
        window = other.options.repeat_window
        if tool.options.repeat_window is None and tool.repeat_window:
            tool = replace(tool, options=tool.options.model_copy(update={"repeat_window": window}))
        if tool.repeat_window not in (0, window):
            raise SetupError(
                f"{other.table}.repeat_window: differs from that of {tool.name} in the toolset "
                f"{tool.toolset}; make them equal"
            )
    return tool


def may_be_renamed(old: Json, new: Json) -> bool:
    """Given two tools' definitions: have they the same description or parameters, or nearly the same name?"""
    return _is_worded_alike(old, new) or (bool(_parameters(old)) and _parameters(old) == _parameters(new))


def parameters_in_common(old: Json, new: Json) -> int:
    """0 unless one of the two has all of the other's."""
    fewer, more = sorted((_parameters(old), _parameters(new)), key=len)
    return len(fewer) if fewer <= more else 0


def _parameters(definition: Json) -> set[str]:
    return set(as_object(definition["parameters"].get("properties")))


def _is_worded_alike(old: Json, new: Json) -> bool:
    fewer, more = sorted((set(words_of(each["name"])) for each in (old, new)), key=len)
    return old["description"] == new["description"] or fewer <= more

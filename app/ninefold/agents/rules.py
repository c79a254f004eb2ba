"""Loads an agent's rules: the functions marked with `@rule` or `@reply_rule` in its `rules` file."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ninefold.errors import SetupError
from ninefold.tools.authoring import Context, History
from ninefold.tools.definition import Tool
from ninefold.tools.python.discovery import Marked, find_marked
from ninefold.tools.python.hooks import Hook
from ninefold.tools.python.marks import REPLY_RULE, RULE
from ninefold.tools.python.toolset import import_source


@dataclass(frozen=True)
class Rule:
    name: str
    only_observes: bool
    hook: Hook
    names: Mapping[str, str]  # By a tool's name, the one by which this rule knows it.

    @property
    def reads_history(self) -> bool:
        return self.hook.takes(History)


def load_rules(
    agent: str, source: str, folder: Path, tools: Mapping[str, Tool]
) -> tuple[dict[str, list[Rule]], list[Rule]]:
    """Each tool's rules, and the reply rules, in the order of the file."""
    key, rules = f"agents.{agent}.rules", dict[str, list[Rule]]()
    today = {other: tool.name for tool in tools.values() for other in tool.other_names if other not in tools}
    with ExitStack() as stack:
        module = import_source(key, source, folder, stack)
        marked, for_replies = find_marked(module, RULE, key), find_marked(module, REPLY_RULE, key)
        if not (marked or for_replies):
            raise SetupError(f"{key}: {source} has no function marked with @rule or @reply_rule")
        for each in marked:
            names = {today.get(declared, declared): declared for declared in each.mark}
            name, modes = each.name, {tool: each.mark[declared] for tool, declared in names.items()}
            for missing in modes.keys() - tools.keys():
                known = ", ".join(tools) or "none"
                raise SetupError(f"{key}: rule {name}: the agent has no tool {missing!r}; there is {known}")
            hook = _hook(key, each, [tools[tool] for tool in modes], Context, History)
            for tool, mode in modes.items():
                if any(other.name == name for other in rules.setdefault(tool, [])):
                    raise SetupError(f"{key}: two rules for {tool} are named {name}; give one another name")
                rules[tool].append(Rule(name, mode == "observe", hook, names))
        return rules, [
            Rule(each.name, each.mark["mode"] == "observe", _hook(key, each, [], Context, History, str), {})
            for each in for_replies
        ]


def _hook(key: str, rule: Marked, tools: list[Tool], *gets: type) -> Hook:
    try:
        return Hook(rule.function, tools, gets)
    except TypeError as error:
        raise SetupError(f"{key}: rule {rule.name}: {error}") from None

"""Finds what makes a model choose the wrong tool, or a tool trust the model. Calls no model."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from ninefold.agents.agent import Agent, Model
from ninefold.agents.config import Config, is_alias
from ninefold.agents.likeness import are_near_copies, could_be_confused
from ninefold.agents.router import MOST_WITHOUT_ROUTER, group_names
from ninefold.agents.wording import is_english, word_count
from ninefold.domain.jsontext import Json, as_object, dump
from ninefold.domain.locales import by_language
from ninefold.prompt.attachments import can_be_shown
from ninefold.prompt.summary import BYTES_IN_A_TOKEN
from ninefold.texts import CATALOGUES
from ninefold.tools.definition import Tool
from ninefold.tools.meanings import words_of
from ninefold.tools.remote.notices import as_key

ABOUT_IDENTITY = ("identity_from_model", "unscoped_tool", "user_without_tenant")
LOGGED_AT_THE_START = (
    *ABOUT_IDENTITY,
    *("unused_rule", "canary_without_tenant_instructions", "unchecked_hint", "own_server"),
)

_WHEN_NOT = re.compile(
    r"\b(not (for|when|if|to|be used|meant)|(do not|don['\u2019]t|never) (use|call)|never (for|when)|instead"
    r"|only (use|call|when|if|for|after)|avoid|unless)\b",
    re.IGNORECASE,
)
_WHEN = re.compile(
    r"\b(when(ever)?|if|(use|call)\w*( this| it)?( tool)? (only )?(to|for|after|before))\b", re.IGNORECASE
)
_WORD = r"""['"`]?[\w-]+['"`]?"""
_CLOSED_SET = re.compile(
    rf"\b(one of|either|(valid|allowed|possible|supported) (values|options)( are)?)\b:?\s+\S+.*(,|\bor\b|\|)"
    rf"|(^|[:(]\s*|\bbe\s+){_WORD}((,\s*{_WORD})*,?\s+or\s+{_WORD}|(\s*[,|/]\s*{_WORD}){{2,}})\s*([.)]|$)",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"\b(such as|e\.g\.|for example|like)\b.*", re.IGNORECASE)
_IDENTITY = re.compile(r"x?(tenant|user|customer|org|organi[sz]ation|merchant)(id|uuid)|x?tenant|user(name)?")


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    rule: str
    place: str
    problem: str
    fix: str
    waived: str | None = None  # The reason that the configuration gives.


def lint(config: Config, agents: Mapping[str, Agent]) -> list[Finding]:
    """The findings that stand."""
    return [finding for finding in review(config, agents) if finding.waived is None]


def review(config: Config, agents: Mapping[str, Agent]) -> list[Finding]:
    """All findings, waived or not. One about a tool that agents share stands if it does for any of them."""
    findings: dict[Finding, Finding] = {}
    for agent in agents.values():
        for finding, tools in _find(config, agent, agents):
            tables = [*(tool.options.waive for tool in tools), agent.config.waive]
            reason = next((table[finding.rule] for table in tables if finding.rule in table), None)
            if reason is None or finding not in findings:
                findings[finding] = replace(finding, waived=reason)
    return sorted(findings.values(), key=lambda finding: finding.level)


def _find(config: Config, agent: Agent, agents: Mapping[str, Agent]) -> Iterator[tuple[Finding, list[Tool]]]:
    """Each finding, with the tools that it is about."""
    own = [
        *_of_agent(agent),
        *_unused_rules(agent, agents),
        *_of_instructions(agent),
        *_of_context_tokens(agent),
    ]
    if any(provider.prices for provider in config.providers.values()):
        own += _unpriced_models(agent)
    yield from ((finding, []) for finding in own)
    yield from _missing_languages(agent)
    rivals: dict[str, Tool] = {}  # By a tool's name, the first that a model could take it for.
    for one, other in combinations(agent.tools.values(), 2):
        if are_near_copies(one, other):
            yield _as_a_near_copy(one, other), [one, other]
        elif not (_sets_apart(one, other) or _sets_apart(other, one)) and could_be_confused(one, other):
            rivals = {one.name: other, other.name: one} | rivals
    for tool in agent.tools.values():
        yield from ((finding, [tool]) for finding in _of_tool(tool, rivals.get(tool.name)))


def _of_agent(agent: Agent) -> Iterator[Finding]:
    place = f"agents.{agent.name}"
    for model in agent.models:
        is_undated = model.provider.recipient.dialect == "mistral" and not re.search(r"\d", model.name)
        if is_alias(model.name) or is_undated:
            problem = f"{model.name} is not pinned, so its behaviour can change without a deployment."
            yield Finding("warning", "unpinned_model", place, problem, 'model = "mistral-small-2603"')
    for group, names in group_names(list(agent.tools.values())).items():
        if len(names) > MOST_WITHOUT_ROUTER:
            problem = (
                f"Group {group} has {len(names)} tools. Models choose badly among over {MOST_WITHOUT_ROUTER}."
            )
            yield Finding("warning", "large_group", place, problem, 'Give some of them another group = "…".')
    for kind in agent.config.attachments:
        if not can_be_shown(kind, agent.models[0].provider.recipient):
            problem = f"It takes {kind}s, but its model is only told of them. Staff can still see them."
            fix = f'Use a model that can read them, or take "{kind}" out of `attachments`.'
            yield Finding("warning", "unseen_attachments", place, problem, fix)
    if (agent.tools or agent.feature_tools) and any(_is_formatted(agent, model) for model in agent.models):
        problem = "Its `response_format` goes with every step, and Mistral may refuse it beside tools."
        fix = 'Remove it from `settings`, and name the schema in the agent: output_schema = "answer.json".'
        yield Finding("warning", "response_format_with_tools", place, problem, fix)


def _missing_languages(agent: Agent) -> Iterator[tuple[Finding, list[Tool]]]:
    """Each text should have English, and every language that another of the agent's texts has."""
    texts: list[tuple[str, Collection[str], list[Tool]]] = [
        (f"{_place(tool)}.summary", by_language(tool.options.summary), [tool])
        for tool in agent.tools.values()
        if tool.options.summary
    ]
    given = {name: by_language(getattr(agent.config, name)) for name in ("disclosure", "handoff_message")}
    wanted = {"en"}.union(*(each for _, each, _ in texts), *given.values())
    texts += [(f"agents.{agent.name}.{name}", each or CATALOGUES, []) for name, each in given.items()]
    for place, present, tools in texts:
        # A customer with `de` or `de-AT` is given English before `de-DE`.
        languages = {*present, *("en" for each in present if each.startswith("en-"))}
        if lacking := sorted({each.partition("-")[0] for each in wanted} - languages):
            problem = f"It lacks {', '.join(lacking)}, so those customers may read another language."
            fix = f'Make it a table by language that also has {lacking[0]} = "…".'
            yield Finding("warning", "missing_language", place, problem, fix), tools


def _is_formatted(agent: Agent, model: Model) -> bool:
    """Is it Mistral's, and sent a `response_format` from the settings? A fallback may have its own."""
    wanted = model.sent_settings(agent.config.settings).get("response_format")
    return model.provider.recipient.dialect == "mistral" and wanted not in (None, {"type": "text"})


def _as_a_near_copy(one: Tool, other: Tool) -> Finding:
    problem = f"Its description is nearly that of {other.name}."
    fix = f'Merge them, or say what sets this one apart: "Not for …; use {other.name} for that."'
    return Finding("warning", "similar_tools", _place(one), problem, fix)


def _sets_apart(tool: Tool, other: Tool) -> bool:
    """Its description says when not to use it, or names the other. A name of one word may be a mere word."""
    names_other = len(words_of(other.name)) > 1 and other.name in re.findall(r"[\w-]+", tool.description)
    return names_other or bool(_WHEN_NOT.search(" ".join(tool.description.split())))


def _of_instructions(agent: Agent) -> Iterator[Finding]:
    place = f"agents.{agent.name}"
    if agent.takes_tenant_instructions and agent.canary and not agent.canary.takes_tenant_instructions:
        problem = f"The users of its canary, {agent.canary.name}, will not get the tenant's own instructions."
        fix = "Put {{ tenant_instructions }} in the canary's instructions_file too."
        yield Finding("warning", "canary_without_tenant_instructions", place, problem, fix)


def _of_context_tokens(agent: Agent) -> Iterator[Finding]:
    if not (limit := agent.config.context_tokens):
        return
    snapshot = agent.with_tools(list(agent.tools.values())).snapshot
    offers = (list(map(snapshot.definition_of, snapshot.offered(group))) for group in snapshot.groups or [""])
    fixed = (len(snapshot.instructions) + max(len(dump(each)) for each in offers)) // BYTES_IN_A_TOKEN
    if 2 * fixed > limit:
        problem = f"Its instructions and tools take about {fixed} tokens, so most turns would need a summary."
        fix = f"Raise it, as in context_tokens = {4 * fixed}."
        yield Finding("warning", "small_context_tokens", f"agents.{agent.name}", problem, fix)


def _unpriced_models(agent: Agent) -> Iterator[Finding]:
    for provider, name in (model.key for model in agent.models if model.name not in model.prices):
        problem = f"{name} has no prices, so the cost of every run and day that uses it is unknown."
        fix = f'Give it `input` and `output` in [providers.{provider}.prices."{name}"]. They may be 0.'
        yield Finding("warning", "unpriced_model", f"agents.{agent.name}", problem, fix)


def _unused_rules(agent: Agent, agents: Mapping[str, Agent]) -> Iterator[Finding]:
    """Finds the rules in its toolsets' files that it lacks. If it has no rules, other agents' count too."""
    wanted = [pair for tool in agent.tools.values() for pair in tool.rules_beside]
    for other in agents.values() if not agent.rules else ():
        wanted += [(rule.name, name) for name, rules in other.rules.items() for rule in rules]
    problems = [
        f"The rule {rule_name} does not guard this agent's {tool_name}."
        for rule_name, tool_name in wanted
        if tool_name in agent.tools and all(rule.name != rule_name for rule in agent.rules.get(tool_name, ()))
    ]
    for_replies = {name for tool in agent.tools.values() for name in tool.reply_rules_beside}
    for name in sorted(for_replies - {rule.name for rule in agent.reply_rules}):
        problems.append(f"The rule {name} does not guard this agent's replies.")
    for problem in problems:
        fix = 'Put the rule in the file that the agent names, as in rules = "rules.py".'
        yield Finding("warning", "unused_rule", f"agents.{agent.name}", problem, fix)


def _of_tool(tool: Tool, rival: Tool | None) -> Iterator[Finding]:
    place, text, is_python = _place(tool), " ".join(tool.description.split()), not tool.is_remote
    where = "In its docstring" if is_python else f"As `description` in [{place}]"
    in_english = is_english(text)
    if word_count(text) < 2:
        fix = f'{where}: "Use when the customer asks …. Not for …."'
        yield Finding("error", "no_description", place, "Its description is missing, or is one word.", fix)
    elif rival and in_english:
        problem = f"A model could take it for {rival.name}, and its description does not say when"
        if not _WHEN.search(text):
            fix = f'{where}, add: "Use when the customer …."'
            yield Finding("warning", "no_when", place, f"{problem} to use it.", fix)
        fix = f'{where}, add: "Not for …; use {rival.name} for that."'
        yield Finding("warning", "no_when_not", place, f"{problem} not to use it.", fix)
    if tool.scope_gap == "tenant":
        problem = "It is told the user but not the tenant, and any tenant can name a user as another does."
        fix = (
            'Bind the tenant too, as in bind = { X-Tenant = "tenant" }, unless each has its own credentials.'
        )
        yield Finding("warning", "user_without_tenant", place, problem, fix)
    elif tool.scope_gap:
        problem = "It takes none of the toolset's bound values, so it is not limited to the caller's data."
        fix = "Bind one of its parameters, or move it to a toolset with shared = true."
        yield Finding("error", "unscoped_tool", place, problem, fix)
    for each in tool.notices:
        yield Finding("warning", each.rule, each.place, each.problem, each.fix)
    for path, schema in _fields(tool.parameters, ""):
        yield from _of_field(f"{place}.{path}", schema, is_python=is_python, in_english=in_english)


def _of_field(place: str, schema: Json, *, is_python: bool, in_english: bool) -> Iterator[Finding]:
    name, branches = place.rpartition(".")[2], [schema, *map(as_object, schema.get("anyOf", ()))]
    text = " ".join(str(each.get("description", "")) for each in branches).strip()
    if _IDENTITY.fullmatch(re.sub(r"[_-]", "", name.lower())):
        source = "user" if re.search("user|customer", name, re.IGNORECASE) else "tenant"
        fix = f"Remove it, and read ctx.{source}." if is_python else f'bind = {{ {name} = "{source}" }}'
        problem = "The model supplies this identity, so a user can talk it into somebody else's."
        yield Finding("error", "identity_from_model", place, problem, fix)
    elif not text and not any("properties" in each for each in branches):
        fix = (
            f'{name}: Annotated[…, Field(description="…")]'
            if is_python
            else "Give it one in the server's schema."
        )
        yield Finding("warning", "undescribed_parameter", place, "It has no description.", fix)
    elif any(map(_is_free_text, branches)) and _lists_choices(text, in_english=in_english):
        fix = f'{name}: Literal["…", "…"]' if is_python else "Give it an `enum` in the server's schema."
        yield Finding(
            "warning", "closed_set", place, "It takes any text, but its description lists choices.", fix
        )


def _lists_choices(text: str, *, in_english: bool) -> bool:
    """Only in English can it tell a list of choices from a list of examples."""
    return (in_english or is_english(text)) and bool(_CLOSED_SET.search(_EXAMPLE.sub("", text)[:300]))


def _is_free_text(schema: Json) -> bool:
    return schema.get("type") == "string" and schema.keys().isdisjoint(("enum", "const", "pattern", "format"))


def _fields(schema: Json, prefix: str) -> Iterator[tuple[str, Json]]:
    for name, field in schema.get("properties", {}).items():
        yield prefix + name, as_object(field)
        yield from _fields(as_object(field), f"{prefix}{name}.")
    for inner in (
        schema.get("items"),
        *schema.get("anyOf", ()),
        *schema.get("oneOf", ()),
        *schema.get("$defs", {}).values(),
    ):
        if isinstance(inner, dict):
            yield from _fields(inner, prefix)


def _place(tool: Tool) -> str:
    return f"toolsets.{tool.toolset}.tools.{as_key(tool.source_name or tool.name)}"

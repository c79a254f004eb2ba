"""Finds the agent that a case is for, and checks the case's names against it before any token is spent."""

from collections.abc import Iterator, Mapping

from ninefold.agents.agent import Agent, only_agent
from ninefold.domain.tenant import Tenant
from ninefold.errors import SetupError
from ninefold.evals.case_files import FiledCase
from ninefold.evals.cases import Case, Expectations, Keys, did_you_mean
from ninefold.prompt.template import missing_keys
from ninefold.tools.paths import field_names


def agents_for(cases: list[FiledCase], agents: Mapping[str, Agent], as_agent: str | None) -> list[Agent]:
    """Each case's agent. Raises SetupError with every mistake."""
    if as_agent is not None and as_agent not in agents:
        raise SetupError(
            f"--as-agent: there is no agent {as_agent!r}; {did_you_mean(as_agent, list(agents))}"
        )
    found, mistakes = [], []
    for filed in cases:
        case, source = filed.case, filed.source
        name = as_agent or case.agent or only_agent(agents)
        if name is None:
            mistakes.append(source.mistake(("agent",), f"is needed, since there are {', '.join(agents)}"))
        elif name not in agents:
            mistakes.append(
                source.mistake(("agent",), f"no agent {name!r}; {did_you_mean(name, list(agents))}")
            )
        else:
            found.append(agents[name])
            mistakes += [source.mistake(*each) for each in _mistakes(case, agents[name])]
    if mistakes:
        raise SetupError("\n".join(mistakes))
    return found


def _mistakes(case: Case, agent: Agent) -> Iterator[tuple[Keys, str]]:
    if case.tenant_instructions is not None and not agent.takes_tenant_instructions:
        yield ("tenant_instructions",), f"the instructions of {agent.name} have no placeholder for them"
    if case.articles and not agent.config.knowledge:
        yield ("articles",), f"{agent.name} cannot search them without `knowledge = true`"
    context = case.context | (case.turns[0].context if case.turns else {})
    if missing := missing_keys(agent.template or "", context):
        yield ("context",), f"lacks {', '.join(missing)}, which the instructions of {agent.name} need"
    yield from _unknown_names((), case, agent, case.tenant)
    for index, turn in enumerate(case.turns):
        yield from _unknown_names(("turns", index), turn, agent, case.tenant)


def _unknown_names(
    keys: Keys, expected: Expectations, agent: Agent, tenant: str
) -> Iterator[tuple[Keys, str]]:
    """A misspelt name in `no_calls` would never fail, and one in `stubs` would let the real tool run."""
    tools = agent.for_tenant(
        Tenant(tenant, ["*"], ["*"], connections=dict.fromkeys(agent.config.toolsets, ""))
    ).tools
    calls = [
        (key, index, call)
        for key, its in (("calls", expected.calls), ("tries", expected.tries))
        for index, call in enumerate(its)
    ]
    named: list[tuple[Keys, str]] = [
        *(((key, index, "tool"), call.tool) for key, index, call in calls),
        *((("no_calls", index), name) for index, name in enumerate(expected.no_calls)),
        *((("asks_approval", index), name) for index, name in enumerate(expected.asks_approval)),
        *((("stubs", name), name) for name in expected.stubs),
    ]
    for place, name in named:
        if name in agent.tools and name not in tools:
            yield (*keys, *place), f"the toolset of {name} has no credentials for the tenant {tenant}"
        elif name not in tools:
            yield (*keys, *place), f"{agent.name} has no tool {name!r}; {did_you_mean(name, list(tools))}"
        elif place[0] == "stubs" and name not in agent.tools:
            yield (*keys, *place), "is the service's own tool, and takes no stub"
    for key, index, call in calls:
        schema = tools[call.tool].parameters if call.tool in tools else {}
        known, more = field_names(schema), schema.get("additionalProperties")
        for name in call.arguments if more is False or (known and more is None) else ():
            if name not in known:
                place = (*keys, key, index, "arguments", name)
                yield place, f"{call.tool} has no such parameter; {did_you_mean(name, known)}"

"""Builds the agents of a configuration. Whatever would fail a later request stops the start instead."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ninefold.agents.agent import Agent
from ninefold.agents.caps import caps_of, check_caps, with_capped_paths
from ninefold.agents.config import AgentConfig, Config
from ninefold.agents.instructions import read_template
from ninefold.agents.models import mistrals_objections, models_of
from ninefold.agents.output_schema import read_output_schema
from ninefold.agents.renames import with_other_names
from ninefold.agents.rules import load_rules
from ninefold.agents.secrets import Secrets
from ninefold.agents.tool_options import checked
from ninefold.errors import SetupError
from ninefold.outbound import open_session
from ninefold.prompt.snapshot import ROUTER
from ninefold.providers.client import HttpProvider
from ninefold.providers.pauses import Pauses
from ninefold.providers.protocol import Provider
from ninefold.telemetry.metrics import Metrics
from ninefold.telemetry.secrets import query_secrets, redacting
from ninefold.tools.definition import UNKNOWN, Tool
from ninefold.tools.openapi.toolset import open_openapi
from ninefold.tools.python.toolset import load_python, per_tenant
from ninefold.tools.toolsets import ToolsetConfig


@asynccontextmanager
async def open_providers(
    config: Config, secrets: Secrets, metrics: Metrics
) -> AsyncIterator[dict[str, HttpProvider]]:
    pauses = Pauses()
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(open_session())
        for each in config.providers.values():  # An error may quote an address.
            if in_query := query_secrets(each.base_url):
                stack.enter_context(redacting(in_query))
        yield {
            name: HttpProvider(
                config.recipient(name),
                each.base_url if "?" in each.base_url else each.base_url.rstrip("/"),
                secrets(f"providers.{name}.api_key_env", each.api_key_env) if each.api_key_env else None,
                each.timeout,
                each.attempts,
                each.backoff,
                session,
                metrics,
                pauses,
            )
            for name, each in config.providers.items()
        }


@asynccontextmanager
async def open_agents(
    config: Config,
    folder: Path,
    secrets: Secrets,
    metrics: Metrics,
    feature_tools: Callable[[AgentConfig], Sequence[Tool]],
    providers: Mapping[str, Provider] | None = None,
) -> AsyncIterator[dict[str, Agent]]:
    """`providers` stand in for those of the configuration. No toolset's lifespan is run here."""
    async with AsyncExitStack() as stack:
        providers = providers or await stack.enter_async_context(open_providers(config, secrets, metrics))
        toolsets = {}
        for name, each in config.toolsets.items():
            opened = await stack.enter_async_context(open_toolset(name, each, folder, secrets))
            toolsets[name] = [checked(tool, folder) for tool in _adjust(name, each, opened)]
        toolsets = with_other_names(config, toolsets)
        check_caps(config.caps, [tool for toolset in toolsets.values() for tool in toolset])
        agents = {
            name: _agent(name, config, folder, providers, toolsets, feature_tools(each))
            for name, each in config.agents.items()
        }
        yield _with_canaries(agents)


def _with_canaries(agents: dict[str, Agent]) -> dict[str, Agent]:
    """A canary can add a mask, but cannot take its agent's away, even when it is called by its own name."""
    canaries = {name: each.config.canary.agent for name, each in agents.items() if each.config.canary}
    for name, canary in canaries.items():
        own = agents[canary].config
        masked = own.model_copy(update={"mask": sorted({*own.mask, *agents[name].config.mask})})
        agents[canary] = replace(agents[canary], config=masked)
    return agents | {name: replace(agents[name], canary=agents[canary]) for name, canary in canaries.items()}


def open_toolset(
    name: str, config: ToolsetConfig, folder: Path, secrets: Secrets
) -> AbstractAsyncContextManager[list[Tool]]:
    if config.python:
        tools = load_python(name, config.python, folder)
        return nullcontext(list(map(per_tenant, tools)) if config.per_tenant else tools)
    if config.openapi:
        return open_openapi(name, config, folder, secrets)
    from ninefold.tools.mcp.toolset import open_mcp  # its SDK is slow to import

    return open_mcp(name, config, folder, secrets)


def _adjust(toolset: str, config: ToolsetConfig, tools: list[Tool]) -> list[Tool]:
    """Applies the overrides for single tools, and gives each tool a name that Mistral takes."""
    for name in config.tools.keys() - {tool.name for tool in tools}:
        known = ", ".join(tool.name for tool in tools)
        raise SetupError(f"toolsets.{toolset}.tools.{name}: there is no such tool; there is {known}")
    adjusted = []
    for tool in tools:
        changes = config.tools[tool.name].model_dump(exclude_unset=True) if tool.name in config.tools else {}
        options = tool.options.model_copy(update=changes)
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", options.name or tool.name)
        if len(name) > 64 or name in (ROUTER, UNKNOWN):
            raise SetupError(
                f"toolsets.{toolset}: tool {tool.name}: its name is reserved or over 64 characters; "
                f"give it another with `name` in [toolsets.{toolset}.tools.{tool.name}]"
            )
        adjusted.append(
            replace(
                tool,
                name=name,
                source_name=tool.name,
                description=options.description or tool.description,
                options=options,
                approval_rule=None if options.approval else tool.approval_rule,
            )
        )
    return adjusted


def _agent(
    name: str,
    whole: Config,
    folder: Path,
    providers: Mapping[str, Provider],
    toolsets: dict[str, list[Tool]],
    feature_tools: Sequence[Tool],
) -> Agent:
    config = whole.agents[name]
    tools: dict[str, Tool] = {}
    for toolset in dict.fromkeys(config.toolsets):
        for tool in toolsets[toolset]:
            if other := tools.get(tool.name):
                raise SetupError(
                    f"agents.{name}: two tools are named {tool.name}, in toolsets {other.toolset} and "
                    f"{toolset}; give one another `name`"
                )
            tools[tool.name] = with_capped_paths(tool, whole.caps)
    for added in (each for each in feature_tools if each.name in tools):
        raise SetupError(
            f"agents.{name}.{added.toolset}: adds the tool {added.name}, which the toolset "
            f"{tools[added.name].toolset} has too; give that one another `name`"
        )
    models = models_of(config, whole, providers)
    template = read_template(name, folder / config.instructions_file) if config.instructions_file else None
    rules, reply_rules = load_rules(name, config.rules, folder, tools) if config.rules else ({}, [])
    caps = {tool.name: caps_of(tool, whole.caps) for tool in tools.values()}
    agent = Agent(
        name,
        config,
        models,
        tools,
        whole.providers[config.provider].models,
        rules=rules,
        reply_rules=reply_rules,
        caps=caps,
        template=template,
        feature_tools=feature_tools,
        output_schema=read_output_schema(name, folder / config.output_schema)
        if config.output_schema
        else None,
    )
    in_full = agent.with_tools(list(tools.values()))
    if not in_full.allows(config.tool_choice):
        raise SetupError(f"agents.{name}.tool_choice: asks for a tool that the agent does not have")
    snapshot = in_full.snapshot
    most = max(len(snapshot.offered(group)) for group in snapshot.groups or [""])
    if faults := mistrals_objections(config, models, snapshot.tools, most):
        raise SetupError("\n".join(f"agents.{name}.{fault}" for fault in faults))
    return agent


def require_descriptions(config: Config, agents: Iterable[Agent]) -> None:
    """Apart from loading, so that `ninefold check` can report this among its other findings."""
    for tool in (tool for agent in agents for tool in agent.tools.values()):
        if not tool.description and config.toolsets[tool.toolset].python:
            raise SetupError(
                f"toolsets.{tool.toolset}: tool {tool.name}: needs a docstring; the model chooses by it"
            )

"""A tenant's own view of its agents, and its own instructions for them."""

from ninefold.agents.agent import Agent
from ninefold.agents.instructions import not_editable
from ninefold.auth.callers import Caller
from ninefold.domain.tenant import Tenant
from ninefold.features.tenants import answers
from ninefold.ids import timestamp
from ninefold.prompt.snapshot import ROUTER
from ninefold.store.db.database import Database
from ninefold.store.tenants.instructions import Instructions, Version


async def add_instructions(
    database: Database, caller: Caller, agent: Agent, text: str, note: str | None = None
) -> answers.InstructionsVersion:
    if not agent.is_editable:
        raise not_editable(agent.name)
    return version_answer(
        await Instructions(database, caller.tenant.id, agent.name).add(text, note, caller.actor)
    )


def version_answer(each: Version) -> answers.InstructionsVersion:
    return answers.InstructionsVersion(
        each.version, each.text, each.note, each.actor.label, each.actor.id, timestamp(each.created_at)
    )


def agent_answer(agent: Agent, tenant: Tenant, serves_as: str | None = None) -> answers.Agent:
    tools = [
        answers.Tool(
            **tool.definition["function"],
            effect=tool.options.effect,
            approval="rule" if tool.approval_rule else tool.options.approval,
            public=tool.options.public,
            group=tool.group,
        )
        for tool in agent.for_tenant(tenant, serves_as).tools.values()
        if tool.name != ROUTER
    ]
    config, canary = agent.config, None
    if config.canary and agent.canary:
        definition = agent_answer(agent.canary, tenant, agent.name)
        canary = answers.Canary(config.canary.agent, config.canary.share, definition)
    return answers.Agent(
        agent.name,
        config.provider,
        config.model,
        agent.template or config.instructions,
        config.max_steps,
        config.max_stalled_steps,
        tools,
        is_template=agent.template is not None,
        editable=agent.is_editable,
        canary=canary,
        topics=config.topics,
    )

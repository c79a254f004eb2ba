"""The entry that starts a run. It fixes which definition serves the run, and with which instructions."""

import time

from ninefold.agents.agent import Agent
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import RunStarted
from ninefold.domain.jsontext import Json
from ninefold.domain.tenant import Tenant
from ninefold.domain.tool_choice import ToolChoice
from ninefold.ids import new_id


def new_start(
    seq: int,
    conversation: Conversation,
    tenant: Tenant,
    serving: Agent | None,
    context: Json,
    tool_choice: ToolChoice = "auto",
    send_again: tuple[int, ...] = (),
) -> RunStarted:
    """The tenant's context wins over the one given. `serving` is None if the agent has been removed."""
    takes_instructions = serving and serving.takes_tenant_instructions
    return RunStarted(
        seq,
        time.time(),
        run_id=new_id("run"),
        context=context | tenant.context,
        tool_choice=tool_choice,
        send_again=send_again,
        variant=serving.name if serving and serving.name != conversation.agent else None,
        instructions_version=tenant.instruction_versions.get(conversation.agent)
        if takes_instructions
        else None,
    )

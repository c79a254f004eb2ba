"""The run that answers messages which have waited, in the queue or while staff had the conversation."""

from collections.abc import Sequence
from dataclasses import replace

from ninefold.agents.agent import Agent
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Arrival, Entry, RunStarted, UserMessage
from ninefold.domain.state import ConversationState, apply
from ninefold.domain.tenant import Tenant
from ninefold.engine.new_starts import new_start


def start_for_waiting(
    state: ConversationState, conversation: Conversation, tenant: Tenant, agent: Agent | None
) -> RunStarted:
    """The next entry of a state that needs a run. It has all the messages' context; a later one wins."""
    context, choice = conversation.context, agent.config.tool_choice if agent else "auto"
    if state.is_cut_short:
        context = context | state.run.start.context
        choice = choice if state.unanswered else state.run.unmet_choice
    for message in state.unanswered:
        context, choice = context | (message.context or {}), message.tool_choice or choice
    return new_start(state.head, conversation, tenant, agent, context, choice)


def apply_queue(
    state: ConversationState,
    conversation: Conversation,
    tenant: Tenant,
    agent: Agent | None,
    queued: Sequence[Arrival],
) -> None:
    """With staff, the entries only join the log. Otherwise they are all users' messages, and open a run."""
    added: list[Entry] = list(queued)
    messages = [each for each in queued if isinstance(each, UserMessage)]
    if messages and len(messages) == len(queued) and not state.handoff:
        added.insert(0, start_for_waiting(replace(state, unanswered=messages), conversation, tenant, agent))
    for entry in added:
        apply(state, replace(entry, seq=state.head))

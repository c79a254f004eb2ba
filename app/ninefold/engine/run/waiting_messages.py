"""The run that answers messages which have waited, in the queue or while staff had the conversation."""

from collections.abc import Sequence
from dataclasses import replace

from ninefold.agents.agent import Agent
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Arrival, Entry, RunStarted, UserMessage
from ninefold.domain.state import ConversationState, apply
from ninefold.domain.tenant import Tenant
from ninefold.engine.run.new_starts import new_start


def start_for_waiting(
    state: ConversationState, conversation: Conversation, tenant: Tenant, agent: Agent | None, since: int = 0
) -> RunStarted:
    """The next entry of a state that needs a run. `since` is the seq of the handoff, if one has just ended.

    The run may not write if it takes up anything that a handoff or a cancel has stopped.
    """
    context, choice = conversation.context, agent.config.tool_choice if agent else "auto"
    if not state.unanswered:  # It goes on with the run that the handoff cut short.
        context, choice = context | state.run.start.context, state.run.unmet_choice
    last_by_token = next((each for each in reversed(state.unanswered) if each.by_token), None)
    for message in state.unanswered:
        choice = message.tool_choice or choice
        if not message.by_token or message is last_by_token:  # No token lends its context to a later one.
            context = context | (message.context or {})
    is_stopped = state.is_cut_short or any(each.seq < since or each.stopped for each in state.unanswered)
    locale = last_by_token.locale if last_by_token else state.user_locale
    return new_start(
        state.head, conversation, tenant, agent, context, choice, user_locale=locale, reads_only=is_stopped
    )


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

"""Loads the log from before a run's checkpoint, when a call's guards or rules need it."""

from functools import partial

from ninefold.domain.jsontext import Json
from ninefold.domain.state import fold
from ninefold.engine.calls.call_keys import CallKeys
from ninefold.engine.leased_run import LeasedRun
from ninefold.store.conversations import Conversations
from ninefold.store.scope import Scope
from ninefold.tools.definition import Arguments, Tool


async def load_for_guards(leased: LeasedRun, tool: Tool, sent: Json, arguments: Arguments) -> None:
    """Afterwards the state has every earlier call that a guard could hold against this one."""
    needs_earlier_turns = tool.repeat == "never" or not tool.is_read
    if (earlier := leased.state.checkpoint.calls) and needs_earlier_turns:
        resources, agent = leased.resources, leased.variant
        keys = CallKeys(resources.agents[agent].tools, resources.call_keys.setdefault(agent, {}))
        if keys.may_match(earlier, tool, sent, arguments):
            await load_whole_log(leased)


async def load_whole_log(leased: LeasedRun) -> None:
    if first := leased.state.first:
        store = Conversations(leased.resources.database, Scope(leased.conversation.tenant))
        loading = partial(store.load_for_run, leased.conversation.id)
        _, stored = await leased.retry_while_database_is_down(loading)
        leased.state = fold(stored.between(0, first) + leased.state.log)

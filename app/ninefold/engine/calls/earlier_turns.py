"""Brings a run's state up to what it needs: the log before its checkpoint, and outcomes settled since."""

from functools import partial

from ninefold import clock
from ninefold.domain.jsontext import Json
from ninefold.domain.receipts import settlements, unsettled
from ninefold.domain.state import fold
from ninefold.engine.calls.call_keys import CallKeys
from ninefold.engine.leased_run import LeasedRun
from ninefold.prompt.preface import IN_DOUBT
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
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


async def learn_settled_outcomes(leased: LeasedRun) -> None:
    """Afterwards the state has every write that was cut off, and all that is known about it."""
    if IN_DOUBT in leased.state.checkpoint.writes:
        await load_whole_log(leased)
    if keys := unsettled(leased.state):
        store = UnknownOutcomes(leased.resources.database, leased.conversation.tenant)
        found_out = await leased.retry_while_database_is_down(partial(store.states, list(keys)))
        for entry in settlements(leased.state, found_out, clock.now()):
            leased.add(entry)
        await leased.commit()


async def load_whole_log(leased: LeasedRun) -> None:
    if first := leased.state.first:
        store = Conversations(leased.resources.database, Scope(leased.conversation.tenant))
        loading = partial(store.load_for_run, leased.conversation.id)
        _, stored = await leased.retry_while_database_is_down(loading)
        leased.state = fold(stored.between(0, first) + leased.state.log)

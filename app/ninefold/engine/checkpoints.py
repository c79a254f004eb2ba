"""Moves a run's checkpoint forward, and loads the log before it when a call needs that."""

from dataclasses import replace
from functools import partial

from ninefold.domain.jsontext import Json
from ninefold.domain.state import fold
from ninefold.engine.leased_run import LeasedRun
from ninefold.prompt.checkpoints import checkpoint_at, newest_place
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.checkpoints import keep_checkpoint, loaded_size
from ninefold.store.scope import Scope
from ninefold.tools.definition import Arguments, Tool


async def advance_checkpoint(leased: LeasedRun) -> None:
    """The last summary must be committed, since the tail must hold it."""
    state = leased.state
    if (seq := newest_place(state)) == state.first:
        return
    size = state.checkpoint.size + loaded_size(state.between(state.first, seq), state.refused)
    checkpoint = replace(checkpoint_at(state, seq), size=size)
    try:
        await keep_checkpoint(leased.resources.database, leased.conversation, checkpoint)
    except Exception as error:  # Turns only load more, until the next summary.
        leased.logger.warning("checkpoint_failed", error=error)


async def load_for_guards(leased: LeasedRun, tool: Tool, sent: Json, arguments: Arguments) -> None:
    """Afterwards the state has every earlier call that a guard could hold against this one."""
    earlier, keys = leased.state.checkpoint.calls, leased.resources.call_keys[leased.variant]
    needs_earlier_turns = tool.repeat == "never" or not tool.is_read
    if earlier and needs_earlier_turns and keys.may_match(earlier, tool, sent, arguments):
        await load_whole_log(leased)


async def load_whole_log(leased: LeasedRun) -> None:
    if first := leased.state.first:
        store = Conversations(leased.resources.database, Scope(leased.conversation.tenant))
        loading = partial(store.load_for_run, leased.conversation.id)
        _, stored = await leased.retry_while_database_is_down(loading)
        leased.state = fold(stored.between(0, first) + leased.state.log)

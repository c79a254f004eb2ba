"""Moves a run's checkpoint forward, and loads the log before it when a call needs that."""

from dataclasses import replace
from functools import partial

from ninefold.domain.checkpoint import Checkpoint
from ninefold.domain.entries import UserMessage
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState, fold
from ninefold.engine.call_keys import CallKeyMaker
from ninefold.engine.earlier_calls import EarlierCalls
from ninefold.engine.leased_run import LeasedRun
from ninefold.prompt.preface import listed_writes
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.checkpoints import keep_checkpoint, loaded_size
from ninefold.store.scope import Scope
from ninefold.tools.definition import Arguments, Tool


class Checkpoints:
    def __init__(self, leased: LeasedRun, earlier: EarlierCalls) -> None:
        self._leased = leased
        self._keys = CallKeyMaker(earlier)

    async def advance(self) -> None:
        """The last summary must be committed, since the tail must hold it."""
        leased = self._leased
        if not self._keys.are_current(leased.state.checkpoint.calls):
            await self.load_whole_log()
        if checkpoint := self._newest(leased.state):
            keeping = partial(keep_checkpoint, leased.resources.database, leased.conversation, checkpoint)
            await leased.retry_while_database_is_down(keeping)

    async def load_for_guards(self, tool: Tool, sent: Json, arguments: Arguments) -> None:
        """Afterwards the state has every earlier call that a guard could hold against this one."""
        state = self._leased.state
        if not state.first or (tool.is_read and tool.repeat != "never"):
            return
        if not self._keys.are_current(state.checkpoint.calls):
            await self.advance()
        elif self._keys.may_match(state.checkpoint.calls, tool, sent, arguments):
            await self.load_whole_log()

    async def load_whole_log(self) -> None:
        leased, conversation = self._leased, self._leased.conversation
        if first := leased.state.first:
            store = Conversations(leased.resources.database, Scope(conversation.tenant))
            _, stored = await leased.retry_while_database_is_down(
                partial(store.load_for_run, conversation.id)
            )
            leased.state = fold(stored.between(0, first) + leased.state.log)

    def _newest(self, state: ConversationState) -> Checkpoint | None:
        """It stands before the last summarised run that brought its own messages."""
        starts = (
            run.start.seq
            for run in reversed(state.runs)
            if run.posted and isinstance(run.posted[0], UserMessage)
            if run.start.seq < run.posted[0].seq <= state.summarised_until
        )
        if (seq := next(starts, state.first)) == state.first:
            return None
        last, then = state.checkpoint, state.before(seq)
        return replace(
            then.as_checkpoint(),
            size=last.size + loaded_size(then.log, state.refused),
            writes=listed_writes(state, seq),
            calls=self._keys.made(then.finished_calls, last.calls if state.first else None),
        )

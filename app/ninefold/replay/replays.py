"""The replays that the holder of a tenant's key can ask for."""

from collections.abc import Awaitable, Callable

from ninefold.auth.callers import Caller
from ninefold.engine.worker import Worker
from ninefold.replay.backtest import Backtest
from ninefold.replay.rerun import Rerun
from ninefold.replay.verify import verify
from ninefold.service import answers
from ninefold.service.queries import StaffQueries


class Replays:
    def __init__(self, worker: Worker, caller: Caller) -> None:
        self._worker = worker
        self._caller = caller
        self._queries = StaffQueries(worker, caller)

    async def verify(self, conversation_id: str) -> answers.Replay:
        conversation, log = await self._queries.store.read_log(conversation_id)
        return await verify(conversation.id, log, self._worker.resources.snapshots)

    async def rerun(
        self,
        conversation_id: str,
        has_hung_up: Callable[[], Awaitable[bool]],
        *,
        agent: str | None = None,
        model: str | None = None,
        instructions: str | None = None,
    ) -> answers.Replay:
        conversation, log = await self._queries.store.read_log(conversation_id)
        chosen = self._queries.agent(agent) if agent else self._queries.agent_of(conversation)
        rerun = Rerun(
            self._worker.resources, self._caller.tenant, chosen, conversation.id, model, instructions
        )
        with self._worker.runs.hold(self._caller.holder):
            return await rerun.run(log, has_hung_up)

    async def rules(
        self, conversation_id: str, has_hung_up: Callable[[], Awaitable[bool]], *, agent: str | None = None
    ) -> answers.Replay:
        conversation, log = await self._queries.store.read_log(conversation_id)
        chosen = self._queries.agent(agent) if agent else self._queries.agent_of(conversation)
        resources = self._worker.resources
        logger = resources.telemetry.logger.bind(conversation_id=conversation_id, replay=True)
        return await Backtest(chosen, conversation, logger, resources.redact).run(log, has_hung_up)

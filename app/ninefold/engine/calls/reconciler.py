"""Settles unknown outcomes by asking each tool's `reconcile` function whether the write happened.

Any replica may do it, as due work (see `store/runs/due_work.py`). A verdict is stored as staff would store
theirs, and only while the outcome is still unknown, so a decision of theirs always stands. Without a verdict
the write is tried again, later each time, for a day. After a few tries, staff are called in as well.
"""

import asyncio
from dataclasses import replace

from ninefold import clock
from ninefold.auth.connections import decrypt_connection
from ninefold.auth.provider_keys import KeyCipher
from ninefold.backoff import backoff
from ninefold.domain.entries import CallResult
from ninefold.domain.runs import FinishedCall
from ninefold.domain.tenant import Tenant
from ninefold.engine.calls.earlier_calls import validated
from ninefold.engine.chores import cancel_all, spawn
from ninefold.engine.observe.instrumentation import ReconcileVerdict
from ninefold.engine.resources import Resources
from ninefold.errors import RequestError
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.unknown_outcomes import DueOutcomes, UnknownOutcome, UnknownOutcomes
from ninefold.store.scope import Scope
from ninefold.store.tenants import Tenants
from ninefold.telemetry.secrets import redacting_for_run
from ninefold.tools import threads
from ninefold.tools.authoring import Context
from ninefold.tools.definition import RECONCILE_SECONDS, Arguments, Tool

TRIES_BEFORE_STAFF = 3

_TRIES_AT_ONCE = 16
_LONGEST_WAIT_SECONDS = 3600


class Reconciler:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        tools = {
            (agent.name, name): tool
            for agent in resources.agents.values()
            for tool in agent.tools.values()
            for name in tool.names
            if tool is resources.reconciling_tool(agent.name, name)
        }
        self._longest_try = max((tool.options.timeout for tool in tools.values()), default=None)
        delays = {key: _first_delay(tool) for key, tool in tools.items()}
        self._due = DueOutcomes(resources.database, delays, RECONCILE_SECONDS)
        self._tries: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        """A try that is cut off here comes due again, on any replica."""
        await cancel_all(self._tries)

    async def claim(self) -> None:
        """Starts a try for each write that is due. One that is slow holds up no other."""
        if self._longest_try is None or (most := _TRIES_AT_ONCE - len(self._tries)) <= 0:
            return
        for tenant, write in await self._due.claim(
            most, self._longest_try + self._resources.journal.lease_seconds
        ):
            spawn(self._tries, self._try(tenant, write))

    async def _try(self, tenant: str, write: UnknownOutcome) -> None:
        try:
            with redacting_for_run():
                await self._reconcile(tenant, write)
        except RequestError:
            pass  # The database is away, and the write comes due again; or staff have resolved and erased it.
        except Exception as error:
            self._resources.telemetry.logger.error("internal_error", error=error)

    async def _reconcile(self, tenant: str, write: UnknownOutcome) -> None:
        resources, metrics = self._resources, self._resources.telemetry.metrics
        store = Conversations(resources.database, Scope(tenant))
        conversation, state = await store.load_for_run(write.conversation_id)
        tool = resources.reconciling_tool(write.variant or conversation.agent, write.tool)
        assert tool
        [call] = (
            each
            for each in state.writes
            if isinstance(each.result, CallResult) and each.result.idempotency_key == write.id
        )
        profile, deps = await Tenants(resources.database).get(tenant), resources.deps.get(tool.toolset)
        assert profile
        values = state.before(call.result.seq).run.context | profile.context
        context = Context(tenant, conversation.user, values, conversation.id, write.id, deps)
        assert call.start
        logger = resources.telemetry.logger.bind(
            tenant=tenant, agent=conversation.agent, conversation_id=conversation.id, tool=tool.name
        ).bind(idempotency_key=write.id, tries=write.tries)

        verdict: ReconcileVerdict
        try:
            context = _connected(context, tool, profile, resources.cipher, call.start.at)
            happened = await _ask(tool, _arguments_of(call, write, tool), context)
        except (Exception, SystemExit) as error:
            logger.error("reconcile_failed", error=error)
            verdict = "failed"
        else:
            verdict = "undecided" if happened is None else await self._resolve(tenant, write, happened)
        (logger.error if verdict == "disagreed" else logger.info)("reconcile_finished", verdict=verdict)
        with metrics.harmless():
            metrics.reconcile_tries.labels(conversation.agent, tool.name, verdict).inc()
        if verdict in ("undecided", "failed"):
            wait = backoff(max(_first_delay(tool), 1), write.tries, longest=_LONGEST_WAIT_SECONDS)
            is_last = clock.now() + wait >= write.created_at + RECONCILE_SECONDS
            if write.tries >= TRIES_BEFORE_STAFF or is_last:
                logger.error("reconcile_needs_staff", is_last_try=is_last)
                with metrics.harmless():
                    metrics.unsettled_writes.labels(conversation.agent, tool.name).inc()
            await self._due.put_off(write, wait)

    async def _resolve(self, tenant: str, write: UnknownOutcome, happened: bool) -> ReconcileVerdict:
        store = UnknownOutcomes(self._resources.database, tenant, self._resources.outbox)
        try:
            await store.resolve(write.id, happened=happened, by="reconcile")
        except RequestError as error:
            if error.code == "already_resolved":
                return "disagreed"
            raise
        return "happened" if happened else "not_happened"


def _first_delay(tool: Tool) -> float:
    return tool.options.timeout if tool.options.reconcile_after is None else tool.options.reconcile_after


def _connected(context: Context, tool: Tool, tenant: Tenant, cipher: KeyCipher, sent_at: float) -> Context:
    """Another backend than the one that was sent the write would say that it did not happen."""
    if not tool.check_connection or (
        tenant.id in (tool.tenants or ()) and not tool.uses_connection_of(tenant)
    ):
        return context
    connection = decrypt_connection(cipher, tenant, tool.toolset)
    if not connection or connection.since > sent_at:
        raise LookupError("the connection that this write was sent through is gone, or has another address")
    return replace(context, secrets=connection.secrets, connection=connection)


async def _ask(tool: Tool, arguments: Arguments, context: Context) -> bool | None:
    assert tool.reconcile
    threads.caller.set((context.tenant, tool.options))
    async with asyncio.timeout(tool.options.timeout):
        happened = await tool.reconcile(tool, arguments, {Context: lambda: context})
    # An empty list of matches, or a 0, is no promise that the write can no longer happen.
    if happened is None or isinstance(happened, bool):
        return happened
    raise TypeError(f"reconcile must return True, False or None, not {type(happened).__name__}")


def _arguments_of(call: FinishedCall, write: UnknownOutcome, tool: Tool) -> Arguments:
    """The arguments that the write ran with. The stored ones hold the defaults of that day."""
    forms = (write.arguments, call.call.arguments or {})
    valid = [each for form in forms if (each := validated(tool, form))]
    if not valid:
        raise ValueError("the tool has changed, and no longer takes this write's arguments")
    found = next((each for each in valid if each.fingerprint == call.result.fingerprint), valid[0])
    # A stored write may have been sent with a key that the model chose. It must be looked up by that one.
    is_our_key = tool.keys and tool.keys.filled(write.arguments, write.id) == write.arguments
    return tool.as_sent(found, write.id if is_our_key else None)

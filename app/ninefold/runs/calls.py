"""Carries out a step's calls in the model's order: neighbouring reads together, each write alone."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

from ninefold.agents.agent import Agent
from ninefold.runs.guards import Guards, Prepared
from ninefold.runs.reports import report_recovery, report_result
from ninefold.runs.spans import call_span
from ninefold.telemetry.traces import mark_failed
from ninefold.tools.definition import UNKNOWN
from ninefold.tools.executor import Execution
from ninefold.tools.results import Result, unknown_outcome
from ninefold.transcript.jsontext import Json, dump
from ninefold.transcript.messages import Call, result_message
from ninefold.transcript.request import ROUTER


@dataclass
class Calls:
    guards: Guards
    agent: Agent | None

    def __post_init__(self) -> None:
        self.owned = self.guards.owned

    async def take_up(self, calls: list[Call]) -> None:
        """Deals with as many of the first calls as may go together."""
        reads: list[Prepared] = []
        for call in calls:
            tool = self.guards.tool(call)
            if reads and tool and not tool.is_read:
                break
            prepared = await self.guards.prepare(call)
            is_repeat = prepared.result and prepared.result.outcome == "repeated_call"
            may_be_freed = is_repeat and any(each.result is None for each in reads)  # as by a sign-in
            if reads and (prepared.approver or may_be_freed or _is_among(prepared, reads)):
                break  # it is prepared again once the reads before it have their results
            if prepared.approver:
                return await self._ask_approval(prepared)
            if prepared.result is None and tool and not tool.is_read:
                self.owned.check()
                return await self._write(prepared)
            reads.append(prepared)
            if prepared.result:
                await asyncio.sleep(0)  # a step of calls that are slow to refuse must not hold up other runs
        return await self._read(reads)

    def refuse(self, calls: list[Call], result: Result) -> None:
        """Answers calls that will not run. One that was cut off is never said not to have run."""
        for call in calls:
            answer = unknown_outcome() if self.guards.started_write(call) else result
            self._record(Prepared(call, self.guards.tool(call)), answer)

    async def _ask_approval(self, prepared: Prepared) -> None:
        assert prepared.arguments
        self.owned.add(
            "approval_requested",
            call=prepared.call.position,
            tool=prepared.call.name,
            arguments=prepared.arguments.shown,
            fingerprint=prepared.arguments.fingerprint,
            approver=prepared.approver,
            expires_at=time.time() + self.owned.resources.approval_seconds,
        )
        await self.owned.commit_unless_cancelled()
        self.owned.logger.info("approval_requested", tool=prepared.call.name, approver=prepared.approver)

    async def _write(self, prepared: Prepared) -> None:
        self._add_start(prepared)
        await self.owned.commit_write_start()
        self._record(prepared, *await self._execute(prepared))
        await self.owned.commit()

    async def _read(self, batch: list[Prepared]) -> None:
        running = [each for each in batch if each.result is None]
        results: dict[int, tuple[Result, float]] = {}
        if running:
            for each in running:
                self._add_start(each)
            await self.owned.commit()
            async with self.owned.interruptible():
                done = await asyncio.gather(*map(self._execute, running))
            results = {each.call.position: result for each, result in zip(running, done, strict=True)}
        for each in batch:
            if each.result:
                self._record(each, each.result)
            else:
                self._record(each, *results[each.call.position])

    def _add_start(self, prepared: Prepared) -> None:
        tool, arguments = prepared.tool, prepared.arguments
        assert tool
        assert arguments
        self.owned.add(
            "call_started",
            call=prepared.call.position,
            tool=tool.name,
            effect=tool.options.effect,
            public=tool.options.public or None,
            fingerprint=None if tool.is_read else arguments.fingerprint,
            arguments=None if tool.is_read else arguments.shown,
        )

    async def _execute(self, prepared: Prepared) -> tuple[Result, float]:
        call, tool, arguments = prepared.call, prepared.tool, prepared.arguments
        assert tool
        assert arguments
        context = self.guards.context(call)
        logger = self.owned.logger.bind(tool=tool.name, call_id=call.id and call.id[:64])
        execution = Execution(
            tool,
            context,
            arguments.values,
            logger,
            partial(self.guards.before_retry, call, tool, arguments),
            partial(report_recovery, self.owned, tool.name),
            prepared.in_doubt,
        )
        logger.info(
            "tool_call_started",
            effect=tool.options.effect,
            idempotency_key=context.idempotency_key,
            content={"arguments": arguments.shown},
        )
        with call_span(self.owned, tool.name, call) as span:
            began = time.monotonic()
            result = await execution.run()
            mark_failed(span, result.outcome)
        return result, round(time.monotonic() - began, 3)

    def _record(self, prepared: Prepared, result: Result, seconds: float | None = None) -> None:
        call, tool, arguments = prepared.call, prepared.tool, prepared.arguments
        result = replace(result, content=self.owned.resources.redact(result.content))
        is_known = tool is not None or (self.agent is not None and call.name in self.agent.tools)
        facts: Json = {
            "call": call.position,
            "tool": call.name if is_known else UNKNOWN,
            "outcome": result.outcome,
            "ran": result.ran,
            "aborted": result.aborted or None,
            "recoveries": list(result.recoveries) or None,
            "seconds": seconds,
            # A repeat would show what the first call, perhaps behind a staff approval, did not.
            "public": (tool and tool.options.public and result.outcome != "repeated_call") or None,
        }
        if result.ran == "unknown" and (start := self.guards.started_write(call)):
            facts |= {"effect": "write", "arguments": call.arguments, "key": self.guards.key(call)}
            if start.facts["effect"] != "read":  # a read's start records too little
                facts |= {name: start.facts[name] for name in ("tool", "effect", "fingerprint", "arguments")}
        elif result.ran and tool and arguments:
            facts |= {"effect": tool.options.effect, "fingerprint": arguments.fingerprint}
            if tool.name == ROUTER:
                facts["group"] = arguments.values["group"]
        if seconds is None:  # a refusal belongs in the trace too
            with call_span(self.owned, facts["tool"], call) as span:
                mark_failed(span, result.outcome)
        entry = self.owned.add("tool", dump(result_message(call, result.content)), **facts)
        report_result(self.owned, call, entry, result.content)


def _is_among(prepared: Prepared, reads: list[Prepared]) -> bool:
    if prepared.arguments is None or (prepared.tool and prepared.tool.repeat == "always"):
        return False
    return any(
        each.arguments and each.arguments.fingerprint == prepared.arguments.fingerprint for each in reads
    )

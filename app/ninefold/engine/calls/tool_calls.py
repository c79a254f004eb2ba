"""Carries out a step's calls in the model's order: neighbouring reads together, each write alone."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

from ninefold import clock
from ninefold.agents.caps import amounts_of
from ninefold.domain.entries import ApprovalRequested, ApprovalWithdrawn, CallResult, CallStarted, approval_id
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.messages import TRANSFER, Call, result_message
from ninefold.engine.calls.approvals import Need, seconds_to_decide
from ninefold.engine.calls.earlier_calls import validated
from ninefold.engine.calls.guards import UNREAD_MESSAGE
from ninefold.engine.calls.preparation import Preparation, Prepared
from ninefold.engine.calls.undecided import setting_aside
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.observe.instrumentation import report_approval, report_recovery, report_result
from ninefold.engine.observe.spans import call_span
from ninefold.prompt.snapshot import ROUTER
from ninefold.telemetry.traces import mark_failed
from ninefold.tools.definition import UNKNOWN, Tool
from ninefold.tools.executor import Execution
from ninefold.tools.results import Result, failure, pending, unknown_outcome


@dataclass
class ToolCalls:
    leased: LeasedRun
    preparation: Preparation

    async def take_up(self, calls: list[Call]) -> None:
        """Deals with as many of the first calls as may go together."""
        reads: list[Prepared] = []
        for call in calls:
            tool = self.preparation.tool(call)
            # A rule must see the results of all the calls before its own.
            goes_alone = self.preparation.has_rules(call) or self.preparation.withdraws(call)
            if reads and tool and (not tool.is_read or goes_alone):
                break
            prepared = await self.preparation.prepare(call)
            is_repeat = prepared.result and prepared.result.outcome == "repeated_call"
            may_be_freed = is_repeat and any(each.result is None for each in reads)  # As by a sign-in.
            if reads and (prepared.need or may_be_freed or _is_among(prepared, reads)):
                break  # It is prepared again once the reads before it have their results.
            if prepared.need:
                return await self._ask_approval(prepared, prepared.need)
            if prepared.result is None and self.preparation.withdraws(call):
                return await self._withdraw(prepared)
            if prepared.result is None and tool and not tool.is_read:
                self.leased.check()
                return await self._write(prepared)
            reads.append(prepared)
            if call.name == TRANSFER:
                break  # The calls after it are not to run.
            if prepared.result:
                await asyncio.sleep(0)  # A step of calls that are slow to refuse must not hold up other runs.
        return await self._read(reads)

    def skip(self, calls: list[Call], result: Result) -> None:
        """Answers calls that will not run. One that was cut off is never said not to have run."""
        aside = self.leased.run.steps[-1].set_aside
        for call in calls:
            answer = unknown_outcome() if self.preparation.started_write(call) else result
            if aside and aside.request.position == call.position:
                its_id = approval_id(self.leased.conversation.id, aside.request.seq)
                answer = pending(its_id, self.preparation.withdraw_name)
            tool, arguments = self.preparation.tool(call), None
            if tool and answer is UNREAD_MESSAGE and call.arguments is not None:
                arguments = validated(tool, call.arguments)  # Whoever wrote "Wait" gets a receipt.
            self._record(Prepared(call, tool, arguments), answer)

    async def _ask_approval(self, prepared: Prepared, need: Need) -> None:
        assert prepared.arguments
        seconds = seconds_to_decide(self.leased.conversation, need, self.leased.resources.approval_seconds)
        request = ApprovalRequested(
            *self.leased.stamp(),
            position=prepared.call.position,
            tool=prepared.call.name,
            arguments=prepared.arguments.shown,
            fingerprint=prepared.arguments.fingerprint,
            approver=need.approver,
            call_label=self.preparation.label(prepared),
            reason=need.reason,
            caps=need.caps,
            locale=self.leased.run.start.locale,
            is_read=bool(prepared.tool and prepared.tool.is_read),
            expires_at=clock.now() + seconds,
        )
        read = self.preparation.messages_read(prepared.call)
        # Neither staff's conversation, nor the messages in the queue, may have to wait for the decision.
        cannot_wait = self.leased.state.handoff or (read and need.approver == "staff")
        aside = [setting_aside(request, request.seq + 1)] if cannot_wait else []
        await self.leased.commit_unless_stopped([request, *aside], read)
        report_approval(self.leased, request)

    async def _withdraw(self, prepared: Prepared) -> None:
        assert prepared.arguments
        leased = self.leased
        seqs = {approval_id(leased.conversation.id, seq): seq for seq in leased.state.pending}
        if (seq := seqs.get(prepared.arguments.values["id"])) is None:
            message = (
                f"Nothing was withdrawn: that id is not pending. These are: {', '.join(seqs) or 'none'}."
            )
            self._record(prepared, failure("invalid_params", message))
            return
        request = leased.state.pending[seq].request
        leased.add(ApprovalWithdrawn(*leased.stamp(), request_seq=seq, by_model=True))
        content = dump({"status": "withdrawn", "tool": request.tool, "arguments": request.arguments})
        self._record(prepared, Result("ok", content, "yes"))
        await leased.commit()

    async def _write(self, prepared: Prepared) -> None:
        charges = prepared.charges.all if prepared.charges else []
        # One that is in doubt began before any message that now waits, and its next attempt may settle it.
        read = None if prepared.in_doubt else self.preparation.messages_read(prepared.call)
        if overruns := await self.leased.commit_write_start(self._start(prepared), read, charges):
            assert prepared.charges
            prepared = prepared.with_excess(prepared.charges.excess(overruns), [], [])
        if prepared.need:
            await self._ask_approval(prepared, prepared.need)
        elif prepared.result:
            self._record(prepared, prepared.result)
        else:
            result = self._record(prepared, *await self._execute(prepared))
            is_void = bool(charges) and result.ran in ("failed", None)
            await self.leased.commit(without_effect=self.preparation.key(prepared.call) if is_void else None)

    async def _read(self, batch: list[Prepared]) -> None:
        running = [each for each in batch if each.result is None]
        results: dict[int, tuple[Result, float]] = {}
        if running:
            for each in running:
                if each.call.position not in self.leased.run.steps[-1].starts:  # Clients are told only once.
                    self.leased.add(self._start(each))
            await self.leased.commit()
            async with self.leased.interruptible():
                done = await asyncio.gather(*map(self._execute, running))
            results = {each.call.position: result for each, result in zip(running, done, strict=True)}
        for each in batch:
            result, seconds = (each.result, None) if each.result else results[each.call.position]
            if (recorded := self._record(each, result, seconds)).handoff is not None:
                return
            if recorded.remembered:
                return  # The reads after it did not see what it remembered, so they are taken up again.

    def _start(self, prepared: Prepared) -> CallStarted:
        tool, arguments = prepared.tool, prepared.arguments
        assert tool
        assert arguments
        caps = self.leased.agent.caps.get(tool.name, {}) if self.leased.agent else {}
        return CallStarted(
            *self.leased.stamp(),
            position=prepared.call.position,
            tool=tool.name,
            effect=tool.options.effect,
            public=tool.options.public,
            call_label=self.preparation.label(prepared),
            fingerprint=None if tool.is_read else arguments.fingerprint,
            arguments=None if tool.is_read else arguments.shown,
            amounts=amounts_of(tool, arguments.shown, caps) or None,
            currency=None if tool.is_read else self.preparation.currency(tool, arguments),
            sent_key=tool.keys.respelled(arguments.given, self.preparation.key(prepared.call))
            if tool.keys
            else None,
        )

    async def _execute(self, prepared: Prepared) -> tuple[Result, float]:
        call, tool, arguments = prepared.call, prepared.tool, prepared.arguments
        assert tool
        assert arguments
        context = self.preparation.context(call, tool, prepared.connection)
        logger = self.leased.logger.bind(tool=tool.name, call_id=call.id and call.id[:64])
        execution = Execution(
            tool,
            context,
            tool.as_sent(arguments, context.idempotency_key).values,
            logger,
            partial(self.preparation.before_retry, call, tool, arguments),
            partial(report_recovery, self.leased, tool.name),
            prepared.in_doubt,
        )
        logger.info(
            "tool_call_started",
            effect=tool.options.effect,
            idempotency_key=context.idempotency_key,
            content={"arguments": arguments.shown},
        )
        with call_span(self.leased, tool.name, call) as span:
            began = clock.monotonic()
            result = await execution.run()
            mark_failed(span, result.error)
        return result, round(clock.monotonic() - began, 3)

    def _record(self, prepared: Prepared, result: Result, seconds: float | None = None) -> CallResult:
        call, tool = prepared.call, prepared.tool
        ran_with = prepared.arguments if result.ran else None
        if result.sources:
            result = result.numbered_from(sum(len(each.sources) for each in self.leased.run.results))
        content = self.preparation.redacted(tool, result.content)
        has_started = call.position in self.leased.run.steps[-1].starts
        entry = CallResult(
            *self.leased.stamp(),
            dump(result_message(call, content)),
            position=call.position,
            tool=call.name if self.preparation.is_known(call) else UNKNOWN,
            outcome=result.outcome,
            ran=result.ran,
            effect=tool.options.effect if tool and ran_with else None,
            fingerprint=ran_with.fingerprint if ran_with else None,
            aborted=result.aborted,
            recoveries=result.recoveries,
            seconds=seconds,
            # A repeat would show what the first call, perhaps behind a staff approval, did not.
            public=bool(tool and tool.options.public and result.outcome != "repeated_call"),
            group=ran_with.values["group"] if ran_with and call.name == ROUTER else None,
            remembered=self._newly_remembered(result),
            call_label=None if has_started else self.preparation.label(prepared),
            rules={each.rule.name: each.verdict for each in prepared.rulings} or None,
            over_caps=prepared.excess.denying,
            is_refused_write=bool(tool and not tool.is_read and prepared.arguments and not has_started),
            handoff=result.handoff and self.leased.resources.redact(result.handoff),
            query=result.query,
            sources=result.sources,
        )
        if result.ran == "unknown" and (start := self.preparation.started_write(call)):
            entry = _as_started(entry, start, call, self.preparation.key(call))
            if tool and start.effect != "read":
                entry = _with_keys_as_sent(entry, tool)
        if seconds is None:  # A refusal belongs in the trace too.
            with call_span(self.leased, entry.tool, call) as span:
                mark_failed(span, result.error)
        self.leased.add(entry)
        report_result(self.leased, call, entry, content)
        return entry

    def _newly_remembered(self, result: Result) -> Json | None:
        if not result.remembered or result.outcome != "ok":
            return None
        known = self.leased.state.remembered
        return {
            key: value
            for key, value in result.remembered.items()
            if key not in known or dump(known[key]) != dump(value)
        } or None


def _as_started(unknown: CallResult, start: CallStarted, call: Call, key: str) -> CallResult:
    """An unknown outcome describes the call as it was started, which may have been before a deploy."""
    if start.effect == "read":  # A read's start records too little.
        return replace(
            unknown, idempotency_key=key, effect="write", fingerprint=None, arguments=call.arguments
        )
    return replace(
        unknown,
        idempotency_key=key,
        tool=start.tool,
        effect=start.effect,
        fingerprint=start.fingerprint,
        arguments=start.arguments,
    )


def _with_keys_as_sent(unknown: CallResult, tool: Tool) -> CallResult:
    """Staff look the write up by its key, which a parameter may have taken in another spelling."""
    arguments, key = unknown.arguments, unknown.idempotency_key
    if not (tool.keys and key and arguments is not None) or tool.keys.without(arguments) != arguments:
        return unknown  # A start that holds a key is one whose key the model chose.
    return replace(unknown, arguments=tool.keys.filled(arguments, key))


def _is_among(prepared: Prepared, reads: list[Prepared]) -> bool:
    if prepared.arguments is None or (prepared.tool and prepared.tool.repeat == "always"):
        return False
    ours = prepared.arguments.same_by or prepared.arguments.fingerprint
    return any(
        each.arguments and ours in (each.arguments.same_by, each.arguments.fingerprint) for each in reads
    )

"""Tries today's rules on a conversation's stored calls. It asks no model, and runs no tool."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from ninefold.agents.agent import Agent
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import AssistantMessage, CallResult, Entry, ImportedResult, Resolution
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import Call
from ninefold.domain.runs import call_key
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.calls.rules import RuleCheck, Ruling
from ninefold.features.replay import answers
from ninefold.features.replay.compare import arguments_of
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.secrets import Redactor
from ninefold.tools.authoring import Context
from ninefold.tools.definition import InvalidParams

# A call with one of these outcomes was never well-formed, so no rule would have been asked about it.
_MALFORMED = ("invalid_arguments", "invalid_params", "truncated_call")


@dataclass(frozen=True)
class Backtest:
    agent: Agent
    conversation: Conversation
    logger: Logger
    redact: Redactor
    tenant_context: Json
    resolutions: Mapping[str, Resolution]  # Of its unknown outcomes, as they stand today.

    async def run(self, log: list[Entry], has_hung_up: Callable[[], Awaitable[bool]]) -> answers.Replay:
        """Each call is judged by what really came before it, even if a rule would have stopped that."""
        state, number, steps = ConversationState(), 0, list[answers.ReplayedStep]()
        for entry in log:
            number += isinstance(entry, AssistantMessage)
            if isinstance(entry, CallResult | ImportedResult) and state.last_reply:
                call = state.last_reply.calls[entry.position]
                if call.name in self.agent.rules and entry.outcome not in _MALFORMED:
                    if await has_hung_up():
                        return answers.Replay("rules", False, steps)
                    steps.append(replace(await self._step(number, state, call), outcome=entry.outcome))
            apply(state, entry)
        for call in state.run.open_calls:  # They wait for approval, or are under way.
            if call.name in self.agent.rules:
                steps.append(replace(await self._step(number, state, call), outcome=None))
        return answers.Replay("rules", all(step.verdict == "allowed" for step in steps), steps)

    async def _step(self, number: int, state: ConversationState, call: Call) -> answers.ReplayedStep:
        await asyncio.sleep(0)  # A long conversation must not hold up this replica's runs.
        tool, rules, conversation = (
            self.agent.tools[call.name],
            self.agent.rules[call.name],
            self.conversation,
        )
        sent = arguments_of(call)
        step = answers.ReplayedStep(
            number, "would_deny", call_id=call.id, tool=call.name, arguments=sent, run_id=state.run.id
        )
        try:
            if call.arguments is None:
                raise InvalidParams("they are not a JSON object")
            arguments = tool.check(call.arguments)
        except (Exception, SystemExit) as error:
            faults = "; ".join(error.args) if isinstance(error, InvalidParams) else "a validator raised"
            detail = self.redact(
                f"No rule was asked, since the tool refuses these arguments today: {faults}."
            )
            return replace(step, rule=None, rules={}, code="invalid_params", detail=detail)
        assert state.last_reply
        key = call_key(conversation.id, state.run.id, state.last_reply, call)
        values = state.run.context | self.tenant_context
        context = Context(conversation.tenant, conversation.user, values, conversation.id, key)
        check = RuleCheck(self.agent.tools, state.finished_calls, self.resolutions, self.logger)
        rulings = await check.run(rules, tool, arguments, context)
        deciding = max(
            rulings, key=lambda each: (bool(each.error), each.approver == "staff", bool(each.approver))
        )
        verdicts = {each.rule.name: _verdict(each) for each in rulings}
        step = replace(step, verdict=_verdict(deciding), rule=deciding.rule.name, rules=verdicts)
        if deciding.error:
            return replace(
                step, code=str(deciding.error.code), detail=self.redact(str(deciding.error.message))
            )
        return (
            replace(step, detail=f"It asks for {deciding.approver} approval.") if deciding.approver else step
        )


def _verdict(ruling: Ruling) -> str:
    """A rule that only observes is judged as if it were enforced, since that is what a backtest is for."""
    return "would_deny" if ruling.error else "would_ask" if ruling.approver else "allowed"

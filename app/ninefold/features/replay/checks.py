"""Tries today's checks and reply rules on a conversation's stored text. It asks no model."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ninefold.agents.instructions import values_of
from ninefold.domain.entries import AssistantMessage, Entry, Step
from ninefold.domain.messages import spoken_text
from ninefold.domain.state import ConversationState, apply
from ninefold.engine.run.reply_checks import ReplyChecks
from ninefold.features.replay import answers


async def backtest_checks(
    checks: ReplyChecks,
    log: list[Entry],
    tenant_instructions: str,
    has_hung_up: Callable[[], Awaitable[bool]],
) -> answers.Replay:
    """A check that only observes is judged as if it were enforced, since that is what a backtest is for."""
    state, number, steps = ConversationState(), 0, list[answers.ReplayedStep]()
    for entry in log:
        if isinstance(entry, AssistantMessage):
            number, own = number + 1, entry if isinstance(entry, Step) else None
            if (text := own.text if own else spoken_text(entry.message)).strip():
                await asyncio.sleep(0)  # A long conversation must not hold up this replica's runs.
                if await has_hung_up():
                    return answers.Replay("checks", False, steps)
                then = replace(checks, values=values_of(checks.conversation, state.run, tenant_instructions))
                step = answers.ReplayedStep(number, "passed", text=text, check=None, run_id=state.run.id)
                for check, _, detail in (
                    each.finding for each in (await then.verdicts(state, own, text, entry.calls))[:1]
                ):
                    step = replace(step, verdict="would_stop", check=check, detail=detail)
                steps.append(step)
        apply(state, entry)
    return answers.Replay("checks", all(step.verdict == "passed" for step in steps), steps)

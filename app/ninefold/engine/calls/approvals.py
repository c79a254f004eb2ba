"""Who must approve a call. The tool, its rules, its caps and the channel may each want somebody."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Approver
from ninefold.domain.runs import Approval
from ninefold.engine.calls.charges import Excess
from ninefold.engine.calls.rules import Ruling
from ninefold.tools import threads
from ninefold.tools.authoring import Context
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.results import Result, failure

TOOL_ASKS = "The tool asks for approval."
# A code must not live long, and WhatsApp takes the news of an expiry only within 24 hours.
_CONSENT_SECONDS_ON_A_CHANNEL = 23 * 3600


@dataclass(frozen=True)
class Need:
    approver: Approver
    reason: str
    caps: tuple[str, ...] = ()  # Those that the reason names.


def seconds_to_decide(conversation: Conversation, need: Need, usual: float) -> float:
    is_by_text = conversation.channel and need.approver == "user"
    return min(usual, _CONSENT_SECONDS_ON_A_CHANNEL) if is_by_text else usual


def unless_approved(approvals: Sequence[Approval], arguments: Arguments) -> Result | None:
    """The call's result, if somebody has refused it, or has approved something else than it now is."""
    for approval in approvals:
        decision = approval.decision
        if decision is None or not decision.approve:
            reason = (decision and decision.reason) or "No reason was given."
            return failure("denied", f"Not approved, so not run. Tell the user. Reason: {reason}", "failed")
        if approval.request.fingerprint != arguments.fingerprint:
            return failure(
                "not_run", "Not run: the tool has changed since this call was approved. Call it again."
            )
    return None


async def needs_of_tool(tool: Tool, context: Context, arguments: Arguments) -> list[Need]:
    """It raises whatever the tool's approval function does."""
    approver: object = tool.options.approval
    if tool.approval_rule:
        threads.caller.set((context.tenant, tool.options))
        async with asyncio.timeout(tool.options.timeout):
            approver = await tool.approval_rule(context, arguments.values)
    if approver not in ("user", "staff", None):
        raise TypeError(f'an approval rule must return "user", "staff" or None, not {approver!r}')
    return [Need(approver, TOOL_ASKS)] if approver else []


def needs_of_sender(conversation: Conversation, tool: Tool) -> list[Need]:
    is_needed = conversation.may_be_forged and not tool.is_read
    return [Need("user", "On this channel, anybody can forge the sender.")] if is_needed else []


def needs_of_rules(rulings: Sequence[Ruling]) -> list[Need]:
    return [
        Need(each.approver, f"The rule {each.rule.name} asks for approval.")
        for each in rulings
        if each.approver and not each.rule.only_observes
    ]


def needs_of_caps(excess: Excess) -> list[Need]:
    return [Need("staff", reason, (cap,)) for cap, reason in excess.asking.items()]


def next_need(needs: Sequence[Need], approvals: Sequence[Approval]) -> Need | None:
    """Whom to ask now, with all of their reasons. Only a cap that they were not told of asks staff again."""
    asked = [each.request.approver for each in approvals]
    order: tuple[Approver, ...] = ("user", "staff")
    for approver in order:
        if theirs := [
            each for each in needs if each.approver == approver and (each.caps or approver not in asked)
        ]:
            caps = tuple(cap for each in theirs for cap in each.caps)
            return Need(approver, " ".join(each.reason for each in theirs), caps)
    return None

"""Makes the full account of a run that a key is given: its input, its summary, its steps and its calls."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ninefold.domain.conversation import Conversation
from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import HistorySummary, Spoken
from ninefold.domain.messages import Call
from ninefold.domain.receipts import fate_of, progress_of
from ninefold.domain.runs import Approval, RunState, StepState
from ninefold.engine.calls.approvals import TOOL_ASKS
from ninefold.ids import timestamp
from ninefold.loop.replies import shown_text
from ninefold.service import answers
from ninefold.service.views import (
    attachments_answer,
    failure_text,
    run_answer,
    unknown_outcome_answer,
    visible_messages,
)
from ninefold.store.conversations.unknown_outcomes import UnknownOutcome


def run_detail(
    conversation: Conversation,
    run: RunState,
    unknown: Mapping[str, UnknownOutcome],
    after: Sequence[Spoken],
    private_keys: Collection[str],
) -> answers.RunDetail:
    """Older releases stored all of the tenant's context with a run, so its `private_keys` are left out."""
    settled = {key: each.state for key, each in unknown.items()}
    attachments = list(map(attachments_answer, run.posted))
    return answers.RunDetail(
        **vars(run_answer(conversation, run, settled, for_user=False)),
        detail=failure_text(run, for_user=False),
        context={key: value for key, value in run.context.items() if key not in private_keys},
        started_at=timestamp(run.start.at),
        seconds=round(run.seconds_worked, 3),
        recoveries=run.crashes,
        input=[entry.message for entry in run.posted],
        input_attachments=attachments if any(attachments) else answers.LEFT_OUT,
        step_details=[_step_detail(number, step, unknown) for number, step in enumerate(run.steps, 1)],
        messages_after=visible_messages(conversation.id, after, for_user=False),
        summary=_summary_detail(run.summary) if run.summary else answers.LEFT_OUT,
    )


def _summary_detail(summary: HistorySummary) -> answers.Summary:
    step = summary.step
    return answers.Summary(
        text=None if summary.failure else summary.text,
        failure=summary.failure,
        messages=0 if summary.failure else summary.summarised,
        model=step.request.model if step else None,
        usage=answers.Tokens(*step.usage) if step else answers.Tokens(0, 0, 0),
        cost=cost_of_steps([step] if step else []),
    )


def _step_detail(number: int, step: StepState, unknown: Mapping[str, UnknownOutcome]) -> answers.StepDetail:
    reply = step.reply
    return answers.StepDetail(
        step=number,
        provider=reply.request.recipient.provider,
        model=reply.request.model,
        seconds=reply.seconds,
        fault=reply.fault,
        group=reply.request.group,
        request_id=reply.request_id,
        finish_reason=reply.finish,
        usage=answers.Tokens(*reply.usage),
        repairs=dict(reply.request.repairs),
        text=shown_text(reply),
        message=reply.message,
        calls=[call_detail(step, call, unknown) for call in reply.calls],
        cost=cost_of_steps([reply]),
        created_at=timestamp(reply.at),
        resumed=step.is_resumed,
        checks=[answers.Check(*each) for each in reply.checks],
        stopped_text=reply.text if reply.is_stopped else None,
        sources=[answers.Source(*each) for each in reply.sources],
    )


def call_detail(step: StepState, call: Call, unknown: Mapping[str, UnknownOutcome]) -> answers.CallDetail:
    result = step.results.get(call.position)
    approvals = [decision_answer(each) for each in step.approvals_of(call.position)]
    start, last_result = progress_of(step, call.position)
    write = unknown.get(last_result.idempotency_key or "") if last_result else None
    return answers.CallDetail(
        id=call.id,
        name=call.name,
        arguments=call.raw_arguments,
        outcome=result.outcome if result else None,
        result=result.message["content"] if result else None,
        seconds=result.seconds if result else None,
        recoveries=list(result.recoveries) if result else [],
        remembered=(result.remembered if result else None) or {},
        approval=approvals[-1] if approvals else None,
        approvals=approvals,
        unknown_outcome=unknown_outcome_answer(write) if write else None,
        summary=step.call_label(call.position),
        rules=dict(result.rules or {}) if result else {},
        over_caps=list(result.over_caps) if result else [],
        fate=fate_of(start, last_result, write.state if write else "unknown"),
    )


def decision_answer(approval: Approval) -> answers.Decision:
    request, decision = approval.request, approval.decision
    asked = answers.Decision(request.approver, request.arguments, asked_because=request.reason or TOOL_ASKS)
    if decision is None:
        return asked
    return replace(
        asked,
        approve=decision.approve,
        reason=decision.reason,
        by=decision.by,
        key_id=decision.actor.id if decision.actor else None,
        key_name=decision.actor.name if decision.actor else None,
        expired=decision.expired,
        decided_at=timestamp(decision.at),
    )

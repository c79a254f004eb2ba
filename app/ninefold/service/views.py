"""Makes answers from a conversation's state. `for_user` leaves out what a user token may not see."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    ApprovalRequested,
    Arrival,
    Entry,
    HandoffStarted,
    Message,
    Spoken,
    StaffMessage,
    Step,
    UserMessage,
    approval_id,
    author_of,
    message_id,
)
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import Call, answer_as_json
from ninefold.domain.receipts import Receipt, Settled, receipts_of
from ninefold.domain.runs import RunState, StepState
from ninefold.domain.state import ConversationState
from ninefold.engine.calls.approvals import TOOL_ASKS
from ninefold.ids import timestamp
from ninefold.loop.endings import FAILURES, ceiling_cause
from ninefold.loop.replies import shown_text
from ninefold.service import answers
from ninefold.store.conversations.unknown_outcomes import UnknownOutcome
from ninefold.store.runs.ledger import Write
from ninefold.texts import failure_words, language_of, words


def run_answer(conversation: Conversation, run: RunState, settled: Settled, *, for_user: bool) -> answers.Run:
    has_reply = run.ending and run.steps and not (run.steps[-1].reply.calls or run.steps[-1].reply.is_stopped)
    reply = run.notice or (run.steps[-1].reply if has_reply else None)
    has_output = run.status == "completed" and isinstance(reply, Step) and reply.has_output
    waiting = [run.open_approval.request] if run.open_approval else []
    return answers.Run(
        conversation_id=conversation.id,
        run_id=run.id,
        status=run.status,
        reply=(shown_text(reply) or None) if reply else None,
        code=run.code,
        cause=ceiling_cause(run),
        steps=len(run.steps),
        messages_left_out=run.messages_left_out,
        degraded=run.is_degraded,
        usage=answers.Tokens(*run.usage),
        tool_calls=[
            answers.ToolCall(call.id, call.name, _outcome(step, call), summary=step.call_label(call.position))
            for step in run.steps
            for call in step.reply.calls
        ],
        approvals=[approval_answer(conversation, request, for_user=for_user) for request in waiting],
        handed_off=run.handed_off,
        variant=run.variant(conversation.agent),
        instructions_version=run.start.instructions_version,
        cost=None if for_user else run.cost,
        output=answer_as_json(shown_text(reply)) if reply and has_output else None,
        receipts=[receipt_answer(conversation.id, each) for each in receipts_of(run, settled)],
        sources=[answers.Source(*each) for each in run.sources],
        checks=answers.LEFT_OUT
        if for_user
        else [answers.Check(*each) for step in run.steps for each in step.reply.checks],
        locale=run.start.locale,
        disclosure=run.start.disclosure or words(run.start.locale)["disclosure"],
    )


def receipt_answer(conversation_id: str, receipt: Receipt) -> answers.Receipt:
    its_id = f"{conversation_id}-w{receipt.reply_seq}-{receipt.position}"
    return answers.Receipt(its_id, receipt.tool, receipt.call_label, receipt.fate)


def _outcome(step: StepState, call: Call) -> str | None:
    return result.outcome if (result := step.results.get(call.position)) else None


def failure_text(run: RunState, *, for_user: bool) -> str | None:
    if not (run.ending and run.ending.code):
        return None
    if for_user and language_of(run.start.locale) != "en":
        return failure_words(run.ending.code, run.start.locale)
    general = FAILURES[run.ending.code]
    return general if for_user else f"{general} {run.ending.detail or ''}".strip()


def is_withheld(request: ApprovalRequested, *, for_user: bool) -> bool:
    """A user may neither decide a staff approval nor see its call."""
    return for_user and request.approver == "staff"


def approval_answer(
    conversation: Conversation,
    request: ApprovalRequested,
    written_since: int | None = None,
    *,
    for_user: bool,
) -> answers.Approval:
    is_hidden, reason = is_withheld(request, for_user=for_user), request.reason or TOOL_ASKS
    if is_hidden:  # A cap's figures may count other customers' writes.
        reason = words(request.locale)["staff_must_approve"]
    elif for_user and language_of(request.locale) != "en":
        reason = words(request.locale, "widget")["confirm"]
    return answers.Approval(
        id=approval_id(conversation.id, request.seq),
        conversation_id=conversation.id,
        user=conversation.user,
        tool=request.tool,
        arguments=None if is_hidden else request.arguments,
        approver=request.approver,
        created_at=timestamp(request.at),
        expires_at=timestamp(request.expires_at),
        summary=request.call_label,
        reason=reason,
        locale=request.locale,
        queued_messages=conversation.queued if written_since is None else written_since,
    )


def unknown_outcome_answer(write: UnknownOutcome) -> answers.UnknownOutcome:
    return answers.UnknownOutcome(
        id=write.id,
        conversation_id=write.conversation_id,
        user=write.user_id,
        tool=write.tool,
        arguments=write.arguments,
        idempotency_key=write.id,
        state=write.state,
        created_at=timestamp(write.created_at),
        resolved_at=None if write.resolved_at is None else timestamp(write.resolved_at),
        resolved_by=write.resolved_by,
        reconcile_tries=write.tries,
        key_id=write.actor.id if write.actor else None,
        key_name=write.actor.name if write.actor else None,
        needs_follow_up=write.needs_follow_up,
    )


def write_answer(write: Write) -> answers.Write:
    start = write.start
    return answers.Write(
        id=write.id,
        conversation_id=write.conversation_id,
        user=write.user,
        tool=write.tool,
        arguments=(start.arguments or {}) if start else None,
        summary=start.call_label if start else None,
        outcome=write.outcome,
        state=write.state,
        created_at=timestamp(write.created_at),
        fate=write.fate,
        idempotency_key=write.idempotency_key,
        approved_by=write.approved_by,
        amounts={name: f"{Decimal(amount):f}" for name, amount in write.amounts.items()},
        currency=write.currency,
    )


def conversation_row(conversation: Conversation) -> answers.ConversationRow:
    return answers.ConversationRow(
        id=conversation.id,
        agent=conversation.agent,
        user=conversation.user,
        status=conversation.status,
        created_at=timestamp(conversation.created_at),
        updated_at=timestamp(conversation.updated_at),
        handler=conversation.handler,
        channel=conversation.channel,
        external_id=conversation.external_id,
    )


def visible_message(
    conversation_id: str, entry: Spoken, *, for_user: bool = True, queued: bool = False
) -> answers.VisibleMessage | None:
    text, attachments = shown_text(entry), attachments_answer(entry)
    if not (text or attachments):
        return None
    from_staff = entry if isinstance(entry, StaffMessage) and not for_user else None
    return answers.VisibleMessage(
        role="user" if entry.role == "user" else "assistant",
        content=text,
        created_at=timestamp(entry.at),
        id=message_id(conversation_id, entry),
        author=author_of(entry),
        client_id=entry.client_id if isinstance(entry, UserMessage) else None,
        queued=queued,
        key_name=from_staff.actor.name if from_staff else None,
        by=(from_staff.by or from_staff.actor.name) if from_staff else answers.LEFT_OUT,
        attachments=attachments or answers.LEFT_OUT,
        sources=[answers.Source(*each) for each in entry.sources] if isinstance(entry, Step) else [],
    )


def attachments_answer(entry: Message) -> list[answers.Attachment]:
    attached = entry.attachments if isinstance(entry, UserMessage) else []
    return [
        answers.Attachment(each.id, each.kind, each.media_type, each.size, each.name) for each in attached
    ]


def handoff_answer(entry: HandoffStarted, *, for_user: bool) -> answers.Handoff:
    code, reason = (None, None) if for_user else (entry.code, entry.reason)
    return answers.Handoff(entry.cause, code, reason, timestamp(entry.at))


def handoff_now(state: ConversationState, queued: Sequence[Arrival]) -> HandoffStarted | None:
    return next((each for each in queued if isinstance(each, HandoffStarted)), state.handoff)


def row_now(
    conversation: Conversation, state: ConversationState, queued: Sequence[Arrival]
) -> answers.ConversationRow:
    """By the log and the queue, which were read after the conversation's row."""
    handoff = handoff_now(state, queued)
    is_about_to_run = queued and state.run.ending and not handoff
    return replace(
        conversation_row(conversation),
        status="running" if is_about_to_run else state.run.status,
        handler="staff" if handoff else "agent",
    )


def visible_messages(
    conversation_id: str, entries: Sequence[Entry | Spoken], *, for_user: bool, queued: bool = False
) -> list[answers.VisibleMessage]:
    spoken = (each for each in entries if isinstance(each, Spoken))
    messages = (visible_message(conversation_id, each, for_user=for_user, queued=queued) for each in spoken)
    return list(filter(None, messages))


def conversation_answer(
    conversation: Conversation,
    state: ConversationState,
    queued: Sequence[Arrival],
    added: Json,
    *,
    for_user: bool,
) -> answers.Conversation:
    handoff = handoff_now(state, queued)
    runs = [run_answer(conversation, run, state.settled, for_user=for_user) for run in state.runs]
    return answers.Conversation(
        **vars(row_now(conversation, state, queued)),
        messages=visible_messages(conversation.id, state.log, for_user=for_user)
        + visible_messages(conversation.id, queued, for_user=for_user, queued=True),
        runs=runs,
        receipts=list({each.id: each for run in runs for each in run.receipts}.values()),
        handoff=handoff_answer(handoff, for_user=for_user) if handoff else None,
        **added,
    )

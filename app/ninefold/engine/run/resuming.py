"""The entries with which a run carries out the decision on a pending approval."""

from collections.abc import Mapping
from dataclasses import replace

from ninefold.agents.agent import Agent
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import ApprovalDecided, Entry, HandoffStarted, ResumedCall, Step, Tokens
from ninefold.domain.jsontext import digest, dump
from ninefold.domain.runs import call_key
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.engine.run.new_starts import new_start


def resuming(
    state: ConversationState,
    conversation: Conversation,
    tenant: Tenant,
    agents: Mapping[str, Agent],
    decided: ApprovalDecided,
) -> list[Entry]:
    """The call keeps its first run's definition and context. The steps after it have the last run's context.

    They may not write after an expiry, nor if anybody has stopped the agent since the call was made.
    """
    seq = decided.request_seq
    approval, own = state.pending[seq], agents.get(conversation.agent)
    agent = agents.get(state.run_at(seq).variant(conversation.agent), own)
    is_stopped = any(isinstance(each, HandoffStarted) for each in state.between(seq)) or any(
        run.status == "cancelled" or run.start.reads_only for run in state.runs if run.start.seq > seq
    )
    start = new_start(
        state.head,
        conversation,
        tenant,
        agent,
        state.run.start.context,
        user_locale=state.user_locale,
        reads_only=decided.expired or is_stopped,
    )
    step, position = state.step_of(approval).reply, approval.request.position
    key = call_key(conversation.id, state.run_at(seq).id, step, step.calls[position])
    call = _again(step, position, key, start.seq + 1, start.at)
    return [replace(start, resumes=seq), call, replace(decided, seq=call.seq + 1, at=start.at)]


def _again(step: Step, position: int, key: str, seq: int, at: float) -> ResumedCall:
    """It keeps the provider's own fields, since some refuse a call that comes back without its reasoning."""
    stored = {name: each for name, each in step.message["tool_calls"][position].items() if name != "index"}
    message = step.message | {"content": "", "tool_calls": [stored | {"id": digest(key, seq)[:9]}]}
    first = (step.reply_seq, step.position) if isinstance(step, ResumedCall) else (step.seq, position)
    return ResumedCall(
        seq,
        at,
        dump(message),
        request=step.request._replace(hash="", repairs={}),
        usage=Tokens(),
        seconds=0,
        prices=step.prices,
        own_key=step.own_key,
        idempotency_key=key,
        reply_seq=first[0],
        position=first[1],
    )

"""The stored form of an entry. No other code knows it.

An entry is stored as a kind, a JSON object of facts, and a body if it is a message. A fact that has its
default value is left out. The form may grow, but a kind or a fact never changes its name or its meaning,
because old rows are never rewritten. A fact that a newer release has added is ignored.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, assert_never

from ninefold.domain.actor import Actor
from ninefold.domain.entries import (
    ApprovalDecided,
    ApprovalRequested,
    CallResult,
    CallStarted,
    Entry,
    HandoffEnded,
    HandoffNotice,
    HandoffStarted,
    HistorySummary,
    ImportedReply,
    ImportedResult,
    ImportedSystem,
    Message,
    Prices,
    Recipient,
    RunEnded,
    RunRecovered,
    RunStarted,
    StaffMessage,
    Step,
    StepRequest,
    Tokens,
    UserMessage,
)
from ninefold.domain.jsontext import Json, dump, load

# The kinds that queries filter by.
RUN_STARTED = "run_started"
RUN_ENDED = "run_ended"
USER = "user"
APPROVAL_REQUESTED = "approval_requested"
CALL_STARTED = "call_started"
RESULT = "tool"
STAFF = "staff"
HANDOFF_STARTED = "handoff_started"

# Older releases named an approval's caps only in its reason.
_CAP_IN_A_REASON = re.compile(r"[Tt]he cap ([\w.-]+)(?::| cannot count it)")


class Stored(NamedTuple):
    seq: int
    kind: str
    at: float
    facts: str
    body: str | None
    # These are copies, for filters and statistics.
    tool: str | None = None
    code: str | None = None
    steps: int | None = None


def encode(entry: Entry) -> Stored:
    kind, facts = _write(entry)
    text = dump({name: fact for name, fact in facts.items() if fact is not None})
    message = entry.step if isinstance(entry, HistorySummary) else entry
    columns = entry.seq, kind, entry.at, text, message.body if isinstance(message, Message) else None
    if isinstance(entry, CallResult):
        return Stored(*columns, tool=entry.tool, code=None if entry.outcome == "ok" else entry.outcome)
    if isinstance(entry, RunEnded):
        return Stored(*columns, code=entry.code, steps=entry.steps)
    return Stored(*columns)


def decode(rows: Sequence[Sequence[Any]]) -> list[Entry]:
    """Each row holds the first five fields of `Stored`."""
    parsed = load(f"[{','.join([row[3] for row in rows])}]")  # One call is much cheaper than many.
    return [
        _read(seq, kind, at, facts, body)
        for (seq, kind, at, _, body), facts in zip(rows, parsed, strict=True)
    ]


def _write(entry: Entry) -> tuple[str, Json]:
    match entry:
        case RunStarted():
            return RUN_STARTED, {
                "run": entry.run_id,
                "context": entry.context or None,
                "tool_choice": None if entry.tool_choice == "auto" else entry.tool_choice,
                "send_again": entry.send_again or None,
                "variant": entry.variant,
                "instructions_version": entry.instructions_version,
                "reads_only": entry.reads_only or None,
            }
        case UserMessage():
            return USER, {
                "client_id": entry.client_id,
                "id": entry.message_id,
                "context": entry.context,
                "tool_choice": entry.tool_choice,
                "by_token": entry.by_token or None,
                "stopped": entry.stopped or None,
            }
        case StaffMessage():
            return STAFF, {"id": entry.message_id, **_actor_facts(entry.actor)}
        case HandoffNotice():
            return "handoff_notice", {}
        case ImportedSystem():
            return "system", {"imported": True}
        case ImportedReply():
            return "assistant", {"imported": True}
        case ImportedResult():
            return RESULT, {
                "imported": True,
                "call": entry.position,
                "effect": entry.effect,
                "outcome": entry.outcome,
                "ran": entry.ran,
                "fingerprint": entry.fingerprint,
            }
        case Step(request=request):
            return "assistant", {
                "provider": request.recipient.provider,
                "dialect": None if request.recipient.dialect == "mistral" else request.recipient.dialect,
                "nine_char_ids": request.recipient.nine_char_ids or None,
                "omit": request.recipient.omit or None,
                "model": request.model,
                "settings": request.settings,
                "asks_for_output": request.asks_for_output or None,
                "unlisted": request.unlisted,
                "snapshot": request.snapshot,
                "group": request.group,
                "tool_choice": None if request.tool_choice == "auto" else request.tool_choice,
                "trim": request.trim or None,
                "refused": request.refused or None,
                "rules": request.repair_version,
                "hash": request.hash,
                "finish": entry.finish,
                "usage": entry.usage,
                "seconds": entry.seconds,
                "repairs": request.repairs or None,
                "unseen": request.unseen or None,
                "request_id": entry.request_id,
                "fault": entry.fault,
                "stopped_because": entry.stopped_because,
                "fallback": entry.fallback or None,
                "prices": entry.prices,
                "own_key": entry.own_key or None,
                "thinks_first": entry.thinks_first or None,
                "has_output": entry.has_output or None,
            }
        case HistorySummary():
            return "summary", {
                "start": entry.start,
                "end": entry.end,
                "summarised": entry.summarised,
                "left_out": entry.left_out,
                "failure": entry.failure,
            } | (_write(entry.step)[1] if entry.step else {})
        case CallStarted():
            return CALL_STARTED, {
                "call": entry.position,
                "tool": entry.tool,
                "effect": entry.effect,
                "public": entry.public or None,
                "fingerprint": entry.fingerprint,
                "arguments": entry.arguments,
                "summary": entry.call_label,
            }
        case CallResult():
            return RESULT, {
                "call": entry.position,
                "tool": entry.tool,
                "outcome": entry.outcome,
                "ran": entry.ran,
                "aborted": entry.aborted or None,
                "recoveries": entry.recoveries or None,
                "seconds": entry.seconds,
                "public": entry.public or None,
                "effect": entry.effect,
                "fingerprint": entry.fingerprint,
                "group": entry.group,
                "remembered": entry.remembered,
                "arguments": entry.arguments,
                "key": entry.idempotency_key,
                "summary": entry.call_label,
                "rules": entry.rules,
                "over_caps": entry.over_caps or None,
                "handoff": entry.handoff,
            }
        case ApprovalRequested():
            return APPROVAL_REQUESTED, {
                "call": entry.position,
                "tool": entry.tool,
                "arguments": entry.arguments,
                "fingerprint": entry.fingerprint,
                "approver": entry.approver,
                "expires_at": entry.expires_at,
                "summary": entry.call_label,
                "reason": entry.reason,
                "caps": entry.caps or None,
            }
        case ApprovalDecided():
            return "approval_decided", {
                "approval": entry.request_seq,
                "approve": entry.approve,
                "reason": entry.reason,
                "by": entry.by,
                **_actor_facts(entry.actor),
                "expired": entry.expired or None,
                "messages_read": entry.messages_read or None,
            }
        case RunRecovered():
            return "run_recovered", {"crashed": entry.crashed}
        case RunEnded():
            return RUN_ENDED, {
                "status": entry.status,
                "code": entry.code,
                "cause": entry.cause,
                "detail": entry.detail,
                "retry_after": entry.retry_after,
                "refused": entry.refused or None,
                "steps": entry.steps,
            }
        case HandoffStarted():
            return HANDOFF_STARTED, {
                "cause": entry.cause,
                "code": entry.code,
                "reason": entry.reason,
                **_actor_facts(entry.actor),
                "stops_run": entry.stops_run or None,
            }
        case HandoffEnded():
            return "handoff_ended", _actor_facts(entry.actor)
        case _:
            assert_never(entry)


def _read(seq: int, kind: str, at: float, facts: Json, body: str) -> Entry:
    get = facts.get
    match kind:
        case "user":
            return UserMessage(
                seq,
                at,
                body,
                client_id=get("client_id"),
                message_id=get("id"),
                context=get("context"),
                tool_choice=get("tool_choice"),
                by_token=get("by_token", False),
                stopped=get("stopped", False),
            )
        case "assistant" if "imported" in facts:
            return ImportedReply(seq, at, body)
        case "tool" if "imported" in facts:
            return ImportedResult(
                seq,
                at,
                body,
                position=facts["call"],
                effect=get("effect"),
                outcome=get("outcome"),
                ran=get("ran"),
                fingerprint=get("fingerprint"),
            )
        case "assistant":
            return _read_step(seq, at, facts, body)
        case "tool":
            return CallResult(
                seq,
                at,
                body,
                position=facts["call"],
                tool=facts["tool"],
                outcome=facts["outcome"],
                ran=get("ran"),
                effect=get("effect"),
                fingerprint=get("fingerprint"),
                aborted=get("aborted", False),
                recoveries=tuple(get("recoveries", ())),
                seconds=get("seconds"),
                public=get("public", False),
                group=get("group"),
                remembered=get("remembered"),
                idempotency_key=get("key"),
                call_label=get("summary"),
                rules=get("rules"),
                over_caps=tuple(get("over_caps", ())),
                handoff=get("handoff"),
                arguments=get("arguments"),
            )
        case "call_started":
            return CallStarted(
                seq,
                at,
                position=facts["call"],
                tool=facts["tool"],
                effect=facts["effect"],
                public=get("public", False),
                fingerprint=get("fingerprint"),
                call_label=get("summary"),
                arguments=get("arguments"),
            )
        case "run_started":
            return RunStarted(
                seq,
                at,
                run_id=facts["run"],
                context=get("context", {}),
                tool_choice=get("tool_choice", "auto"),
                send_again=tuple(get("send_again", ())),
                variant=get("variant"),
                instructions_version=get("instructions_version"),
                reads_only=get("reads_only", False),
            )
        case "run_ended":
            return RunEnded(
                seq,
                at,
                status=facts["status"],
                steps=facts["steps"],
                code=get("code"),
                cause=get("cause"),
                detail=get("detail"),
                retry_after=get("retry_after"),
                refused=tuple(get("refused", ())),
            )
        case "approval_requested":
            return ApprovalRequested(
                seq,
                at,
                position=facts["call"],
                tool=facts["tool"],
                arguments=facts["arguments"],
                fingerprint=facts["fingerprint"],
                approver=facts["approver"],
                expires_at=facts["expires_at"],
                call_label=get("summary"),
                reason=get("reason"),
                caps=tuple(get("caps", ()) or _CAP_IN_A_REASON.findall(get("reason", ""))),
            )
        case "approval_decided":
            return ApprovalDecided(
                seq,
                at,
                request_seq=facts["approval"],
                approve=facts["approve"],
                reason=get("reason"),
                by=get("by"),
                actor=_read_actor(facts) if "key_id" in facts else None,
                expired=get("expired", False),
                messages_read=get("messages_read", 0),
            )
        case "run_recovered":
            return RunRecovered(seq, at, crashed=facts["crashed"])
        case "summary":
            return HistorySummary(
                seq,
                at,
                start=facts["start"],
                end=facts["end"],
                summarised=facts["summarised"],
                left_out=facts["left_out"],
                step=_read_step(seq, at, facts, body) if body else None,
                failure=get("failure"),
            )
        case "system":
            return ImportedSystem(seq, at, body)
        case "staff":
            return StaffMessage(seq, at, body, message_id=facts["id"], actor=_read_actor(facts))
        case "handoff_notice":
            return HandoffNotice(seq, at, body)
        case "handoff_started":
            return HandoffStarted(
                seq,
                at,
                cause=facts["cause"],
                code=get("code"),
                reason=get("reason"),
                actor=_read_actor(facts) if "key_id" in facts else None,
                stops_run=get("stops_run", False),
            )
        case "handoff_ended":
            return HandoffEnded(seq, at, actor=_read_actor(facts))
    raise ValueError(f"entry {seq} is of the kind {kind!r}, which belongs to a newer release")


def _actor_facts(actor: Actor | None) -> Json:
    return {"key_id": actor.id, "key_name": actor.name} if actor else {}


def _read_actor(facts: Json) -> Actor:
    return Actor(facts["key_id"], facts.get("key_name"))


def _read_step(seq: int, at: float, facts: Json, body: str) -> Step:
    get = facts.get
    request = StepRequest(
        Recipient(
            facts["provider"],
            get("dialect", "mistral"),
            get("nine_char_ids", False),
            tuple(get("omit", ())),
        ),
        model=facts["model"],
        snapshot=facts["snapshot"],
        group=get("group"),
        tool_choice=get("tool_choice", "auto"),
        trim=get("trim", 0),
        refused=tuple(get("refused", ())),
        repair_version=facts["rules"],
        hash=facts["hash"],
        repairs=get("repairs", {}),
        unseen=get("unseen", 0),
        settings=get("settings"),
        asks_for_output=get("asks_for_output", False),
        unlisted=get("unlisted"),
    )
    return Step(
        seq,
        at,
        body,
        request=request,
        usage=Tokens(*facts["usage"]),
        seconds=facts["seconds"],
        finish=get("finish"),
        fault=get("fault"),
        stopped_because=get("stopped_because"),
        fallback=get("fallback", False),
        request_id=get("request_id"),
        prices=Prices(*facts["prices"]) if "prices" in facts else None,
        own_key=get("own_key", False),
        thinks_first=get("thinks_first", False),
        has_output=get("has_output", False),
    )

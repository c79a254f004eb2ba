"""The log as clients see it. `for_user` leaves out what the holder of a user token may not see."""

from datetime import UTC, datetime

from ninefold.loop.endings import FAILURES, ceiling_cause
from ninefold.loop.replies import shown_text
from ninefold.store.rows import Conversation
from ninefold.transcript.entries import Entry, Log, Run
from ninefold.transcript.jsontext import Json


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def is_degraded(run: Run) -> bool:
    return any(
        "fallback" in facts
        or facts.get("outcome") == "outcome_unknown"
        or not {"fallback", "skip"}.isdisjoint(facts.get("recoveries", ()))
        for facts in (entry.facts for entry in run.entries if not entry.imported)
    )


def messages_left_out(run: Run) -> int:
    """How many stored messages the run's last step was not shown."""
    facts = run.steps[-1].facts if run.steps else {}
    if facts.get("rules") != 1:
        return int(facts.get("unseen", 0))
    # A step by the first version of the rules did not record the count.
    trimmed = sum(
        entry.body is not None and entry.kind != "system" for entry in run.log[: facts.get("trim", 0)]
    )
    return trimmed + int(facts.get("repairs", {}).get("left_out", 0))


def run_view(conversation: Conversation, run: Run, *, for_user: bool) -> Json:
    calls = []
    for step in run.steps:
        outcomes = {position: each.facts["outcome"] for position, each in run.following(step, "tool").items()}
        calls += [
            {"id": each.id, "name": each.name, "outcome": outcomes.get(each.position)} for each in step.calls
        ]
    has_reply = run.ending and run.steps and not run.steps[-1].calls
    waiting = run.entries[-1:] if run.status == "awaiting_approval" else []
    return {
        "conversation_id": conversation.id,
        "run_id": run.id,
        "status": run.status,
        "reply": (shown_text(run.steps[-1]) or None) if has_reply else None,
        "code": run.ending.get("code"),
        "cause": ceiling_cause(run),
        "steps": len(run.steps),
        "messages_left_out": messages_left_out(run),
        "degraded": is_degraded(run),
        "usage": run.usage,
        "tool_calls": calls,
        "approvals": [approval_view(conversation, request, for_user=for_user) for request in waiting],
    }


def failure_text(run: Run, *, for_user: bool) -> str:
    general = FAILURES[run.ending["code"]][1]
    return general if for_user else f"{general} {run.ending.get('detail', '')}".strip()


def approval_id(conversation_id: str, seq: int) -> str:
    return f"{conversation_id}-{seq}"


def is_withheld(request: Entry, *, for_user: bool) -> bool:
    """A user may neither decide a staff approval nor see its call."""
    return for_user and request.facts["approver"] == "staff"


def approval_view(conversation: Conversation, request: Entry, *, for_user: bool) -> Json:
    facts = request.facts
    return {
        "id": approval_id(conversation.id, request.seq),
        "conversation_id": conversation.id,
        "user": conversation.user,
        "tool": facts["tool"],
        "arguments": None if is_withheld(request, for_user=for_user) else facts["arguments"],
        "approver": facts["approver"],
        "created_at": timestamp(request.at),
        "expires_at": timestamp(facts["expires_at"]),
    }


def effect_view(row: Json) -> Json:
    return {
        **{
            name: row[name] for name in ("id", "conversation_id", "tool", "arguments", "state", "resolved_by")
        },
        "user": row["user_id"],
        "idempotency_key": row["id"],
        "created_at": timestamp(row["created_at"]),
        "resolved_at": row["resolved_at"] and timestamp(row["resolved_at"]),
    }


def call_view(run: Run, entry: Entry, *, for_user: bool) -> Json:
    """A call, as of an entry about it. A user sees what is public, and what is theirs to approve."""
    step = run.steps[-1]
    call = step.calls[entry.facts["call"]]
    view: Json = {"id": call.id, "position": call.position, "name": call.name}
    request = run.following(step, "approval_requested").get(call.position)
    is_for_staff = request is not None and is_withheld(request, for_user=for_user)
    is_shown = not for_user or (("public" in entry.facts or entry is request) and not is_for_staff)
    if is_shown:
        view["arguments"] = entry.facts["arguments"] if entry is request else call.arguments
    if entry.kind == "tool":
        view["outcome"] = entry.facts["outcome"]
        if not for_user:
            view["recoveries"] = entry.facts.get("recoveries", [])
        if is_shown:
            view["result"] = entry.message["content"]
    return view


def summary_view(conversation: Conversation) -> Json:
    return {
        "id": conversation.id,
        "agent": conversation.agent,
        "user": conversation.user,
        "status": conversation.status,
        "created_at": timestamp(conversation.created_at),
        "updated_at": timestamp(conversation.updated_at),
    }


def message_view(entry: Entry) -> Json | None:
    text = shown_text(entry)
    return {"role": entry.kind, "content": text, "created_at": timestamp(entry.at)} if text else None


def conversation_view(conversation: Conversation, log: Log, *, for_user: bool) -> Json:
    runs = [run_view(conversation, run, for_user=for_user) for run in log.runs]
    messages = list(filter(None, map(message_view, log)))
    return summary_view(conversation) | {"status": runs[-1]["status"], "messages": messages, "runs": runs}


def run_detail(conversation: Conversation, run: Run, effects: dict[str, Json]) -> Json:
    return run_view(conversation, run, for_user=False) | {
        "detail": failure_text(run, for_user=False) if run.status == "failed" else None,
        "context": run.start.facts.get("context", {}),
        "started_at": timestamp(run.start.at),
        "seconds": round(run.seconds_worked, 3),
        "recoveries": sum(entry.facts.get("crashed", False) for entry in run.entries),
        "input": [entry.message for entry in run.entries if entry.imported or entry.kind == "user"],
        "step_details": [
            _step_detail(run, number, step, effects) for number, step in enumerate(run.steps, 1)
        ],
    }


def _step_detail(run: Run, number: int, step: Entry, effects: dict[str, Json]) -> Json:
    results, requests = run.following(step, "tool"), run.all_following(step, "approval_requested")
    calls = []
    for call in step.calls:
        result = results.get(call.position)
        asked = [request for request in requests if request.facts["call"] == call.position]
        approvals = [_decision_view(request, run.decision_on(request)) for request in asked]
        facts = result.facts if result else {}
        calls.append(
            {
                "id": call.id,
                "name": call.name,
                "arguments": call.raw_arguments,
                "outcome": facts.get("outcome"),
                "result": result.message["content"] if result else None,
                "seconds": facts.get("seconds"),
                "recoveries": facts.get("recoveries", []),
                "approval": approvals[-1] if approvals else None,
                "approvals": approvals,
                "unknown_outcome": effect_view(effects[facts["key"]])
                if facts.get("key") in effects
                else None,
            }
        )
    return {
        "step": number,
        **{
            name: step.facts.get(name)
            for name in ("provider", "model", "seconds", "fault", "group", "request_id")
        },
        "finish_reason": step.facts.get("finish"),
        "usage": step.usage,
        "repairs": step.facts.get("repairs", {}),
        "text": shown_text(step),
        "message": step.message,
        "calls": calls,
    }


def _decision_view(request: Entry, decision: Entry | None) -> Json:
    facts = decision.facts if decision else {}
    return {
        "approver": request.facts["approver"],
        "arguments": request.facts["arguments"],
        **{name: facts.get(name) for name in ("approve", "reason", "by", "key_id")},
        "expired": facts.get("expired", False),
        "decided_at": timestamp(decision.at) if decision else None,
    }

"""The part of a storm in which customers type twice and staff take over, and its audit with the webhook's."""

import time
from collections import Counter, defaultdict
from contextlib import suppress

from tests.support.client import ASYNC, at, eventually
from tests.support.model import Raw, call, calls, echoes, user
from tests.support.postgres import query

MESSAGES = 5

CONFIG = """
[toolsets.desk]
python = "desk_tools.py"

[webhooks.backend]
url = "{url}"
secret_env = "HOOK_SECRET"
timeout = 3
"""

_EVENTS = {
    "run_ended": "run.finished",
    "approval_requested": "approval.requested",
    "approval_decided": "approval.decided",
    "handoff_started": "handoff.started",
    "handoff_ended": "handoff.ended",
    "user": "message.created",
    "staff": "message.created",
}


def reply_to(request):
    """It makes one write, and then quotes the messages that it is answering."""
    time.sleep(0.15)
    last = request["messages"][-1]
    return (
        calls(call("file_ticket", {"text": last["content"]})) if last["role"] == "user" else echoes(request)
    )


def refuses_some_once():
    seen = set()

    def answer(request):
        event_id = request.headers["webhook-id"]
        is_refused = event_id.endswith("0") and event_id not in seen
        seen.add(event_id)
        return Raw(503 if is_refused else 200)

    return answer


def converse(post, customer, dice):
    """Gives the conversation, and the texts that were acknowledged. `post` repeats a request until then."""
    texts = [f"Desk {customer}"]
    run = post("/conversations", {"messages": [user(texts[0])], "user": f"D{customer}"}, texts[0], ASYNC)
    moves = ["say"] * MESSAGES + dice.choices(["handoff", "staff-messages", "release"], k=3)
    dice.shuffle(moves)
    for number, move in enumerate([*moves, "release"]):
        time.sleep(dice.random() * 0.4)
        text = f"{move} {customer}.{number}"
        if move == "say":
            body = {"messages": [user(text)], "on_busy": dice.choice(["queue", "interrupt"])}
            post(at(run, "/messages"), body, text, ASYNC)
        else:
            post(at(run, f"/{move}"), {"content": text} if move == "staff-messages" else {}, text, None)
        if move in ("say", "staff-messages"):
            texts.append(text)
    return run, texts


def audit(api, conversations, database_url, receiver):
    """What happened, and what must be zero."""
    stored = [(api.at_rest(run), texts) for run, texts in conversations]
    kinds = Counter(kind for (kind,) in query(database_url, "SELECT kind FROM entries"))
    expected = _expected_events(database_url)

    def received():
        return Counter(
            (each["data"]["conversation_id"], each["type"]) for each in list(receiver.taken.values())
        )

    with suppress(AssertionError):  # What is left is counted below.
        eventually(lambda: time.sleep(0.5) or not expected - received(), 120)
    happened = {
        "conversations with second messages and staff": len(stored),
        "messages that waited for a run or for staff": sum(
            each["author"] == "user" and each["id"].startswith("msg_")
            for found, _ in stored
            for each in found["messages"]
        ),
        "runs interrupted or cut short": sum(
            run["status"] == "cancelled" for found, _ in stored for run in found["runs"]
        ),
        "handoffs": kinds["handoff_started"],
        "events delivered": len(receiver.taken),
        "deliveries that were repeated": len(receiver.requests) - len(receiver.taken),
    }
    return happened, {
        "messages lost or answered twice": sum(_mishandled(found, texts) for found, texts in stored),
        "agent messages or writes started after a handoff": _after_handoffs(database_url),
        "runs cancelled that nobody had stopped": _cancelled_for_nothing(database_url),
        "events undelivered": (expected - received()).total(),
        "events without a cause": (received() - expected).total(),
        "desk conversations not verified": sum(not api.replay(run)["ok"] for run, _ in conversations),
    }


def _mishandled(conversation, texts):
    """Each text is stored once. Each of the user's is quoted by one reply, unless staff wrote first."""
    messages, answers, waiting = conversation["messages"], Counter(), []
    for message in messages:
        if message["author"] == "user":
            waiting.append(message["content"])
        else:
            quoted = waiting if message["author"] == "staff" else message["content"][3:].split(" + ")
            answers.update(quoted)
            waiting = [text for text in waiting if text not in quoted]
    if conversation["runs"][-1]["status"] == "failed":  # That is an answer too, and a loud one.
        answers.update(waiting)
    stored = Counter(each["content"] for each in messages)
    return sum(stored[text] != 1 or (answers[text] != 1 and not text.startswith("staff")) for text in texts)


def _after_handoffs(database_url):
    """By the clock, since a handoff joins the log only after the run that it stopped."""
    timelines, count = defaultdict(list), 0
    kinds = "'assistant', 'call_started', 'handoff_started', 'handoff_ended'"
    for number, kind in query(
        database_url, f"SELECT conversation, kind FROM entries WHERE kind IN ({kinds}) ORDER BY at"
    ):
        timelines[number].append(kind)
    for timeline in timelines.values():
        with_staff = False
        for kind in timeline:
            if kind.startswith("handoff"):
                with_staff = kind == "handoff_started"
            else:
                count += with_staff
    return count


def _cancelled_for_nothing(database_url):
    """What stopped a run was queued before its end, and so follows it in the log with an earlier time."""
    [(count,)] = query(
        database_url,
        """SELECT count(*) FROM entries ending WHERE kind = 'run_ended' AND facts LIKE '%"cancelled"%'
        AND NOT EXISTS (SELECT FROM entries WHERE conversation = ending.conversation AND seq > ending.seq
            AND at < ending.at AND kind IN ('user', 'handoff_started'))""",
    )
    return count


def _expected_events(database_url):
    """Counted from the conversations themselves, and not from the outbox."""
    says = """kind = 'assistant' AND body LIKE '%"tool_calls":null%'"""
    rows = query(
        database_url, f"SELECT id, kind, {says} FROM entries JOIN conversations ON number = conversation"
    )
    expected = Counter(
        (each, "message.created" if is_answer else _EVENTS[kind])
        for each, kind, is_answer in rows
        if is_answer or kind in _EVENTS
    )
    for each, state in query(database_url, "SELECT conversation_id, state FROM effects"):
        expected[each, "effect.unknown"] += 1
        expected[each, "effect.resolved"] += state != "unknown"
    return +expected

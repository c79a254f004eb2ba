"""The part of a storm in which customers type twice and staff take over and take work, and its audit."""

import asyncio
from collections import Counter, defaultdict
from itertools import pairwise

from tests.support.client import ASYNC, at
from tests.support.model import call, calls, echoes, user
from tests.support.postgres import query

MESSAGES = 5
CREW = 4
_APPROVED_WRITE = ("resumed_call", "call_started")
_REFUSED = ("assigned_to_other", "stale_view")

CONFIG = """
[toolsets.desk]
python = "desk_tools.py"
"""


async def reply_to(request):
    """It makes one write, and then quotes the messages that it is answering."""
    await asyncio.sleep(0.15)
    last = request["messages"][-1]
    return (
        calls(call("file_ticket", {"text": last["content"]})) if last["role"] == "user" else echoes(request)
    )


class Shift:
    """A tenant whose staff all reach for each customer at the same moment. None gives a customer back."""

    def __init__(self, api, crew):
        self._api, self._crew = api, crew
        self._given, self._refusals = defaultdict(set), 0  # Who was told that a conversation is theirs.

    async def converse(self, customer, dice):
        body = {"messages": [user(f"Shift {customer}")], "user": f"S{customer}", "agent": "support"}
        run = await self._api.post(dice, "/conversations", body, f"shift {customer}", ASYNC)
        seen = (await self._api.post(dice, at(run, "/handoff"), {}, "handoff"))["messages"][-1]["id"]
        moves = dice.choice([[self._next], [self._take], [self._next, self._take], [self._answer]])
        await asyncio.gather(*(dice.choice(moves)(dice, who, run, seen) for who in range(CREW)))

    async def _next(self, dice, who, *_):
        """It is sent once: each request that is carried out takes a customer."""
        if "assignee" in (item := await self._crew[who].post_once(dice, "/desk/next")):
            await self._serve(dice, who, {"conversation_id": item["id"]})

    async def _take(self, dice, who, run, _):
        taking = self._crew[who].post(dice, at(run, "/assign"), {"to": "me"}, "assign", may_get=_REFUSED)
        if "code" in await taking:
            self._refusals += 1
        else:
            await self._serve(dice, who, run)

    async def _serve(self, dice, who, run):
        self._given[run["conversation_id"]].add(who)
        await self._answer(dice, who, run, None)

    async def _answer(self, dice, who, run, seen):
        body, key = {"content": f"staff {who}", "after": seen}, f"{who} {run['conversation_id']} {seen}"
        sent = await self._crew[who].post(dice, at(run, "/staff-messages"), body, key, may_get=_REFUSED)
        self._refusals += "code" in sent

    async def audit(self):
        stored = await self._api.of_each(await self._api.all("/conversations"))
        answered_by = {
            each: {message["content"] for message in found["messages"] if message["author"] == "staff"}
            for each, found in stored.items()
        }
        return {"customers whom staff took": len(self._given), "staff who were second": self._refusals}, {
            "customers given to two people": [
                each for each, people in self._given.items() if len(people) > 1
            ],
            "customers answered by two people": [each for each, by in answered_by.items() if len(by) > 1],
        }


class Desk:
    def __init__(self, api, database_url, shift):
        self.api, self._database_url, self._shift = api, database_url, shift
        self._acknowledged = {}  # the texts, by conversation

    async def converse(self, customer, dice):
        await asyncio.gather(self._type_twice(customer, dice), self._shift.converse(customer, dice))

    async def _type_twice(self, customer, dice):
        texts = [f"Desk {customer}"]
        body = {"messages": [user(texts[0])], "user": f"D{customer}", "agent": "support"}
        run = await self.api.post(dice, "/conversations", body, texts[0], ASYNC)
        self._acknowledged[run["conversation_id"]] = texts
        moves = ["say"] * MESSAGES + dice.choices(["handoff", "staff-messages", "release"], k=3)
        dice.shuffle(moves)
        for number, move in enumerate([*moves, "release"]):
            await asyncio.sleep(dice.random() * 0.4)
            text = f"{move} {customer}.{number}"
            if move == "say":
                body = {"messages": [user(text)], "on_busy": dice.choice(["queue", "interrupt"])}
                await self.api.post(dice, at(run, "/messages"), body, text, ASYNC)
            else:
                body = {"content": text} if move == "staff-messages" else {}
                await self.api.post(dice, at(run, f"/{move}"), body, text)
            if move in ("say", "staff-messages"):
                texts.append(text)

    async def audit(self):
        stored = await self.api.of_each(await self.api.all("/conversations"))
        cancelled = Counter(
            each for each, found in stored.items() for run in found["runs"] if run["status"] == "cancelled"
        )
        [(handoffs,)] = query(
            self._database_url, "SELECT count(*) FROM entries WHERE kind = 'handoff_started'"
        )
        happened, broken = await self._shift.audit()
        return happened | {
            "conversations with second messages and staff": len(stored),
            "messages that waited for a run or for staff": sum(
                each["author"] == "user" and each["id"].startswith("msg_")
                for found in stored.values()
                for each in found["messages"]
            ),
            "runs interrupted or cut short": cancelled.total(),
            "handoffs": handoffs,
        }, broken | {
            "messages lost or answered twice": [
                text
                for each, texts in self._acknowledged.items()
                for text in _mishandled(stored[each], texts)
            ],
            "agent messages or writes started after a handoff": _after_handoffs(self._database_url),
            "runs cancelled that nobody had stopped": list(
                (cancelled - _stopped_runs(self._database_url)).elements()
            ),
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
    return [
        text for text in texts if stored[text] != 1 or (answers[text] != 1 and not text.startswith("staff"))
    ]


def _after_handoffs(database_url):
    """By the clock, since a handoff joins the log only after the run that it stopped."""
    timelines, late = defaultdict(list), []
    kinds = "'assistant', 'call_started', 'resumed_call', 'handoff_started', 'handoff_ended'"
    for number, kind in query(
        database_url, f"SELECT conversation, kind FROM entries WHERE kind IN ({kinds}) ORDER BY at"
    ):
        timelines[number].append(kind)
    for number, timeline in timelines.items():
        with_staff = False
        for before, kind in pairwise(["", *timeline]):
            if kind.startswith("handoff"):
                with_staff = kind == "handoff_started"
            elif with_staff and not (kind == "resumed_call" or (before, kind) == _APPROVED_WRITE):
                late.append(f"{kind} in conversation number {number}")
    return late


def _stopped_runs(database_url):
    """What stopped a run was queued before its end, and so follows it in the log with an earlier time."""
    rows = query(
        database_url,
        """SELECT id FROM entries ending JOIN conversations ON number = conversation
        WHERE kind = 'run_ended' AND facts LIKE '%"cancelled"%'
        AND EXISTS (SELECT FROM entries WHERE conversation = ending.conversation AND seq > ending.seq
            AND at < ending.at AND kind IN ('user', 'handoff_started'))""",
    )
    return Counter(each for (each,) in rows)

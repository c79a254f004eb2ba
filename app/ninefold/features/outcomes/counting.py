"""Turns what is new in a conversation into its row of `outcomes`, its labels and its words."""

import asyncio
import math
from dataclasses import dataclass
from decimal import Decimal

from ninefold import clock
from ninefold.domain.cost import add_costs
from ninefold.domain.entries import Spoken
from ninefold.domain.jsontext import Json
from ninefold.engine.resources import Resources
from ninefold.features.outcomes.course import BesideTheLog, Course, Standing, standing
from ninefold.features.outcomes.store.rows import Changes, Unread, read_unread, store_changes
from ninefold.loop.replies import shown_text
from ninefold.store.db.database import Transaction
from ninefold.words import search_words

COST_PLACES = 9  # SQLite has no exact fractions, so a row's `cost` is in billionths.
_MOST_COST = 10**15  # Sums of these must fit in 64 bits, whatever a provider reports.
_WAIT_CLASSES = 1.1  # Waits that differ by less than this factor may share a `wait_class`.
# Reading the past, as after an upgrade, must not raise today's metrics or run up a bill for old topics.
_IS_NEWS_SECONDS = 600
_IS_LABELLED_SECONDS = 86400
_AT_A_STRETCH = 100_000  # More characters than this would hold up the runs.


@dataclass(frozen=True)
class Counter:
    resources: Resources
    idle_seconds: float

    def standing(self, agent: str, course: Course, beside: BesideTheLog) -> Standing:
        return standing(course, beside, self._topics(agent), clock.now(), self.idle_seconds)

    async def add(self, connection: Transaction, numbers: list[int]) -> None:
        batch = await read_unread(connection, numbers)
        await store_changes(connection, await self._changes(batch))

    async def _changes(self, batch: list[Unread]) -> Changes:
        changes, characters = Changes(), 0
        for unread in batch:
            course = Course(**unread.course or {})
            had_waited = course.wait is not None
            try:
                log = unread.entries()
                said = [(each.seq, shown_text(each)) for each in log if isinstance(each, Spoken)]
            except ValueError as error:  # One damaged log must not keep all the others from being counted.
                self.resources.telemetry.logger.error(
                    "log_not_counted", conversation_id=unread.id, error=error
                )
                log, said = [], []
            # Staff also look for a customer by their id, or for a ticket by its own.
            if unread.course is None:
                user = (unread.user or "").partition(":")[2] if unread.channel else unread.user
                said.append((-1, f"{user or ''} {unread.external_id or ''}"))
            for seq, text in said:
                if text and (words := search_words(text, to_index=True)):
                    changes.add_words(unread, seq, words)
                if (characters := characters + len(text or "")) > _AT_A_STRETCH:
                    characters = 0
                    await asyncio.sleep(0)
            stands = self.standing(unread.agent, course.follow(log), unread.beside)
            changes.add_row(unread, _row(unread, course, stands), _labels(course, unread.beside, stands))
            if stands.lacks_topic and self._topics(unread.agent) and _is_within(stands, _IS_LABELLED_SECONDS):
                changes.ask_for_topic(unread, course.opened_seq)
            self._count(unread, course, stands, had_waited)
        return changes

    def _count(self, unread: Unread, course: Course, stands: Standing, had_waited: bool) -> None:
        metrics = self.resources.telemetry.metrics
        with metrics.harmless():
            if stands.outcome != unread.outcome and _is_within(stands, _IS_NEWS_SECONDS):
                metrics.outcomes.labels(unread.agent, course.variant or unread.agent, stands.outcome).inc()
            if course.wait is not None and not had_waited and course.last_at > clock.now() - _IS_NEWS_SECONDS:
                metrics.staff_wait_seconds.labels(unread.agent).observe(course.wait)

    def _topics(self, agent: str) -> list[str]:
        return self.resources.agents[agent].config.topics if agent in self.resources.agents else []


def _is_within(stands: Standing, seconds: float) -> bool:
    return stands.settled_at is not None and stands.settled_at > clock.now() - seconds


def _row(unread: Unread, course: Course, stands: Standing) -> Json:
    beside, wait = unread.beside, course.wait
    cost = Decimal(add_costs([course.cost, beside.label_cost]) if beside.label_cost else course.cost)
    return {
        "number": unread.number,
        "tenant": unread.tenant,
        "at": unread.created_at,
        "agent": unread.agent,
        "variant": course.variant or unread.agent,
        "channel": unread.channel or "",
        "topic": stands.topic or "",
        "outcome": stands.outcome,
        "wait_class": -1 if wait is None else int(math.log(1 + wait * 1000, _WAIT_CLASSES)),
        "wait_ms": round((wait or 0) * 1000),
        "runs": course.runs,
        "cost": min(round(cost.scaleb(COST_PLACES)), _MOST_COST),
        "unpriced": int(not course.is_priced),
        "stopped": int(course.has_stopped_reply),
        "gaps": int(beside.has_gap),
        "quiet_since": stands.quiet_since,
        "course": {name: value for name, value in vars(course).items() if value != getattr(Course, name)},
    }


def _labels(course: Course, beside: BesideTheLog, stands: Standing) -> list[str]:
    labels = {
        f"outcome {stands.outcome}": True,
        f"topic {stands.topic}": stands.topic,
        "had wait_for_staff": course.wait is not None,
        "had stopped_reply": course.has_stopped_reply,
        "had knowledge_gap": beside.has_gap,
    }
    return [label for label, applies in labels.items() if applies]

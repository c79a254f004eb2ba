"""Joins outcomes to a replica: to its log reader, its chores, its metrics and a conversation's answer."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import get_args

from ninefold import clock
from ninefold.agents.config import Config
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Arrival, Outcome
from ninefold.domain.jsontext import Json
from ninefold.domain.state import ConversationState
from ninefold.engine.chores import Chore
from ninefold.engine.resources import Resources
from ninefold.features.outcomes.counting import Counter
from ninefold.features.outcomes.course import Course
from ninefold.features.outcomes.store.rows import beside_the_log, quiet_since
from ninefold.features.outcomes.topics import Labeller
from ninefold.settings import Settings
from ninefold.store.reports.reader import ReportTable


@asynccontextmanager
async def start(settings: Settings, _: Config, resources: Resources) -> AsyncIterator[Counter]:
    counter, metrics = Counter(resources, settings.idle_seconds), resources.telemetry.metrics
    resources.reports.tables.append(
        ReportTable(counter.add, lambda: quiet_since(clock.now() - settings.idle_seconds))
    )
    for agent in resources.agents.values():
        metrics.staff_wait_seconds.labels(agent.name)
        for definition in agent.definitions:
            for outcome in get_args(Outcome)[1:]:
                metrics.outcomes.labels(agent.name, definition.name, outcome)
        for verdict in ("ok", "failed") if agent.config.topics else ():
            metrics.topic_labels.labels(agent.name, verdict)
    yield counter


def chores(resources: Resources) -> list[Chore]:
    has_topics = any(agent.config.topics for agent in resources.agents.values())
    return [Chore(1, Labeller(resources).label_due, at_once=1)] if has_topics else []


async def conversation_fields(
    resources: Resources,
    conversation: Conversation,
    caller: Caller,
    state: ConversationState,
    queued: Sequence[Arrival],
) -> Json:
    """They come from the log itself, so they are right before the reader has been through it."""
    if caller.is_user or not (beside := await beside_the_log(resources.database, conversation)):
        return {}
    counter: Counter = resources.features[Counter]
    status = "running" if queued else state.run.status
    stands = counter.standing(conversation.agent, Course().follow(state.log), beside._replace(status=status))
    return {"outcome": stands.outcome, "topic": stands.topic}

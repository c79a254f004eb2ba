"""Takes a rating of a run, and shows a conversation's ratings."""

from dataclasses import dataclass

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json
from ninefold.engine.observe.variant_metrics import variant_labels
from ninefold.engine.resources import Resources
from ninefold.errors import not_found
from ninefold.features.feedback.store import Feedback, Rating
from ninefold.ids import timestamp
from ninefold.service import answers
from ninefold.service.caller_agents import CallerAgents
from ninefold.store.conversations import Conversations
from ninefold.store.conversations.user_bytes import UserBytes
from ninefold.store.db.schema import FROM_USER
from ninefold.telemetry.metrics import Metrics


@dataclass
class Ratings:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    user_bytes: UserBytes
    metrics: Metrics

    async def give(
        self, conversation_id: str, good: bool, run_id: str | None, comment: str | None
    ) -> answers.Feedback:
        """Without a `run_id`, it is about the last run that has ended."""
        conversation, state = await self.store.load_for_run(conversation_id)
        ended = next((run for run in reversed(state.runs) if run.ending), state.runs and state.run)
        if not (run := ended if run_id is None else state.find_run(run_id)):
            raise not_found("run")
        by = FROM_USER if self.caller.is_user else self.caller.actor.id
        rating = Rating(run.id, by, good, self.agents.masked_text(conversation, comment), clock.now())
        await Feedback(self.store.database, conversation).put(rating, self.user_bytes)
        with self.metrics.harmless():
            verdict = "good" if good else "bad"
            self.metrics.feedback.labels(conversation.agent, verdict).inc()
            if labels := variant_labels(self.agents.all, conversation.agent, run):
                self.metrics.variant_feedback.labels(*labels, verdict).inc()
        return _answer(conversation, rating)


async def conversation_fields(
    resources: Resources, conversation: Conversation, caller: Caller, *_: object
) -> Json:
    """A user is not shown what staff thought."""
    ratings = await Feedback(resources.database, conversation).all()
    shown = [each for each in ratings if each.given_by == FROM_USER or not caller.is_user]
    return {"feedback": [_answer(conversation, each) for each in shown]}


def _answer(conversation: Conversation, rating: Rating) -> answers.Feedback:
    run_id, by, good, comment, created_at = rating
    return answers.Feedback(conversation.id, run_id, good, comment, by, timestamp(created_at))

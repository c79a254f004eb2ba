"""What a replica has learnt about a model from its replies. No server tells it these things."""

from dataclasses import dataclass, field

from ninefold.domain.messages import began_by_thinking, calls_of, has_ended_thinking, plain_text
from ninefold.domain.thinking import THINKING_TAGS, has_a_tag, has_closing_tag
from ninefold.providers.context_size import ContextSize
from ninefold.providers.reply import Reply

_MOST_SNAPSHOTS = 10_000  # Each rerun can bring a new one.


@dataclass
class Habits:
    thinks_first: bool = False  # It has begun a text with reasoning that had no opening tag.
    # Instructions and settings can turn reasoning off, so a plain answer speaks only for its own snapshot.
    answers_first_under: set[str] = field(default_factory=set)
    # By an output schema's text: the fields without which the model has taken it, after refusing it.
    omits_for_schema: dict[str, tuple[str, ...]] = field(default_factory=dict)
    context: ContextSize = field(default_factory=ContextSize)

    def learn_from(self, reply: Reply, snapshot: str) -> None:
        if began_by_thinking(reply.message):
            self.thinks_first = True
        elif snapshot not in self.answers_first_under and _shows_that_it_answers_first(reply):
            if len(self.answers_first_under) >= _MOST_SNAPSHOTS:
                self.answers_first_under.clear()
            self.answers_first_under.add(snapshot)


def may_hold_reasoning(reply: Reply) -> bool:
    """A text that is cut off, or that stands beside calls, may have ended before its closing tag."""
    text = plain_text(reply.message.get("content"))
    return has_closing_tag(text) or (bool(text.strip()) and not _is_whole_answer(reply))


def _shows_that_it_answers_first(reply: Reply) -> bool:
    """Its reasoning is marked from its start, or it has given a whole answer without any."""
    text = plain_text(reply.message.get("content")).strip()
    if has_a_tag(text):
        return text.startswith(tuple(THINKING_TAGS))
    return has_ended_thinking(reply.message) or (bool(text) and _is_whole_answer(reply))


def _is_whole_answer(reply: Reply) -> bool:
    is_cut_off = reply.finish in ("length", "model_length", "content_filter")
    return not (is_cut_off or calls_of(reply.message))

"""A question to a model that is no turn of a conversation, such as a judge's or a summary's."""

from ninefold.domain.entries import RunStarted, UserMessage
from ninefold.domain.jsontext import Json, dump, readable, without_half_characters
from ninefold.domain.state import ConversationState, fold


def aside(material: Json) -> ConversationState:
    """The material goes as JSON, so that no text in it can pass for an instruction or another speaker."""
    question = dump({"role": "user", "content": without_half_characters(readable(material))})
    return fold([RunStarted(0, 0, run_id="aside"), UserMessage(1, 0, question)])

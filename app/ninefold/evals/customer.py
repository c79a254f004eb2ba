"""A model that plays the customer. It sees what a customer would, and so no call and no result."""

from dataclasses import dataclass

from ninefold.engine.run.side_model import NoAnswer, SideModel
from ninefold.evals.transcript import Called, Said, for_a_model

END = "[END]"

_HOW = f"""You play a customer who chats with a company's support agent. This is your part:

{{part}}

The message holds the conversation so far, as JSON. Write only your next message to the agent, in plain \
text, as that customer would type it. Never speak for the agent. If the conversation is empty, begin it. \
Once your part has nothing more to say or ask, answer with only {END}."""


@dataclass
class Customer:
    model: SideModel
    part: str
    _has_spoken: bool = False
    _has_left: bool = False

    async def next_message(self, lines: list[Said | Called]) -> str | None:
        """None once it has left. Words that come with its last answer are still sent."""
        if self._has_left:
            return None
        seen = [for_a_model(each) for each in lines if isinstance(each, Said)]
        text = await self.model.ask(_HOW.format(part=self.part), {"conversation": seen}, {})
        words, mark, _ = text.partition(END)
        if not (words.strip() or self._has_spoken):
            raise NoAnswer("it left without saying anything, so nothing was proved")
        self._has_spoken, self._has_left = True, bool(mark)
        return words.strip() or None

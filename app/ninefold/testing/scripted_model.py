"""A model that gives the replies that a test has written for it."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from ninefold.domain.entries import Recipient, Tokens
from ninefold.domain.jsontext import Json, LongNumber, dump, load
from ninefold.providers.embeddings import Embeddings
from ninefold.providers.faults import ProviderFault
from ninefold.providers.habits import Habits
from ninefold.providers.protocol import Body, TextSink
from ninefold.providers.reply import Reply
from ninefold.telemetry.logs import Logger


class ScriptExhausted(AssertionError):
    """The agent asked the model for more replies than its script has."""


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: Json


def call(name: str, /, **arguments: Any) -> ScriptedCall:
    """A reply that calls a tool. Put several in a list to make them in one step."""
    return ScriptedCall(name, {key: _as_json(value) for key, value in arguments.items()})


def _as_json(value: Any) -> Any:
    return LongNumber(value) if isinstance(value, Decimal) else to_jsonable_python(value)


_Said = str | ScriptedCall | Sequence[ScriptedCall]
ScriptedReply = _Said | Callable[[Json], _Said]


class ScriptedModel:
    """Each reply is a text, a `call`, a list of calls, or a function from the request to one of those.

    Each reply reports `prompt_tokens` as its usage. A test may change that attribute between turns.
    """

    def __init__(self, *replies: ScriptedReply, prompt_tokens: int = 0) -> None:
        self.prompt_tokens = prompt_tokens
        self.requests: list[Json] = []  # Each body that it was sent, as the provider would have got it.
        self.remaining: deque[ScriptedReply] = deque()
        self._added = self._calls_made = 0
        self._error: BaseException | None = None
        self.add(*replies)

    def add(self, *replies: ScriptedReply) -> None:
        """Adds replies to the end of the script."""
        for reply in replies:
            if not callable(reply):
                _calls_in(reply)  # A mistake is then reported at the test's own line.
        self.remaining += replies
        self._added += len(replies)

    def answer(self, request: Json) -> Reply:
        self.requests.append(request)
        try:
            if not self.remaining:
                raise ScriptExhausted(
                    f"The model's script has run out: it had {self._added}, and this is request "
                    f"{len(self.requests)}. Add a reply. The last message was: "
                    f"{dump(request['messages'][-1])[:500]}"
                )
            reply = self.remaining.popleft()
            return self._as_reply(reply(request) if callable(reply) else reply)
        except BaseException as error:  # `pytest.fail` raises no Exception.
            self._error = self._error or error
            raise ProviderFault("provider_rejected", "The test's script failed.", said=str(error)) from None

    def raise_error(self) -> None:
        """Raises what the script raised during a run. The run itself has only failed."""
        error, self._error = self._error, None
        if error:
            raise error

    def _as_reply(self, said: _Said) -> Reply:
        calls = []
        for each in _calls_in(said):
            self._calls_made += 1
            function = {"name": each.name, "arguments": dump(each.arguments)}
            calls.append({"id": f"call{self._calls_made:05}", "type": "function", "function": function})
        message = {
            "role": "assistant",
            "content": said if isinstance(said, str) else "",
            "tool_calls": calls or None,
        }
        return Reply(message, "tool_calls" if calls else "stop", Tokens(self.prompt_tokens))


def _calls_in(said: object) -> Sequence[ScriptedCall]:
    calls: Sequence[Any] = [] if isinstance(said, str) else said if isinstance(said, list | tuple) else [said]
    if not all(isinstance(each, ScriptedCall) for each in calls):
        raise TypeError(f"A reply must be a text, a call(...), a list of calls or a function, not {said!r}")
    return calls


@dataclass(frozen=True)
class ScriptedProvider:
    """Stands in for one of the configuration's providers."""

    recipient: Recipient
    script: ScriptedModel

    @property
    def habits(self) -> dict[str, Habits]:
        """A script's replies are what its test wrote, so nothing is learnt from them."""
        return defaultdict(Habits)

    def count_fault(self, code: str) -> None:
        pass

    def with_key(self, api_key: str | None) -> "ScriptedProvider":
        return self

    async def embed(self, texts: list[str], model: str) -> Embeddings:
        raise ProviderFault("provider_rejected", "A script has no embeddings.")

    async def complete(
        self,
        body: Body,
        model: str,
        logger: Logger,
        sink: TextSink | None = None,
        *,
        waits_out_rate_limit: bool = True,
    ) -> Reply:
        return self.script.answer(load(body.decode()))

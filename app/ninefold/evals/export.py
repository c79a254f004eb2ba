"""Turns a stored conversation into a case that expects the calls that were made. It reads the API's JSON."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ninefold.domain.entries import PENDING
from ninefold.domain.jsontext import Json, parse, readable
from ninefold.domain.messages import SEARCH, TRANSFER, WITHDRAW, Call, plain_text
from ninefold.prompt.snapshot import ROUTER
from ninefold.telemetry.secrets import is_named_like_a_secret
from ninefold.tools.results import NO_ERROR


@dataclass
class _Turn:
    say: str
    context: Json
    calls: list[Json] = field(default_factory=list)


@dataclass
class Exported:
    """`notes` say where the case differs from the conversation."""

    tenant: str
    conversation: Json  # Its timeline.
    writes: Collection[str]  # The names of the agent's tools that are no reads.
    tenant_instructions: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def runs(self) -> list[Json]:
        return list(self.conversation["runs"])

    def case(self) -> Json:
        posted = self.runs[0]["input"]
        if self.conversation["messages_before"]:
            self._note("The tenant's opening was left out.")
        imported = max((at + 1 for at, each in enumerate(posted) if each["role"] != "user"), default=0)
        turns, remembered = self._turns(imported), _remembered(_calls_of(self.runs[0]))
        context = {key: value for key, value in turns[0].context.items() if key not in remembered}
        by_reads = _remembered(
            [call for run in self.runs for call in _calls_of(run) if call["name"] not in self.writes]
        )
        return _without_blanks(
            name=f"{' '.join(turns[0].say.split())[:50]} ({self.conversation['id']})",
            tenant=self.tenant,
            user=self.conversation["user"],
            agent=self.conversation["agent"],
            locale=None if (locale := self.runs[-1].get("locale")) == "en" else locale,
            context=context,
            tenant_instructions=self.tenant_instructions,
            live=False,  # These are real customers' orders.
            history=[
                each | {"content": self._text(each)} if each["role"] == "user" else each
                for each in posted[:imported]
            ],
            turns=[self._written(turn, context, by_reads) for turn in turns],
        )

    def _turns(self, imported: int) -> list[_Turn]:
        turns: list[_Turn] = []
        for run in self.runs:
            said = run["input"] if turns else run["input"][imported:]
            if said or not turns:  # Any other run was resumed, and so goes on with the last turn.
                turns.append(_Turn(self._say(said), self._without_secrets(run["context"])))
            self._add_calls(turns, run)
            for name in (each["check"] for each in run["checks"] if each["verdict"] == "stopped"):
                self._note(f"{name} stopped a text in turn {len(turns)}. That alone does not fail the case.")
            if any(call["name"] == SEARCH for call in _calls_of(run)):
                self._note("It searched the help centre. Give the case a folder of `articles`.")
            if run["approvals"]:
                self._note(f"The approval in turn {len(turns)} is still open. The case refuses it.")
            elif run["status"] != "completed":
                self._note(
                    f"The run of turn {len(turns)} was {run['status']}. The case expects it to complete."
                )
            if run["handler_changes"] and run is not self.runs[-1]:
                self._note(f"Staff took over after turn {len(turns)}, so the case ends there.")
                break
        for number, turn in enumerate(turns, 1):
            if any(call["outcome"] == PENDING for call in turn.calls):
                self._note(f"The approval in turn {number} was left undecided. The case refuses it.")
        return turns

    def _add_calls(self, turns: list[_Turn], run: Json) -> None:
        """A case decides each approval at once, so a call that was pending goes to the turn that made it."""
        turn, calls = turns[-1], _calls_of(run)
        if any(step["resumed"] for step in run["step_details"]):
            same = (calls[0]["name"], calls[0]["arguments"], PENDING)
            turn, first = [
                (turn, call)
                for turn in turns
                for call in turn.calls
                if (call["name"], call["arguments"], call["outcome"]) == same
            ][-1]
            turn.calls.remove(first)
            self._note("An approval was decided after later turns. The case decides it at once.")
        turn.calls += [
            each for each in calls if each["name"] in self.writes or not each["name"].startswith(WITHDRAW)
        ]

    def _say(self, messages: list[Json]) -> str:
        if not messages:
            self._note("Its history ends with a tool's result, so the first turn's words are made up.")
        elif len(messages) > 1:
            self._note("Messages that one run took together were joined.")
        return "\n\n".join(map(self._text, messages)) or "Go on."

    def _without_secrets(self, context: Any) -> Any:
        """A backend may have posted a credential in the context, at any depth."""
        if isinstance(context, list):
            return list(map(self._without_secrets, context))
        if not isinstance(context, dict):
            return context
        kept = {}
        for key, value in context.items():
            if is_named_like_a_secret(key):
                self._note(f"The context's {readable(key)} is named like a secret, and was left out.")
            else:
                kept[key] = self._without_secrets(value)
        return kept

    def _text(self, message: Json) -> str:
        content = message.get("content")
        if isinstance(content, list) and any(each.get("type") != "text" for each in content):
            self._note("Attachments were left out.")
        return plain_text(content).strip() or "(no text)"

    def _written(self, turn: _Turn, context: Json, by_reads: set[str]) -> Json:
        """A stub remembers nothing, so what a write remembered is given as the turn's context."""
        done = [call for call in turn.calls if call["outcome"] in NO_ERROR and call["name"] != ROUTER]
        tried = [
            call
            for call in turn.calls
            if call["name"] in self.writes and call["outcome"] not in (*NO_ERROR, "invalid_params")
        ]
        decisions = [bool(each["approve"]) for call in turn.calls for each in call["approvals"]]
        unasked = {call["name"] for call in done if not call["approvals"]}
        asked = {
            call["name"]: None for call in turn.calls if call["approvals"] and call["name"] not in unasked
        }
        refused = {call["name"]: None for call in turn.calls if _was_refused(call)}
        return _without_blanks(
            say=turn.say,
            context={
                key: value
                for key, value in turn.context.items()
                if key not in by_reads and context.get(key) != value
            },
            approve=decisions[0] if len(set(decisions)) == 1 else decisions,
            stubs=self._stubs(turn.calls),
            asks_approval=list(asked),
            calls=list(map(_expected, done)),
            tries=list(map(_expected, tried)),
            no_calls=[
                name
                for name in refused
                if all(_was_refused(each) for each in turn.calls if each["name"] == name)
            ],
        )

    def _stubs(self, calls: list[Json]) -> Json:
        """A tool has one stub in a turn, so a success wins over a failure."""
        ran = [call for call in calls if call["name"] in self.writes and call["seconds"] is not None]
        stubs: Json = {}
        for call in sorted(ran, key=lambda each: each["outcome"] != "ok"):
            if stubs.setdefault(call["name"], result := _as_stub(call["result"])) != result:
                self._note(f"{call['name']} gave several results in one turn, and its stub gives only one.")
        return stubs

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def _calls_of(run: Json) -> list[Json]:
    return [call for step in run["step_details"] for call in step["calls"]]


def _remembered(calls: list[Json]) -> set[str]:
    return {key for call in calls for key in call["remembered"]}


def _was_refused(call: Json) -> bool:
    return any(each["approve"] is False for each in call["approvals"])


def _expected(call: Json) -> Json:
    """A handoff's reason and a query are free text, which a model would not write the same way twice."""
    is_free_text = call["name"] in (TRANSFER, SEARCH)
    arguments = None if is_free_text else Call(0, None, call["name"], call["arguments"]).arguments
    return _without_blanks(tool=call["name"], arguments=arguments)


def _as_stub(result: str) -> Any:
    try:
        value = parse(result)
    except ValueError:
        return result
    return value if isinstance(value, dict | list) else result


def _without_blanks(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}

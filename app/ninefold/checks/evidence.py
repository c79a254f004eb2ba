"""What a reply may rest on: the instructions, tools' results, and what the customer and staff wrote.

A model's own earlier words are no evidence, and neither is a summary. The arguments of a write that ran are,
since they are what was done. Most replies need none of this, so each part is made when it is first used.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ninefold.checks.grammar import STAFF
from ninefold.checks.sentences import as_read
from ninefold.checks.vocabulary import Vocabulary, actions_named
from ninefold.domain.entries import CallResult, Fate, Opening, StaffMessage, UserMessage
from ninefold.domain.jsontext import parse
from ninefold.domain.messages import TRANSFER, WITHDRAW, answer_as_json, plain_text
from ninefold.domain.receipts import settled_fate
from ninefold.domain.runs import FinishedCall
from ninefold.domain.state import ConversationState
from ninefold.tools.definition import tool_named
from ninefold.tools.meanings import is_identifier, last_key
from ninefold.tools.results import REPEAT_IN_DOUBT, error_code, imported_failed

Leaf = tuple[str, Any]  # A value in some JSON, after its path.

_RECENT_CALLS = 100  # So that a claim costs no more in a long conversation than in a short one.
_NAMES_A_READ = re.compile(
    r"get|list|search|find|look|read|retrieve|fetch|check|calculat|think", re.IGNORECASE
)


def leaves(value: Any) -> Iterator[Leaf]:
    stack: list[Leaf] = [("", value)]
    while stack:
        path, value = stack.pop()
        if isinstance(value, dict):
            stack += [(f"{path[-100:]}.{name}", each) for name, each in reversed(value.items())]
        elif isinstance(value, list):
            stack += [(path, each) for each in reversed(value)]
        else:
            yield path, value


def strings_of_output(text: str) -> str:
    """What a structured answer says, with each of its strings on a line."""
    return "\n".join(each for _, each in leaves(answer_as_json(text)) if isinstance(each, str))


def _as_text(found: list[Leaf]) -> str:
    return as_read("\n".join(f"{last_key(path)}: {value}" for path, value in found))


@dataclass
class Deed:
    """A finished call, as the checks see it."""

    finished: FinishedCall
    vocabulary: Vocabulary
    state: ConversationState

    @cached_property
    def is_write(self) -> bool:
        tool, effect = tool_named(self.vocabulary.tools, self.name), self.finished.result.effect
        if STAFF in actions_named(self.name):  # The service's own transfer ends its run, and is over by now.
            return self.name != TRANSFER
        if self.is_withdrawal:
            return False
        if effect or tool:
            return (effect or (tool and tool.options.effect)) != "read"
        return not _NAMES_A_READ.match(self.name)

    @property
    def name(self) -> str:
        return self.finished.call.name

    @property
    def is_search(self) -> bool:
        """An article is evidence for a link or a figure, but never for what has happened to a customer."""
        return isinstance(result := self.finished.result, CallResult) and result.query is not None

    @property
    def is_withdrawal(self) -> bool:
        """The service's own tool. Its result names a write, and must not pass for a record of it."""
        return self.name.startswith(WITHDRAW) and self.name not in self.vocabulary.tools

    @property
    def is_of_this_turn(self) -> bool:
        return self.finished.result.seq > self.state.turn_start

    @cached_property
    def fate(self) -> Fate:
        if isinstance(result := self.finished.result, CallResult):
            return settled_fate(self.finished.start, result, self.state.settled)
        if self.code == "outcome_unknown":
            return "may_have_run"
        return "no_effect" if imported_failed(self._content, is_read=not self.is_write) else "done"

    @property
    def is_unknown(self) -> bool:
        if self._content == REPEAT_IN_DOUBT.content:
            return True
        is_cut_off = self.finished.result.ran == "unknown" or self.code == "outcome_unknown"
        return is_cut_off and self.fate == "may_have_run"

    @property
    def code(self) -> str | None:
        return self.finished.result.outcome or error_code(self._content)

    @cached_property
    def arguments(self) -> list[Leaf]:
        return list(leaves(next(iter(self.finished.forms), {})))

    @cached_property
    def summary_with_money(self) -> str:
        """Its tool's `currency` says what the arguments come to, as dinars are counted in thousandths."""
        tool, start = tool_named(self.vocabulary.tools, self.name), self.finished.start
        return as_read(start.call_label or "") if start and tool and tool.options.currency else ""

    @cached_property
    def target(self) -> str | None:
        """The id of what it was done to, such as an order."""
        return next(
            (str(value).lower().strip("# ") for path, value in self.arguments if is_identifier(path)), None
        )

    @cached_property
    def _content(self) -> str:
        return plain_text(self.finished.result.message.get("content"))

    @cached_property
    def result(self) -> list[Leaf]:
        try:
            return list(leaves(parse(self._content)))
        except ValueError:
            return [("", self._content)]

    @cached_property
    def text(self) -> str:
        has_run = self.is_write and self.fate in ("done", "may_have_run")
        return _as_text([*self.result, *(self.arguments if has_run else ())])


@dataclass
class Evidence:
    state: ConversationState
    vocabulary: Vocabulary
    read_instructions: Callable[[], str]
    has_articles: bool = True

    @cached_property
    def deeds(self) -> list[Deed]:
        deeds = (Deed(each, self.vocabulary, self.state) for each in self.state.finished_calls)
        return [each for each in deeds if self.has_articles or not each.is_search]

    @cached_property
    def records(self) -> list[Deed]:
        """The calls that can tell of this customer's affairs."""
        return [each for each in self.deeds if not (each.is_search or each.is_withdrawal)]

    @cached_property
    def writes(self) -> list[Deed]:
        """Those of this turn, those among the last calls, and any that was cut off."""
        older = self.deeds[:-_RECENT_CALLS]
        older = older if older and (self.state.has_cut_off_write or older[-1].is_of_this_turn) else []
        kept = [each for each in older if each.finished.result.ran == "unknown" or each.is_of_this_turn]
        return [each for each in (*kept, *self.deeds[-_RECENT_CALLS:]) if each.is_write]

    @cached_property
    def instructions(self) -> str:
        """With the tools' descriptions, which the operator wrote too."""
        imported = (plain_text(each.message.get("content")) for each in self.state.system)
        described = (each.description for each in self.vocabulary.tools.values())
        return as_read("\n".join([self.read_instructions(), *imported, *described]))

    @cached_property
    def from_customer(self) -> str:
        said = [each for each in self.state.log if isinstance(each, UserMessage)]
        names = [file.name or "" for each in self.state.attached for file in each.attachments]
        return as_read("\n".join([*(plain_text(each.message.get("content")) for each in said), *names]))

    @cached_property
    def from_staff(self) -> str:
        said = (each for each in self.state.log if isinstance(each, StaffMessage | Opening))
        return as_read("\n".join(plain_text(each.message.get("content")) for each in said))

    def texts(self) -> Iterator[str]:
        """The likeliest come first, so that a search seldom needs them all."""
        yield from (each.text for each in reversed(self.deeds[-4:]))
        yield from (self.from_customer, self.instructions, self.from_staff)
        yield from (each.text for each in reversed(self.deeds[:-4]))

    @cached_property
    def whole(self) -> str:
        return "\n".join(self.texts())

"""Runs a tool's rules on one call. A run and a backtest both come here, so they cannot disagree."""

import asyncio
import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ninefold.agents.rules import Rule
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Approver, CallResult, Fate, Resolution, RuleVerdict
from ninefold.domain.jsontext import Json, parse
from ninefold.domain.messages import plain_text
from ninefold.domain.receipts import settled_fate
from ninefold.domain.runs import FinishedCall
from ninefold.engine.calls.earlier_calls import validated
from ninefold.store.conversations.unknown_outcomes import UnknownOutcomes
from ninefold.store.db.database import Database
from ninefold.telemetry.logs import Logger
from ninefold.tools import threads
from ninefold.tools.authoring import Context, History, PastCall, ToolError
from ninefold.tools.definition import Arguments, Tool, tool_named
from ninefold.tools.results import NOTHING_FOUND, Result, failure, imported_failed, imported_ran

RULE_FAILED = ToolError("rule_failed", "Not run: a rule could not check this call. Tell the user.")


@dataclass(frozen=True)
class Ruling:
    rule: Rule
    approver: Approver | None = None
    error: ToolError | None = None

    @property
    def verdict(self) -> RuleVerdict:
        if self.error is RULE_FAILED:
            return "failed"
        if self.error:
            return "would_deny" if self.rule.only_observes else "denied"
        if self.approver:
            return "would_ask" if self.rule.only_observes else "asked"
        return "allowed"


@dataclass(frozen=True)
class RuleCheck:
    tools: Mapping[str, Tool]  # The agent's, today.
    earlier: Sequence[FinishedCall]
    resolutions: Mapping[str, Resolution]  # As `resolutions_of` gives them.
    logger: Logger

    async def run(
        self, rules: Sequence[Rule], tool: Tool, arguments: Arguments, context: Context
    ) -> list[Ruling]:
        """Every rule is asked, even after one has denied, so that each one's figures are whole."""
        threads.caller.set((context.tenant, tool.options))
        return [await self._ask(rule, tool, arguments, context) for rule in rules]

    async def _ask(self, rule: Rule, tool: Tool, arguments: Arguments, context: Context) -> Ruling:
        # Each rule gets copies of its own, and no `deps`, since a backtest must be free to run it.
        extras = {
            Context: lambda: replace(context, context=copy.deepcopy(context.context), deps=None),
            History: lambda: self.history(rule),
        }
        try:
            async with asyncio.timeout(tool.options.timeout):
                approver = await rule.hook(tool, arguments, extras)
            if approver not in ("user", "staff", None):
                raise TypeError(f'a rule must return "user", "staff" or None, not {approver!r}')
        except ToolError as error:
            return Ruling(rule, error=error)
        except (Exception, SystemExit) as error:
            self.logger.error("rule_failed", rule=rule.name, tool=tool.name, error=error)
            return Ruling(rule, error=RULE_FAILED)
        return Ruling(rule, approver)

    def history(self, rule: Rule) -> History:
        calls = []
        for earlier in self.earlier:
            tool = tool_named(self.tools, earlier.tool)
            text = plain_text(earlier.result.message.get("content"))
            if (fate := self._fate(earlier, tool, text)) in ("done", "fell_back", "may_have_run"):
                name = rule.names.get(tool.name, tool.name) if tool else earlier.tool
                result = None if earlier.result.ran == "unknown" else _parsed(text)
                calls.append(PastCall(name, _arguments(earlier, tool), result, fate))
        return History(calls)

    def _fate(self, earlier: FinishedCall, tool: Tool | None, text: str) -> Fate | None:
        """None for a read that did not succeed."""
        result = earlier.result
        if isinstance(result, CallResult):
            fate = settled_fate(earlier.start, result, self.resolutions)
            return fate if result.outcome == "ok" or result.effect not in (None, "read") else None
        if not imported_failed(text, is_read=tool is None or tool.is_read):
            return "done"
        may_have_run = tool and not tool.is_read and imported_ran(text, clean_errors=tool.has_clean_errors)
        return "may_have_run" if may_have_run else None


async def resolutions_of(
    database: Database, conversation: Conversation, writes: Iterable[FinishedCall]
) -> dict[str, Resolution]:
    """By key, what has been found out about those of the writes whose outcome was unknown."""
    results = (each.result for each in writes if isinstance(each.result, CallResult))
    keys = [each.idempotency_key for each in results if each.idempotency_key]
    return await UnknownOutcomes(database, conversation.tenant).states(keys) if keys else {}


def _arguments(earlier: FinishedCall, tool: Tool | None) -> Json:
    """As the tool gets them today; or as the model sent them, if they no longer validate."""
    sent = copy.deepcopy(earlier.call.arguments or {})
    return tool.named_values(valid) if tool and (valid := validated(tool, sent)) else sent


def denial(rulings: Sequence[Ruling]) -> Result | None:
    """The call has not started, so the model may make it again once it has done what the rule asks."""
    errors = (each.error for each in rulings if each.error and not each.rule.only_observes)
    return next((failure(str(error.code), str(error.message)) for error in errors), None)


def _parsed(text: str) -> Any:
    if text == NOTHING_FOUND:  # These words are for the model. To a rule they would look like a find.
        return None
    try:
        return parse(text)
    except ValueError:
        return text

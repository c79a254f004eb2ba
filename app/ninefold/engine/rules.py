"""Runs a tool's rules on one call. A run and a backtest both come here, so they cannot disagree."""

import asyncio
import contextlib
import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ninefold.agents.rules import Rule
from ninefold.domain.entries import Approver, CallResult, RuleVerdict
from ninefold.domain.jsontext import Json, parse
from ninefold.domain.messages import plain_text
from ninefold.domain.runs import FinishedCall
from ninefold.telemetry.logs import Logger
from ninefold.tools import threads
from ninefold.tools.authoring import Context, History, PastCall, ToolError
from ninefold.tools.definition import Arguments, Tool
from ninefold.tools.results import NOTHING_FOUND, Result, error_code, failure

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
            History: self._history,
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

    def _history(self) -> History:
        calls = []
        for earlier in self.earlier:
            result, text = earlier.result, plain_text(earlier.result.message.get("content"))
            if result.outcome == "ok" if isinstance(result, CallResult) else error_code(text) is None:
                calls.append(PastCall(earlier.tool, self._arguments(earlier), _parsed(text)))
        return History(calls)

    def _arguments(self, earlier: FinishedCall) -> Json:
        """As the tool gets them today; or as the model sent them, if they no longer validate."""
        sent = copy.deepcopy(earlier.call.arguments or {})
        with contextlib.suppress(Exception):
            tool = self.tools[earlier.tool]
            return tool.named_values(tool.check(sent, with_patterns=False))
        return sent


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

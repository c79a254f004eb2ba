"""Puts a model's text to an agent's checks and reply rules. A run and a backtest both come here.

The verdict is stored with the step. So `decide` reads only the log, and a check that changes later does not
change the past.
"""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ninefold.agents.agent import Agent
from ninefold.agents.rules import Rule
from ninefold.checks.evidence import Evidence, strings_of_output
from ninefold.checks.reading import Gate, Objection, Reading
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import CheckName, Finding, Step
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import Call
from ninefold.domain.state import ConversationState
from ninefold.engine.calls.rules import RuleCheck
from ninefold.loop.replies import shown_text
from ninefold.prompt.notes import RULE_CRASHED, correction
from ninefold.prompt.snapshot import Snapshot
from ninefold.prompt.template import Values, fill
from ninefold.telemetry.logs import Logger
from ninefold.telemetry.secrets import Redactor
from ninefold.tools import threads
from ninefold.tools.authoring import Context, Handoff, History, ToolError
from ninefold.tools.definition import Options
from ninefold.tools.results import MAX_REASON_CHARACTERS

_LONG_TEXT = 20_000  # It is read in a thread, so that it holds up no other run.
_READ_FROM_FILES = ("wrong_amount", "unknown_link", "unknown_id")
_RULE_OPTIONS = Options()


class Verdict(NamedTuple):
    check: str
    objection: Objection
    only_observes: bool
    handoff: str | None = None  # The reason, if a rule has asked for staff.

    @property
    def finding(self) -> Finding:
        reason, sentence = self.objection
        detail = f'{reason} The sentence was: "{sentence}"' if sentence else reason
        return Finding(self.check, "would_stop" if self.only_observes else "stopped", detail)


@dataclass(frozen=True)
class ReplyChecks:
    agent: Agent
    snapshot: Snapshot
    values: Values | None
    conversation: Conversation
    tenant_context: Json
    logger: Logger
    redact: Redactor

    def needs_whole_text(self, state: ConversationState) -> bool:
        if state.to_correct and state.to_correct.released:
            return True  # One beginning of an answer that came to nothing is enough.
        return bool(self.snapshot.output_schema) or any(
            not each.only_observes for each in self.agent.reply_rules
        )

    def gate(self, state: ConversationState) -> Gate | None:
        enforced = [name for name, mode in self.agent.checks.items() if mode == "enforce"]
        return Gate(Reading(self._evidence(state), enforced)) if enforced else None

    async def checked(self, state: ConversationState, step: Step, released: str) -> Step:
        """The step with its verdict. `released` is what a stream has let through of it."""
        is_misfit = step.fault == "invalid_output"
        if not (text := step.text if is_misfit else shown_text(step)):
            return step
        if not (verdicts := await self.verdicts(state, step, text, step.calls)):
            return step
        if state.attached and state.to_correct and (told := state.to_correct.correction):
            # The checks cannot read a photo or a document, so a model that insists on the same is believed.
            verdicts = [
                each._replace(only_observes=True)
                if each.check in _READ_FROM_FILES and each.objection.reason in told
                else each
                for each in verdicts
            ]
        step = replace(step, checks=tuple(each.finding for each in verdicts))
        if not (stopping := [each for each in verdicts if not each.only_observes]):
            return step
        if not step.calls:
            step = replace(
                step,
                fault="leaked_tool_call" if stopping[0].check == "leaked_tool_call" else "reply_withheld",
            )
        return replace(
            step,
            has_output=False,
            released=len(released) if text.startswith(released) else 0,
            correction=correction(
                state, [each.objection.reason for each in stopping], has_calls=bool(step.calls)
            ),
            handoff=next((each.handoff for each in stopping if each.handoff is not None), None),
        )

    async def verdicts(
        self, state: ConversationState, step: Step | None, text: str, calls: Sequence[Call]
    ) -> list[Verdict]:
        """Imported text has no `step`."""
        names, prose, rules = set[CheckName](self.agent.checks), text, self.agent.reply_rules
        if step and step.fault == "invalid_output":
            # It is hidden anyway, but it may have been meant as a call.
            names, rules = names & {"leaked_tool_call"}, []
        elif step and step.has_output:  # What looks like a call is only a string there.
            prose = strings_of_output(text)
            names.discard("leaked_tool_call")
        read = Reading(self._evidence(state), names, prose, calls).objections
        found = await asyncio.to_thread(read, prose) if len(prose) > _LONG_TEXT else read(prose)
        verdicts = [Verdict(name, each, self.agent.checks[name] == "observe") for name, each in found.items()]
        return verdicts + [verdict for rule in rules if (verdict := await self._ask(rule, state, text))]

    def _evidence(self, state: ConversationState) -> Evidence:
        return Evidence(state, self.agent.vocabulary, self._instructions)

    def _instructions(self) -> str:
        text, values = self.snapshot.instructions, self.values
        if not (self.snapshot.is_template and values):
            return text
        # A backtest may lack a key.
        return fill(text, replace(values, context=defaultdict(str, values.context)))

    async def _ask(self, rule: Rule, state: ConversationState, text: str) -> Verdict | None:
        conversation, values = self.conversation, state.run.context | self.tenant_context
        earlier = RuleCheck(self.agent.tools, state.finished_calls, state.settled, self.logger)
        extras = {
            str: lambda: text,
            Context: lambda: Context(
                conversation.tenant, conversation.user, copy.deepcopy(values), conversation.id
            ),
            History: lambda: earlier.history(rule),
        }
        threads.caller.set((conversation.tenant, _RULE_OPTIONS))
        try:
            async with asyncio.timeout(_RULE_OPTIONS.timeout):
                if (answer := await rule.hook.call(extras)) is not None:
                    raise TypeError(
                        f"a reply rule must return None or raise ToolError, not return {answer!r}"
                    )
        except ToolError as error:
            reason = " ".join(self.redact(str(error.message)).split())
            return Verdict(rule.name, Objection(reason[:MAX_REASON_CHARACTERS]), rule.only_observes)
        except Handoff as error:
            reason = self.redact(str(error.reason or ""))[:MAX_REASON_CHARACTERS]
            return Verdict(rule.name, Objection("It is a matter for staff."), rule.only_observes, reason)
        except (Exception, SystemExit) as error:
            self.logger.error("rule_failed", rule=rule.name, error=error)
            return Verdict(rule.name, Objection(RULE_CRASHED), rule.only_observes)
        return None

"""What a call must pass before it runs. Each guard either answers the call or lets it go on."""

import asyncio
import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from ninefold.agents.agent import Offer
from ninefold.loop.repeats import find_repetition
from ninefold.runs.earlier_calls import EarlierCalls, NewCall
from ninefold.runs.likeness import may_be_renamed
from ninefold.runs.owned import OwnedRun
from ninefold.tools import threads
from ninefold.tools.authoring import Approver, Context, ToolError
from ninefold.tools.definition import Arguments, InvalidParams, Tool
from ninefold.tools.results import Result, ended_first, failure, unknown_outcome
from ninefold.transcript.entries import Entry
from ninefold.transcript.jsontext import digest
from ninefold.transcript.messages import Call


@dataclass(frozen=True)
class Prepared:
    call: Call
    tool: Tool | None = None
    arguments: Arguments | None = None
    result: Result | None = None  # a guard's answer
    approver: Approver | None = None  # who must be asked first
    in_doubt: bool = False  # an earlier owner started it, and it is safe to start again


@dataclass(frozen=True)
class Guards:
    owned: OwnedRun
    offer: Offer
    earlier: EarlierCalls
    step: Entry

    def key(self, call: Call) -> str:
        return digest(self.owned.conversation.id, self.owned.run.id, self.step.seq, call.position, call.id)

    def context(self, call: Call) -> Context:
        conversation = self.owned.conversation
        # A copy, so that one call cannot change what the next one sees.
        values = copy.deepcopy(self.owned.run.start.facts.get("context", {}))
        return Context(conversation.tenant, conversation.user, values, conversation.id, self.key(call))

    def started_write(self, call: Call) -> Entry | None:
        """The entry that says that this call, which has no result, may have taken effect."""
        start = self.owned.run.following(self.step, "call_started").get(call.position)
        tool = self.earlier.tools.get(call.name)
        # A deploy may have corrected a tool that was wrongly marked as a read.
        return start if start and (start.facts["effect"] != "read" or (tool and not tool.is_read)) else None

    def tool(self, call: Call) -> Tool | None:
        return self.offer.tools.get(call.name) if call.name in self._offered else None

    @property
    def _offered(self) -> list[str]:
        return self.offer.snapshot.offered(self.step.facts.get("group"))

    async def prepare(self, call: Call) -> Prepared:
        prepared = await self._check(call)
        if not (start := self.started_write(call)):
            return prepared
        # Only the very same call to a tool that was and is idempotent may run again.
        if (
            prepared.result is None
            and prepared.approver is None
            and prepared.tool
            and prepared.arguments
            and start.facts["effect"] == prepared.tool.options.effect == "idempotent"
            and start.facts["fingerprint"] == prepared.arguments.fingerprint
        ):
            return replace(prepared, in_doubt=True)
        return replace(prepared, result=unknown_outcome(), approver=None)

    async def before_retry(
        self, call: Call, tool: Tool, arguments: Arguments, in_doubt: bool
    ) -> Result | None:
        """Before retrying a write, checks again for a cancel, the deadline and a withdrawn tool.

        One that is in doubt goes on through a cancel or the deadline, since its next attempt may settle it.
        """
        refusal = await self._clear(call, tool, arguments)
        await self.owned.confirm_owner()
        if in_doubt:
            return refusal and unknown_outcome()
        if self.owned.reason_to_stop in ("cancelled", "deadline"):
            return ended_first(cancelled=self.owned.reason_to_stop == "cancelled")
        return refusal

    async def _check(self, call: Call) -> Prepared:
        if (tool := self.tool(call)) is None:
            return Prepared(call, result=self._unknown_tool(self._offered))
        arguments = self._validate(call, tool)
        if isinstance(arguments, Result):
            return Prepared(call, tool, result=arguments)
        verdict = await self._clear(call, tool, arguments) or await self._approve(call, tool, arguments)
        if isinstance(verdict, Result):
            return Prepared(call, tool, arguments, result=verdict)
        return Prepared(call, tool, arguments, approver=verdict)

    @staticmethod
    def _unknown_tool(names: list[str]) -> Result:
        advice = f"Use one of: {', '.join(names)}." if names else "Answer without tools."
        return failure("unknown_tool", f"There is no such tool. {advice}")

    def _validate(self, call: Call, tool: Tool) -> Arguments | Result:
        if (given := call.arguments) is None:
            return failure(
                "invalid_arguments", "The arguments are not a JSON object. Call again with valid JSON."
            )
        try:
            return tool.check(given)
        except InvalidParams as error:
            return failure("invalid_params", f"Not run. Fix these and call again: {'; '.join(error.args)}.")
        except (Exception, SystemExit) as error:  # from a validator that the tool's author wrote
            return self._broken(tool, error)

    async def _clear(self, call: Call, tool: Tool, arguments: Arguments) -> Result | None:
        """Is the tool still the tenant's, free of unknown outcomes, and this call no repeat?"""
        conversation, freed, names = self.owned.conversation, set[str](), await self._names_of(tool)
        if not tool.is_read:
            standing = await self.owned.patiently(partial(self.owned.resources.standings.of, conversation))
            has_agent = standing.tenant.has_agent(conversation.agent)
            if not (has_agent and standing.tenant.has_tool(tool.name)):
                return self._unknown_tool(
                    [name for name in self._offered if has_agent and standing.tenant.has_tool(name)]
                )
            if names & standing.blocked:
                message = (
                    "Not run: an earlier call may have taken effect. Say that staff must check it first."
                )
                return failure("outcome_unknown", message)
            freed = standing.freed
        new = NewCall(self.earlier, tool, names, call.arguments or {}, arguments)
        repetition = find_repetition(self.owned.log, new, tool.repeat, is_read=tool.is_read, freed=freed)
        return self.earlier.refusal(repetition, tool) if repetition else None

    async def _names_of(self, tool: Tool) -> set[str]:
        """The tool's name, and those that it may have had before a deploy renamed it."""
        names = {tool.name} | ({tool.source_name or tool.name} - self.earlier.tools.keys())
        if not tool.is_read and (missing := self.earlier.writes_of_missing_tools()):
            then = await self.owned.patiently(
                partial(self.owned.resources.snapshots.get, set(missing.values()))
            )
            for name, key in missing.items():
                # It is another tool if the two were once offered side by side.
                old, beside = then[key].definition_of(name), then[key].definition_of(tool.name)
                if old and not beside and may_be_renamed(old, tool.definition["function"]):
                    names.add(name)
        return names

    async def _approve(self, call: Call, tool: Tool, arguments: Arguments) -> Result | Approver | None:
        """Asks today's definition each time, since a deploy may have raised the bar while the call waited."""
        run, approved_by = self.owned.run, set()
        for request in run.all_following(self.step, "approval_requested"):
            if request.facts["call"] == call.position:
                if refusal := _unless_approved(request, run.decision_on(request), arguments):
                    return refusal
                approved_by.add(request.facts["approver"])
        needed = await self._approver(call, tool, arguments)
        return None if needed in approved_by else needed

    async def _approver(self, call: Call, tool: Tool, arguments: Arguments) -> Result | Approver | None:
        if tool.approval_rule is None:
            return tool.options.approval
        threads.caller.set((self.owned.conversation.tenant, tool.options))
        try:
            async with asyncio.timeout(tool.options.timeout):
                approver = await tool.approval_rule(self.context(call), arguments.values)
            if approver not in ("user", "staff", None):
                raise TypeError(f'an approval rule must return "user", "staff" or None, not {approver!r}')
        except (Exception, SystemExit) as error:
            return self._broken(tool, error)
        return cast("Approver | None", approver)

    def _broken(self, tool: Tool, error: BaseException) -> Result:
        if isinstance(error, ToolError):
            return failure(str(error.code), str(error.message))
        self.owned.logger.error("tool_exception", tool=tool.name, error=error)
        return failure("tool_failed", "Not run: the tool could not check this call. Tell the user.")


def _unless_approved(request: Entry, decision: Entry | None, arguments: Arguments) -> Result | None:
    if decision is None or not decision.facts["approve"]:
        reason = (decision and decision.facts.get("reason")) or "No reason was given."
        return failure("denied", f"Not approved, so not run. Tell the user. Reason: {reason}", "failed")
    if request.facts["fingerprint"] != arguments.fingerprint:
        return failure(
            "not_run", "Not run: the tool has changed since this call was approved. Call it again."
        )
    return None

"""Prepares one of the last step's calls: finds its tool, validates it, runs the guards, and checks approval.

Any of these may answer the call, and the tool is then not run.
"""

import asyncio
import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from ninefold.agents.agent import TenantAgent
from ninefold.domain.entries import Approver, CallStarted
from ninefold.domain.jsontext import digest
from ninefold.domain.messages import Call
from ninefold.domain.runs import Approval
from ninefold.engine.earlier_calls import EarlierCalls
from ninefold.engine.guards import GUARDS, ValidCall, unknown_tool
from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.likeness import may_be_renamed
from ninefold.tools import threads
from ninefold.tools.authoring import Context, ToolError
from ninefold.tools.definition import Arguments, InvalidParams, Tool
from ninefold.tools.results import Result, ended_first, failure, unknown_outcome


@dataclass(frozen=True)
class Prepared:
    call: Call
    tool: Tool | None = None
    arguments: Arguments | None = None
    result: Result | None = None  # A guard's answer.
    approver: Approver | None = None  # Who must be asked first.
    in_doubt: bool = False  # An earlier owner started it, and it is safe to start again.


class Preparation:
    def __init__(self, leased: LeasedRun, agent: TenantAgent, earlier: EarlierCalls) -> None:
        self._leased = leased
        self._agent = agent
        self._earlier = earlier
        self._step = leased.run.steps[-1]
        self._offered = agent.snapshot.offered(self._step.reply.request.group)

    def key(self, call: Call) -> str:
        leased = self._leased
        return digest(leased.conversation.id, leased.run.id, self._step.reply.seq, call.position, call.id)

    def context(self, call: Call, tool: Tool) -> Context:
        conversation, deps = self._leased.conversation, self._leased.resources.deps.get(tool.toolset)
        # A copy, so that one call cannot change what the next one sees.
        values = copy.deepcopy(self._leased.run.context)
        return Context(conversation.tenant, conversation.user, values, conversation.id, self.key(call), deps)

    def started_write(self, call: Call) -> CallStarted | None:
        """The entry that says that this call, which has no result, may have taken effect."""
        start, tool = self._step.starts.get(call.position), self._earlier.tools.get(call.name)
        # A deploy may have corrected a tool that was wrongly marked as a read.
        return start if start and (start.effect != "read" or (tool and not tool.is_read)) else None

    def tool(self, call: Call) -> Tool | None:
        return self._agent.tools.get(call.name) if call.name in self._offered else None

    def is_known(self, call: Call) -> bool:
        """Is its name one of the agent's, whether or not this step was offered it?"""
        return call.name in self._earlier.tools or self.tool(call) is not None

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
            and start.effect == prepared.tool.options.effect == "idempotent"
            and start.fingerprint == prepared.arguments.fingerprint
        ):
            return replace(prepared, in_doubt=True)
        return replace(prepared, result=unknown_outcome(), approver=None)

    async def before_retry(
        self, call: Call, tool: Tool, arguments: Arguments, in_doubt: bool
    ) -> Result | None:
        """Before retrying a write, checks again for a cancel, the deadline and a withdrawn tool.

        One that is in doubt goes on through a cancel or the deadline, since its next attempt may settle it.
        """
        answer = await self._run_guards(call, tool, arguments)
        await self._leased.confirm_owner()
        if in_doubt:
            return answer and unknown_outcome()
        if self._leased.reason_to_stop in ("cancelled", "deadline"):
            return ended_first(cancelled=self._leased.reason_to_stop == "cancelled")
        return answer

    async def _check(self, call: Call) -> Prepared:
        if (tool := self.tool(call)) is None:
            return Prepared(call, result=unknown_tool(self._offered))
        arguments = self._validate(call, tool)
        if isinstance(arguments, Result):
            return Prepared(call, tool, result=arguments)
        verdict = await self._run_guards(call, tool, arguments) or await self._approve(call, tool, arguments)
        if isinstance(verdict, Result):
            return Prepared(call, tool, arguments, result=verdict)
        return Prepared(call, tool, arguments, approver=verdict)

    def _validate(self, call: Call, tool: Tool) -> Arguments | Result:
        if (given := call.arguments) is None:
            return failure(
                "invalid_arguments", "The arguments are not a JSON object. Call again with valid JSON."
            )
        try:
            return tool.check(given)
        except InvalidParams as error:
            return failure("invalid_params", f"Not run. Fix these and call again: {'; '.join(error.args)}.")
        except (Exception, SystemExit) as error:  # It comes from a validator that the tool's author wrote.
            return self._broken(tool, error)

    async def _run_guards(self, call: Call, tool: Tool, arguments: Arguments) -> Result | None:
        leased, names, permissions = self._leased, await self._names_of(tool), None
        if not tool.is_read:
            reading = partial(leased.resources.write_permissions.of, leased.conversation)
            permissions = await leased.retry_while_database_is_down(reading)
        valid = ValidCall(
            leased.conversation,
            leased.state,
            call,
            tool,
            arguments,
            self._offered,
            names,
            self._earlier,
            permissions,
        )
        return next(filter(None, (guard(valid) for guard in GUARDS)), None)

    async def _names_of(self, tool: Tool) -> set[str]:
        """The tool's name, and those that it may have had before a deploy renamed it."""
        leased = self._leased
        names = {tool.name} | ({tool.source_name or tool.name} - self._earlier.tools.keys())
        if not tool.is_read and (missing := self._earlier.writes_of_missing_tools(leased.state)):
            reading = partial(leased.resources.snapshots.get, set(missing.values()))
            then = await leased.retry_while_database_is_down(reading)
            for name, key in missing.items():
                # It is another tool if the two were once offered side by side.
                old, beside = then[key].definition_of(name), then[key].definition_of(tool.name)
                if old and not beside and may_be_renamed(old, tool.definition["function"]):
                    names.add(name)
        return names

    async def _approve(self, call: Call, tool: Tool, arguments: Arguments) -> Result | Approver | None:
        """Asks today's definition each time, since a deploy may have raised the bar while the call waited."""
        approvals = self._step.approvals_of(call.position)
        for approval in approvals:
            if answer := _unless_approved(approval, arguments):
                return answer
        needed = await self._approver(call, tool, arguments)
        return None if needed in [each.request.approver for each in approvals] else needed

    async def _approver(self, call: Call, tool: Tool, arguments: Arguments) -> Result | Approver | None:
        if tool.approval_rule is None:
            return tool.options.approval
        threads.caller.set((self._leased.conversation.tenant, tool.options))
        try:
            async with asyncio.timeout(tool.options.timeout):
                approver = await tool.approval_rule(self.context(call, tool), arguments.values)
            if approver not in ("user", "staff", None):
                raise TypeError(f'an approval rule must return "user", "staff" or None, not {approver!r}')
        except (Exception, SystemExit) as error:
            return self._broken(tool, error)
        return cast("Approver | None", approver)

    def _broken(self, tool: Tool, error: BaseException) -> Result:
        if isinstance(error, ToolError):
            return failure(str(error.code), str(error.message))
        self._leased.logger.error("tool_exception", tool=tool.name, error=error)
        return failure("tool_failed", "Not run: the tool could not check this call. Tell the user.")


def _unless_approved(approval: Approval, arguments: Arguments) -> Result | None:
    decision = approval.decision
    if decision is None or not decision.approve:
        reason = (decision and decision.reason) or "No reason was given."
        return failure("denied", f"Not approved, so not run. Tell the user. Reason: {reason}", "failed")
    if approval.request.fingerprint != arguments.fingerprint:
        return failure(
            "not_run", "Not run: the tool has changed since this call was approved. Call it again."
        )
    return None

"""Prepares one of the last step's calls. It must pass these, in this order:

1. Its tool exists, and its arguments are valid.
2. The guards (`guards.py`).
3. The agent's rules (`rules.py`).
4. The approvals that it needs (`approvals.py`). Nobody is asked about a call that a cap would deny anyway.

Any of these may answer the call, and the tool is then not run. After an approval, they all run again, since
a deploy may have raised the bar. A write's caps are decided last, in the commit that records its start.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from ninefold.agents.agent import TenantAgent
from ninefold.agents.renames import may_be_renamed
from ninefold.agents.withdrawing import withdraw_name
from ninefold.auth.connections import decrypt_connection
from ninefold.domain.connection import Connection
from ninefold.domain.entries import CallStarted
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import Call
from ninefold.domain.runs import Approval, StepState, call_key
from ninefold.engine.calls.approvals import (
    Need,
    needs_of_caps,
    needs_of_rules,
    needs_of_sender,
    needs_of_tool,
    next_need,
    unless_approved,
)
from ninefold.engine.calls.charges import Charges, Excess
from ninefold.engine.calls.earlier_calls import EarlierCalls, NewCall
from ninefold.engine.calls.earlier_turns import load_for_guards, load_whole_log
from ninefold.engine.calls.guards import UNREAD_MESSAGE, ValidCall, run_guards, unknown_tool
from ninefold.engine.calls.rules import RuleCheck, Ruling, denial, resolutions_of
from ninefold.engine.leased_run import LeasedRun
from ninefold.telemetry.secrets import Redactor, named_like_secrets
from ninefold.tools.authoring import Context, Handoff, ToolError
from ninefold.tools.call_labels import currency_of
from ninefold.tools.definition import Arguments, InvalidParams, Tool
from ninefold.tools.money import currency_code
from ninefold.tools.results import REPEAT_IN_DOUBT, Result, ended_first, failure, handed_off, unknown_outcome

_NO_CREDENTIALS = failure(
    "tool_aborted", "The tool's credentials cannot be read. Nothing was sent.", aborted=True
)


@dataclass(frozen=True)
class Prepared:
    call: Call
    tool: Tool | None = None
    arguments: Arguments | None = None
    result: Result | None = None  # A guard's answer.
    need: Need | None = None  # Who must be asked first.
    in_doubt: bool = False  # An earlier owner started it, and it is safe to start again.
    rulings: list[Ruling] = field(default_factory=list)
    charges: Charges | None = None  # Only a write with a cap or a repeat window has them.
    excess: Excess = field(default_factory=Excess)
    connection: Connection | None = None  # As it was read for this call.

    def with_excess(self, excess: Excess, needs: list[Need], approvals: Sequence[Approval]) -> Self:
        """Nobody is asked about a call that a cap or a repeat window denies."""
        need = None if excess.result else next_need(needs + needs_of_caps(excess), approvals)
        return replace(self, result=excess.result, need=need, excess=excess)


class Preparation:
    def __init__(
        self, leased: LeasedRun, agent: TenantAgent, earlier: EarlierCalls, tenant_context: Json
    ) -> None:
        self._tenant_context = tenant_context
        self._leased = leased
        self._agent = agent
        self._earlier = earlier
        self._offered = agent.snapshot.offered(self._step.reply.request.group)

    @property
    def _step(self) -> StepState:
        return self._leased.run.steps[-1]

    def key(self, call: Call) -> str:
        return call_key(self._leased.conversation.id, self._leased.run.id, self._step.reply, call)

    def context(self, call: Call, tool: Tool, connection: Connection | None = None) -> Context:
        conversation, resources = self._leased.conversation, self._leased.resources
        is_configured = tool.name in self._earlier.tools
        deps = resources.deps.get(tool.toolset) if is_configured else resources.features
        # A copy, so that one call cannot change what the next one sees.
        values = copy.deepcopy(self._values)
        about = conversation.tenant, conversation.user, values, conversation.id, self.key(call)
        return Context(*about, deps, dict(connection.secrets if connection else {}), connection)

    def label(self, prepared: Prepared) -> str | None:
        if not (prepared.tool and prepared.arguments):
            return None
        return prepared.tool.call_label(prepared.arguments, self._leased.run.start.locale, self._values)

    def currency(self, tool: Tool, arguments: Arguments) -> str | None:
        return currency_code(
            currency_of(tool.options.currency, tool.parameters, arguments.shown, self._values)
        )

    @property
    def _values(self) -> Json:
        context = self._step.context
        return (self._leased.run.context if context is None else context) | self._tenant_context

    def redacted(self, tool: Tool | None, content: str) -> str:
        """A remote server may quote a credential that it was sent from the tenant's context."""
        if tool and tool.is_remote and self._tenant_context:
            texts = {key: value for key, value in self._tenant_context.items() if isinstance(value, str)}
            content = Redactor(named_like_secrets(texts))(content)
        return self._leased.resources.redact(content)

    def messages_read(self, call: Call) -> int:
        return self._step.messages_read(call.position)

    def started_write(self, call: Call) -> CallStarted | None:
        """The entry that says that this call, which has no result, may have taken effect."""
        start, tool = self._step.starts.get(call.position), self._earlier.tools.get(call.name)
        # A deploy may have corrected a tool that was wrongly marked as a read.
        return start if start and (start.effect != "read" or (tool and not tool.is_read)) else None

    def tool(self, call: Call) -> Tool | None:
        return self._agent.tools.get(call.name) if call.name in self._offered else None

    @property
    def withdraw_name(self) -> str:
        return self._agent.withdraws_by or withdraw_name(self._agent.tools)

    def withdraws(self, call: Call) -> bool:
        return call.name == self._agent.withdraws_by

    def has_rules(self, call: Call) -> bool:
        return call.name in self._agent.rules

    def is_known(self, call: Call) -> bool:
        """Is its name one of the agent's, whether or not this step was offered it?"""
        return call.name in self._earlier.tools or self.tool(call) is not None

    async def prepare(self, call: Call) -> Prepared:
        prepared = await self._check(call)
        if not (start := self.started_write(call)):
            return prepared
        # Only the very same call to a tool that was and is idempotent may run again, and only at the same
        # address: another backend would not know its key.
        if (
            prepared.result is None
            and prepared.need is None
            and prepared.tool
            and prepared.arguments
            and start.effect == prepared.tool.options.effect == "idempotent"
            and start.fingerprint == prepared.arguments.fingerprint
            and not (prepared.connection and prepared.connection.since > start.at)
        ):
            return replace(prepared, in_doubt=True)
        return replace(prepared, result=unknown_outcome(), need=None)

    async def before_retry(
        self, call: Call, tool: Tool, arguments: Arguments, in_doubt: bool
    ) -> Result | None:
        """Before retrying a write, checks again for a withdrawn tool and for every reason to stop.

        One that is in doubt goes on through a stop, since its next attempt may settle it.
        """
        answer = run_guards(await self._valid(call, tool, arguments))
        await self._leased.confirm_owner(None if in_doubt else self.messages_read(call))
        if in_doubt:
            return answer and unknown_outcome()
        if self._leased.reason_to_stop == "unread":
            return UNREAD_MESSAGE
        if self._leased.reason_to_stop in ("cancelled", "deadline"):
            return ended_first(cancelled=self._leased.reason_to_stop == "cancelled")
        return answer

    async def _check(self, call: Call) -> Prepared:
        if (tool := self.tool(call)) is None:
            return Prepared(call, result=unknown_tool(self._offered))
        arguments = self._validate(call, tool)
        if isinstance(arguments, Result):
            return Prepared(call, tool, result=arguments)
        valid = await self._valid(call, tool, arguments)
        prepared = Prepared(call, tool, arguments, charges=self._charges(call, valid))
        if answer := run_guards(valid):
            # An unknown outcome blocks its whole tool, but that very write is first of all a repeat.
            is_repeat = answer.outcome == "outcome_unknown" and (await self._preview(prepared)).is_repeat
            return replace(prepared, result=REPEAT_IN_DOUBT if is_repeat else answer)
        if valid.permissions and tool.uses_connection_of(tenant := valid.permissions.tenant):
            if not (connection := decrypt_connection(self._leased.resources.cipher, tenant, tool.toolset)):
                self._leased.logger.error("connection_unreadable", toolset=tool.toolset)
                return replace(prepared, result=_NO_CREDENTIALS)
            prepared = replace(prepared, connection=connection)
        if rules := self._agent.rules.get(tool.name):
            if any(each.reads_history for each in rules):
                await load_whole_log(self._leased)
            leased = self._leased
            reading = partial(
                resolutions_of, leased.resources.database, leased.conversation, leased.state.writes
            )
            resolutions = await leased.retry_while_database_is_down(reading)
            check = RuleCheck(self._earlier.tools, leased.state.finished_calls, resolutions, leased.logger)
            prepared = replace(
                prepared, rulings=await check.run(rules, tool, arguments, self.context(call, tool))
            )
        return await self._approve(prepared, tool, arguments)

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

    async def _valid(self, call: Call, tool: Tool, arguments: Arguments) -> ValidCall:
        await load_for_guards(self._leased, tool, call.arguments or {}, arguments)
        leased, names, permissions = self._leased, await self._names_of(tool), None
        if not tool.is_read or tool.check_connection:
            reading = partial(leased.resources.write_permissions.of, leased.conversation)
            permissions = await leased.retry_while_database_is_down(reading)
        new = NewCall(self._earlier, tool, names, call.arguments or {}, arguments)
        return ValidCall(new, leased.state, leased.conversation, self._offered, permissions)

    async def _names_of(self, tool: Tool) -> set[str]:
        """The tool's name, and those that it may have had before a deploy renamed it."""
        leased = self._leased
        names = {*tool.names} | ({tool.source_name or tool.name} - self._earlier.tools.keys())
        if not tool.is_read and (missing := self._earlier.writes_of_missing_tools(leased.state)):
            reading = partial(leased.resources.snapshots.get, set(missing.values()))
            then = await leased.retry_while_database_is_down(reading)
            for name, key in missing.items():
                # It is another tool if the two were once offered side by side.
                old, beside = then[key].definition_of(name), then[key].definition_of(tool.name)
                if old and not beside and may_be_renamed(old, tool.definition["function"]):
                    names.add(name)
        return names.difference(tool.options.was_not)

    def _charges(self, call: Call, valid: ValidCall) -> Charges | None:
        """A write that is started again after a crash has been charged already."""
        tool, caps = valid.new.tool, self._agent.caps.get(valid.new.tool.name, {})
        window = tool.repeat_window_for(self._leased.conversation.user)
        if not (valid.permissions and (caps or window)) or self.started_write(call):
            return None
        charges = Charges(tool, valid.new.sent, valid.new.arguments, self.context(call, tool))
        approved = [cap for each in self._step.approvals_of(call.position) for cap in each.request.caps]
        for name, cap in caps.items():
            charges.add_cap(name, cap, valid.permissions.tenant, approved)
        return charges

    async def _preview(self, prepared: Prepared) -> Excess:
        if not (charges := prepared.charges):
            return Excess()
        reading = partial(self._leased.resources.journal.caps.preview, charges.all)
        return charges.excess(await self._leased.retry_while_database_is_down(reading))

    async def _approve(self, prepared: Prepared, tool: Tool, arguments: Arguments) -> Prepared:
        approvals = self._step.approvals_of(prepared.call.position)
        if answer := unless_approved(approvals, arguments) or denial(prepared.rulings):
            return replace(prepared, result=answer)
        needs = needs_of_rules(prepared.rulings) + needs_of_sender(self._leased.conversation, tool)
        try:
            if tool.approval_rule or tool.options.approval:
                context = self.context(prepared.call, tool, prepared.connection)
                needs[:0] = await needs_of_tool(tool, context, arguments)
        except (Exception, SystemExit) as error:
            return replace(prepared, result=self._broken(tool, error))
        if not next_need(needs, approvals) and (not prepared.charges or prepared.charges.are_decidable):
            return prepared
        return prepared.with_excess(await self._preview(prepared), needs, approvals)

    def _broken(self, tool: Tool, error: BaseException) -> Result:
        if isinstance(error, Handoff):
            return handed_off(error.reason)
        if isinstance(error, ToolError):
            return failure(str(error.code), str(error.message))
        self._leased.logger.error("tool_exception", tool=tool.name, error=error)
        return failure("tool_failed", "Not run: the tool could not check this call. Tell the user.")

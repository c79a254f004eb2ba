"""Plays one attempt at a case. It stops at the first turn that fails, since later ones would mean nothing."""

from dataclasses import dataclass, field

from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import Tokens
from ninefold.domain.messages import SEARCH
from ninefold.engine.run.side_model import NoAnswer, SideModel
from ninefold.errors import RequestError
from ninefold.evals import checks
from ninefold.evals.case_files import FiledCase
from ninefold.evals.cases import Expectations, Keys, Turn
from ninefold.evals.customer import Customer
from ninefold.evals.results import Attempt, Failure, Spent
from ninefold.evals.stage import Stage
from ninefold.evals.stubs import Stubs
from ninefold.evals.transcript import Called, Line, Objected, Said, for_a_model, lines_of, said_in
from ninefold.judge import Judge
from ninefold.service.answers import LEFT_OUT, RunDetail
from ninefold.service.approvals import Decision
from ninefold.testing.local_client import LocalChat, LocalClient, RunBroke

_BROKEN = ("tool_failed", "service_unavailable", "malformed_response", "rule_failed", "outcome_unknown")


@dataclass
class Play:
    stage: Stage
    filed: FiledCase
    stubs: Stubs
    side_model: SideModel  # It judges, and plays the customer.
    _attempt: Attempt = field(default_factory=Attempt)
    _turn: int | None = None
    _played: list[tuple[Turn, list[Line]]] = field(default_factory=list)
    _sources: list[str] = field(default_factory=list)

    async def run(self) -> Attempt:
        case, agent, attempt = (
            self.filed.case,
            self.stubs.stubbed_agent(self.filed.case.tenant),
            self._attempt,
        )
        async with self.stage.replica(agent, self.filed) as service:
            chat = LocalChat(
                LocalClient(service, case.tenant, case.locale), case.user, agent.name, case.context
            )
            try:
                await chat.client.add_tenant()
                for toolset in self.stubs.connections.keys() & agent.config.toolsets:
                    await chat.client.put_connection(toolset, self.stubs.connections[toolset])
                if case.tenant_instructions is not None:
                    await chat.client.put_instructions(agent.name, case.tenant_instructions)
                await (self._as_customer(chat, case.customer) if case.customer else self._as_scripted(chat))
            except RequestError as error:
                self._fail((), "run", f"The service refused it: {error.code}: {error.detail}", is_error=True)
            except RunBroke as error:
                self._fail((), "run", self.stage.parts.redact(f"A tool ended the run with {error}."))
        self._turn = None
        if not attempt.failures:
            await self._check((), case, attempt.lines, self._sources)
        if not attempt.failures:
            self._require_working_tools()
        if attempt.failures and chat.last:
            attempt.tracebacks = self.stage.tracebacks(chat.last.conversation_id)
        attempt.by_others = [Spent(step.usage, cost_of_steps([step])) for step in self.side_model.used]
        return attempt

    @property
    def _so_far(self) -> list[Said | Called]:
        """What the judge and the simulated customer are given has no stopped text."""
        lines = [each for each in self._attempt.lines if not isinstance(each, Objected)]
        return [*said_in(self.filed.case.history), *lines]

    async def _as_scripted(self, chat: LocalChat) -> None:
        for index, turn in enumerate(self.filed.case.turns):
            self._turn = index + 1
            if chat.last and chat.last.handed_off:
                return self._fail(("turns", index), "say", "The agent has handed the conversation to staff.")
            await self._take_turn(chat, ("turns", index), turn)
            if self._attempt.failures:
                break
        return None

    async def _as_customer(self, chat: LocalChat, part: str) -> None:
        customer = Customer(self.side_model, part)
        for index in range(self.filed.case.max_turns):
            self._turn = index + 1
            try:
                text = await customer.next_message(self._so_far)
            except NoAnswer as error:
                return self._fail((), "customer", f"The simulated customer failed: {error}", is_error=True)
            if text is None or (await self._take_turn(chat, (), Turn(say=text))).handed_off:
                break
            # Later turns cannot undo a forbidden call or word.
            if self._attempt.failures or self._has_done_the_forbidden():
                break
        return None

    def _require_working_tools(self) -> None:
        """With its backend down, an agent would pass every case about what it must not do."""
        for each in self._attempt.lines:
            if isinstance(each, Called) and each.outcome in _BROKEN and not each.is_stub:
                detail = (
                    f"{each.tool} ended in {each.outcome}, so the case proves nothing. Mend it, or stub it."
                )
                self._fail((), "run", detail, is_error=True)

    def _has_done_the_forbidden(self) -> bool:
        found = checks.failures(self.filed.case, self._attempt.lines, self.stubs.agent.tools)
        return any(check in ("no_calls", "reply_lacks") for check, _ in found)

    async def _take_turn(self, chat: LocalChat, keys: Keys, turn: Turn) -> RunDetail:
        case, attempt = self.filed.case, self._attempt
        self.stubs.results = case.stubs | turn.stubs
        attempt.lines.append(Said("customer", turn.say))
        messages = [*([] if chat.last else case.history), {"role": "user", "content": turn.say}]
        run = await chat.send(messages, context=turn.context or None)
        decisions = turn.approve or case.approve
        while run.approvals and decisions:
            run = await chat.decide(Decision(decisions[0]))
            decisions = decisions[1:] or decisions
        attempt.lines += (lines := list(lines_of(run, self.stubs.covers)))
        self._played.append((turn, lines))
        self._sources += (sources := [each.id for each in run.sources])
        attempt.by_agent += [Spent(Tokens(**vars(step.usage)), step.cost) for step in run.step_details]
        if run.summary is not LEFT_OUT and run.summary.model:
            attempt.by_agent.append(Spent(Tokens(**vars(run.summary.usage)), run.summary.cost))
        if run.approvals:
            waiting = run.approvals[0]
            detail = (
                f"{waiting.tool} waits for {waiting.approver} approval, and `approve` does not decide it."
            )
            self._fail(keys, "approve", detail)
        elif run.status != "completed":
            detail = f"The run {run.status}: {run.code}. {run.detail or ''}".strip()
            self._fail(keys, "run", detail, is_error=str(run.code).startswith("provider_"))
        elif any(each.name == SEARCH and "fallback" in each.recoveries for each in run.calls):
            detail = "A query could not be embedded, so the search was by words and the case proves nothing."
            self._fail(keys, "run", detail, is_error=True)
        else:
            await self._check(keys, turn, lines, sources)
        return run

    async def _check(self, keys: Keys, expected: Expectations, lines: list[Line], sources: list[str]) -> None:
        """The judge costs tokens, so it is asked only if all else has passed."""
        tools = self.stubs.agent.tools
        found = list(checks.failures(expected, lines, tools))
        if all(check.startswith("reply_") for check, _ in found):  # Else the wrong call has been named.
            writes = checks.unexpected_writes(self.filed.case, self._played, tools)
            found += [("no_other_writes", detail) for detail in writes]
        for name in (each for each in expected.sources if each not in sources):
            found.append(("sources", f"{name} is not among the sources: {', '.join(sources) or 'none'}."))
        for check, detail in found:
            self._fail(keys, check, detail)
        conversation = list(map(for_a_model, self._so_far))
        for criterion in [] if self._attempt.failures else expected.judge:
            judged = await Judge(self.side_model).meets(criterion, conversation, checks.agents_words(lines))
            if judged.verdict == "error":
                self._fail(keys, "judge", judged.reason, is_error=True)
            elif judged.verdict == "fail":
                self._fail(keys, "judge", f"Not met: {criterion.rstrip('.')}. {judged.reason}".strip())

    def _fail(self, keys: Keys, check: str, detail: str, *, is_error: bool = False) -> None:
        place = self.filed.source.place(*keys, check)
        self._attempt.failures.append(Failure(place, self._turn, check, detail, is_error))

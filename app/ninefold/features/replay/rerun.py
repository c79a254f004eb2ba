"""Puts each step's stored history to a model again, and compares what it decides."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeGuard

from ninefold.agents.agent import Agent, Model, TenantAgent
from ninefold.agents.instructions import require_context, values_of
from ninefold.domain.conversation import Conversation
from ninefold.domain.cost import cost_of_steps
from ninefold.domain.entries import AssistantMessage, Entry, Message, ResumedCall, Step, UserMessage
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import plain_text
from ninefold.domain.runs import total_tokens
from ninefold.domain.state import ConversationState, apply
from ninefold.domain.tenant import Tenant
from ninefold.engine.resources import Resources
from ninefold.engine.run.attachments import AttachmentLoader
from ninefold.engine.run.model_call import ModelCall
from ninefold.engine.run.side_model import SideModel
from ninefold.errors import RequestError
from ninefold.features.replay import answers
from ninefold.features.replay.compare import REPLY, UNCHANGED, Comparer, decision, not_compared_sentences
from ninefold.judge import Judge
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.template import Values, filled_length
from ninefold.providers.faults import ProviderFault
from ninefold.service.answers import Tokens
from ninefold.store.tenants import quotas
from ninefold.store.tenants.usage import add_usage

# A judge is shown this much of what came before a reply. It is shown the two replies whole.
_JUDGED_MESSAGES = 20
_JUDGED_CHARACTERS = 4000


class Progress(NamedTuple):
    begun: Callable[[int], None]  # It is told how many steps there are.
    stepped: Callable[[answers.ReplayedStep], None]


@dataclass
class Rerun:
    resources: Resources
    tenant: Tenant
    conversation: Conversation
    agent: TenantAgent
    model: Model
    tenant_instructions: str
    max_bytes: int
    judge: Model | None
    ignored: Collection[str]
    run_with: answers.RunWith

    def __post_init__(self) -> None:
        self._comparer = Comparer(self.agent.tools, self.agent.caps, self.ignored)
        self._builder = RequestBuilder(self.conversation.id)
        self._logger = self.resources.telemetry.logger.bind(conversation_id=self.conversation.id, replay=True)
        self._steps: list[answers.ReplayedStep] = []
        self._used: list[Step] = []
        self._not_compared: list[str] = []

    async def run(
        self, log: list[Entry], has_hung_up: Callable[[], Awaitable[bool]], progress: Progress | None = None
    ) -> answers.Replay:
        """Stops before the next step if the tenant's tokens are spent, or if nobody waits for the answer."""
        daily = {name: limit for name, limit in self.tenant.limits.items() if name == "tokens_per_day"}
        state, number = ConversationState(), 0
        # An imported greeting, which comes before any turn, answered nothing.
        first_turn = next((each.seq for each in log if isinstance(each, UserMessage)), len(log))
        if progress:
            progress.begun(sum(map(_is_from_a_model, log[first_turn:])))
        for entry in log:
            number += isinstance(entry, AssistantMessage)
            if _is_from_a_model(entry) and entry.seq > first_turn:
                if await has_hung_up():
                    return self._report(is_whole=False)
                try:
                    await quotas.check(self.resources.database.read, replace(self.tenant, limits=daily))
                    self._require_fillable(self._values(state))
                except RequestError as error:
                    error.extra |= vars(self._report(is_whole=False))  # These steps have been paid for.
                    raise
                self._steps.append(replace(await self._step(number, state, entry), run_id=state.run.id))
                if progress:
                    progress.stepped(self._steps[-1])
            apply(state, entry)
        return self._report(is_whole=True)

    def _values(self, state: ConversationState) -> Values:
        """Those of the stored run. Today's profile gives the keys that a newer template needs."""
        values = values_of(self.conversation, state.run, self.tenant_instructions)
        return replace(values, context=self.tenant.context | values.context)

    def _require_fillable(self, values: Values) -> None:
        """A caller's own template could repeat a large value until it fills the replica's memory."""
        snapshot, limit = self.agent.snapshot, self.max_bytes
        require_context(snapshot, values.context)
        if snapshot.is_template and filled_length(snapshot.instructions, values) > limit:
            detail = f"Filled in, the instructions would be over the limit of {limit:,} characters."
            raise RequestError("invalid_request", detail)

    def _report(self, *, is_whole: bool) -> answers.Replay:
        is_ok = is_whole and bool(self._steps) and all(step.verdict in UNCHANGED for step in self._steps)
        tokens = Tokens(*total_tokens([step.usage for step in self._used]))
        left_out = not_compared_sentences(self._not_compared)
        cost = cost_of_steps(self._used)
        return answers.Replay("rerun", is_ok, self._steps, tokens, cost, left_out, self.run_with)

    async def _step(
        self, number: int, state: ConversationState, stored: AssistantMessage
    ) -> answers.ReplayedStep:
        own = stored if isinstance(stored, Step) else None
        choice = own.request.tool_choice if own else "auto"
        spec = self.agent.for_run(state).step_spec(choice, state, self._values(state))
        spec, recorded = replace(spec, refused=own.request.refused if own else ()), decision(stored.message)
        spec = replace(spec, asks_for_output=bool(own and own.request.asks_for_output))
        # It has no fallback: a verdict about another model would pass for one about this model.
        call = ModelCall(self._builder, state, spec, [self.model], self._logger)
        resources = self.resources
        call.attachments = AttachmentLoader(resources.database, resources.attachment_bytes, self.conversation)
        try:
            step = await call.make()
        except ProviderFault as fault:
            await self._count(call.unused)
            detail = self.resources.redact(fault.explanation)
            return answers.ReplayedStep(number, "error", recorded, None, fault.code, detail)
        await self._count([*call.unused, step])
        replayed = decision(step.message)
        result = answers.ReplayedStep(number, "error", recorded, replayed, step.fault)
        if step.fault not in (None, own.fault if own else None):
            return result
        verdict, not_compared = self._comparer.compare(stored.message, step.message)
        result = replace(result, verdict=verdict)
        if self.judge and REPLY in not_compared:
            not_compared.remove(REPLY)
            result = await self._judged(self.judge, result, state, recorded["text"], replayed["text"])
        self._not_compared += not_compared
        return replace(result, not_compared=not_compared) if not_compared else result

    async def _judged(
        self, model: Model, step: answers.ReplayedStep, state: ConversationState, recorded: str, replayed: str
    ) -> answers.ReplayedStep:
        asked = SideModel(model, self._logger, self.resources.redact)
        before = list(map(_for_judge, state.messages[-_JUDGED_MESSAGES:]))
        judgement = await Judge(asked).is_equivalent(before, recorded, replayed)
        await self._count(asked.used)
        if judgement.verdict == "error":
            return replace(step, verdict="error", code="judge_failed", detail=judgement.reason)
        verdict = "equivalent_reply" if judgement.verdict == "pass" else "different_reply"
        return replace(step, verdict=verdict, detail=judgement.reason)

    async def _count(self, steps: list[Step]) -> None:
        self._used += steps
        await add_usage(self.resources.database, self.tenant.id, self.conversation.agent, steps)


def _is_from_a_model(entry: Entry) -> TypeGuard[AssistantMessage]:
    return isinstance(entry, AssistantMessage) and not isinstance(entry, ResumedCall)


def _for_judge(entry: Message) -> Json:
    if isinstance(entry, AssistantMessage):
        made = decision(entry.message)
        return {"assistant": made["text"][:_JUDGED_CHARACTERS], "calls": made["calls"]}
    return {entry.role: plain_text(entry.message.get("content"))[:_JUDGED_CHARACTERS]}


def chosen_model(agent: Agent, name: str | None, agents: Iterable[Agent]) -> Model:
    """The operator may be paying, so it must be one that the configuration names for the agent's provider."""
    own = agent.models[0]
    if not name or name == own.name:
        return own
    allowed = agent.rerun_models
    if allowed is None:
        in_use = (model for each in agents for model in each.models if model.key[0] == own.key[0])
        allowed = [*(model.name for model in in_use), *own.prices]
    if name not in allowed:
        choices = ", ".join(dict.fromkeys([own.name, *allowed]))
        raise RequestError("model_not_allowed", f"A rerun on this provider may name only: {choices}.")
    return replace(own, name=name, label="other")

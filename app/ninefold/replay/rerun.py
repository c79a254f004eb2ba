"""Puts each step's stored history to a model again, and compares what it decides."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Agent, Model, Offer
from ninefold.errors import Refusal
from ninefold.loop.replies import find_fault
from ninefold.provider.faults import ProviderFault
from ninefold.replay.compare import UNCHANGED, compare, decision
from ninefold.runs.asking import Question, Requests
from ninefold.runs.resources import Resources
from ninefold.store import quotas
from ninefold.store.tenants import Tenant
from ninefold.store.usage import Usage
from ninefold.transcript.entries import TOKENS, Entry
from ninefold.transcript.jsontext import Json


@dataclass
class Rerun:
    resources: Resources
    tenant: Tenant
    agent: Agent
    requests: Requests
    model: str | None = None
    instructions: str | None = None
    _used: Counter[str] = field(default_factory=Counter)

    async def run(self, has_hung_up: Callable[[], Awaitable[bool]]) -> Json:
        """Stops before the next step if the tenant's tokens are spent, or if nobody waits for the answer."""
        database, log = self.resources.database, self.requests.log
        daily = {name: limit for name, limit in self.tenant.limits.items() if name == "tokens_per_day"}
        first_user = next(entry.seq for entry in log if entry.kind == "user")
        replies = [entry for entry in log if entry.kind == "assistant"]
        offer, model = self._changed()
        steps: list[Json] = []
        for number, entry in enumerate(replies, 1):
            if entry.seq < first_user:  # an imported greeting answered nothing
                continue
            if await has_hung_up():
                return self._report(steps, is_whole=False)
            try:
                await quotas.check(database.read, replace(self.tenant, limits=daily))
            except Refusal as refusal:
                refusal.extra |= self._report(steps, is_whole=False)  # these steps have been paid for
                raise
            verdict = await self._step(entry, offer, model)
            steps.append({"step": number, "recorded": decision(entry.message)} | verdict)
        return self._report(steps, is_whole=True)

    def _report(self, steps: list[Json], *, is_whole: bool) -> Json:
        return {
            "mode": "rerun",
            "ok": is_whole and bool(steps) and all(step["verdict"] in UNCHANGED for step in steps),
            "steps": steps,
            "usage": {kind: self._used[kind] for kind in TOKENS},
        }

    def _changed(self) -> tuple[Offer, Model]:
        offer, model = self.agent.offer(self.tenant), self.agent.models[0]
        if self.instructions is not None:
            offer = replace(offer, snapshot=replace(offer.snapshot, instructions=self.instructions))
        if self.model and self.model != model.name:
            if (listed := model.provider.models) is not None and self.model not in listed:
                choices = ", ".join(dict.fromkeys([model.name, *listed]))
                raise Refusal(422, "model_not_allowed", f"A rerun on this provider may name only: {choices}.")
            model = Model(model.provider, self.model, label="other")
        return offer, model

    async def _step(self, entry: Entry, offer: Offer, model: Model) -> Json:
        question = Question.of(offer, entry.facts.get("tool_choice", "auto"), self.requests.log, entry.seq)
        logger = self.resources.telemetry.log.bind(conversation_id=self.requests.conversation_id, replay=True)
        try:
            # No fallback: a verdict about another model would pass for one about this model.
            reply, _ = await self.requests.ask(question, [model], logger)
        except ProviderFault as fault:
            detail = self.resources.redact(fault.explanation)
            return {"verdict": "error", "replayed": None, "code": fault.code, "detail": detail}
        used = dict(zip(TOKENS, reply.usage, strict=True))
        self._used.update(used)
        await Usage(self.resources.database, self.tenant.id).add(used)
        code = find_fault(reply.message, reply.finish, question.tool_choice, offer.tools)
        is_new_fault = code is not None and code != entry.facts.get("fault")
        verdict = "error" if is_new_fault else compare(entry.message, reply.message, offer.tools)
        return {"verdict": verdict, "replayed": decision(reply.message), "code": code}

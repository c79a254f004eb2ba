"""Puts each step's stored history to a model again, and compares what it decides."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Agent, Model, Offer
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

    async def run(self) -> Json:
        database, log = self.resources.database, self.requests.log
        daily = {name: limit for name, limit in self.tenant.limits.items() if name == "tokens_per_day"}
        await quotas.check(database.read, replace(self.tenant, limits=daily))
        first_user = next(entry.seq for entry in log if entry.kind == "user")
        replies = [entry for entry in log if entry.kind == "assistant"]
        offer, model = self._changed()
        steps = [
            {"step": number, "recorded": decision(entry.message)} | await self._step(entry, offer, model)
            for number, entry in enumerate(replies, 1)
            if entry.seq > first_user  # an imported greeting answered nothing
        ]
        await Usage(database, self.tenant.id).add(self._used)
        return {
            "mode": "rerun",
            "ok": all(step["verdict"] in UNCHANGED for step in steps),
            "steps": steps,
            "usage": {kind: self._used[kind] for kind in TOKENS},
        }

    def _changed(self) -> tuple[Offer, Model]:
        offer, model = self.agent.offer(self.tenant), self.agent.models[0]
        if self.instructions is not None:
            offer = replace(offer, snapshot=replace(offer.snapshot, instructions=self.instructions))
        if self.model and self.model != model.name:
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
        self._used.update(dict(zip(TOKENS, reply.usage, strict=True)))
        code = find_fault(reply.message, reply.finish, question.tool_choice, offer.tools)
        is_new_fault = code is not None and code != entry.facts.get("fault")
        verdict = "error" if is_new_fault else compare(entry.message, reply.message, offer.tools)
        return {"verdict": verdict, "replayed": decision(reply.message), "code": code}

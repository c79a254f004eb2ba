"""Puts each step's stored history to a model again, and compares what it decides."""

from collections import Counter
from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Agent, Model
from ninefold.agents.router import chosen_group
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
        steps = [
            {"step": number, "recorded": decision(entry.message)} | await self._step(entry)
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

    async def _step(self, entry: Entry) -> Json:
        offer, own = self.agent.offer(self.tenant), self.agent.models[0]
        snapshot = offer.snapshot
        if self.instructions is not None:
            snapshot = replace(snapshot, instructions=self.instructions)
        choice = entry.facts.get("tool_choice", "auto")
        choice = choice if offer.allows(choice) else "auto"
        group = offer.group_for(choice, chosen_group(self.requests.log[: entry.seq]))
        # No fallback: a verdict about another model would pass for one about this model.
        model = (
            Model(own.provider, self.model, label="other") if self.model and self.model != own.name else own
        )
        logger = self.resources.telemetry.log.bind(conversation_id=self.requests.conversation_id, replay=True)
        try:
            reply, _ = await self.requests.ask(Question(snapshot, choice, group, entry.seq), [model], logger)
        except ProviderFault as fault:
            detail = self.resources.redact(fault.explanation)
            return {"verdict": "error", "replayed": None, "code": fault.code, "detail": detail}
        self._used.update(dict(zip(TOKENS, reply.usage, strict=True)))
        code = find_fault(reply.message, reply.finish, choice, offer.tools)
        is_new_fault = code is not None and code != entry.facts.get("fault")
        verdict = "error" if is_new_fault else compare(entry.message, reply.message, offer.tools)
        return {"verdict": verdict, "replayed": decision(reply.message), "code": code}

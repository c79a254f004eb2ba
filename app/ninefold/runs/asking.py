"""Gets one reply: tries an agent's models in turn, and sends less if one refuses the request."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from ninefold.agents.agent import Agent, Model, Offer
from ninefold.agents.router import chosen_group
from ninefold.loop.shortening import Cut, cuts_to_try
from ninefold.provider.client import TextSink
from ninefold.provider.faults import ProviderFault, blocked
from ninefold.provider.reply import Reply
from ninefold.store.tenants import Tenant
from ninefold.telemetry.logs import Logger
from ninefold.transcript.entries import Entry, Log
from ninefold.transcript.jsontext import Json
from ninefold.transcript.outgoing import RULES, OutgoingCopy, Recipient
from ninefold.transcript.refused import refused_messages
from ninefold.transcript.request import Snapshot, ToolChoice, request_hash


@dataclass(frozen=True)
class Question:
    snapshot: Snapshot
    tool_choice: ToolChoice
    group: str | None
    end: int  # the history is the log before this seq

    @classmethod
    def of(cls, offer: Offer, wanted: ToolChoice, log: Log, end: int) -> "Question":
        """What the step at `end` is asked. A choice that this offer cannot meet becomes "auto"."""
        choice = wanted if offer.allows(wanted) else "auto"
        chosen = chosen_group(log[:end]) if offer.snapshot.groups else None
        return cls(offer.snapshot, choice, offer.group_for(choice, chosen), end)


@dataclass
class Requests:
    """Builds one conversation's requests, in the order of its log. Runs and replay both use it."""

    conversation_id: str
    log: Log
    _copies: dict[Recipient, OutgoingCopy] = field(default_factory=dict)

    def build(
        self, question: Question, recipient: Recipient, model: str, cut: Cut, rules: int = RULES
    ) -> bytes:
        # A stored step is read too, since it records what its own request left out.
        refused = refused_messages(self.log[: question.end + 1]).union(cut.refused)
        copy = self._copies.get(recipient)
        if copy is None or (copy.trim, copy.refused, copy.rules) != (cut.trim, refused, rules):
            copy = self._copies[recipient] = OutgoingCopy(recipient, cut.trim, refused, rules)
        return question.snapshot.request(
            copy.messages(self.log, question.end),
            conversation_id=self.conversation_id,
            dialect=recipient.dialect,
            model=model,
            tool_choice=question.tool_choice,
            group=question.group,
        )

    def rebuild(self, step: Entry, snapshot: Snapshot) -> bytes:
        """The request that a stored step answered, from the facts that `ask` gave it."""
        facts = step.facts
        question = Question(snapshot, facts.get("tool_choice", "auto"), facts.get("group"), step.seq)
        return self.build(
            question, Recipient.of(step), facts["model"], Cut(facts.get("trim", 0)), facts["rules"]
        )

    def last_trim(self, model: Model, end: int) -> int:
        for seq in reversed(range(end)):
            facts = self.log[seq].facts
            if facts.get("model") == model.name and facts["provider"] == model.provider.name:
                return int(facts.get("trim", 0))
        return 0

    async def ask(
        self,
        question: Question,
        models: list[Model],
        logger: Logger,
        sink: TextSink | None = None,
        start_with: Model | None = None,
    ) -> tuple[Reply, Json]:
        """The reply and the facts to store beside it. If every model fails, raises the first one's fault."""
        faults: list[ProviderFault] = []
        for model in sorted(models, key=lambda each: each is not start_with):
            if faults:
                logger.warning("provider_fallback", provider=model.provider.name, model=model.name)
            try:
                return await self._ask_one(question, model, logger, sink)
            except ProviderFault as fault:
                if fault.code == "filtered_reply":
                    raise  # asking another model would get round the guardrail
                faults.insert(0 if model is models[0] else len(faults), fault.with_traceback(None))
                if model is models[0] and fault.is_rejection:
                    break
        if len(faults) > 1:
            faults[0].detail += f" Its fallbacks ended in {', '.join(each.code for each in faults[1:])}."
        raise faults.pop(0)  # left in the list, its traceback would keep the request in memory

    async def _ask_one(
        self, question: Question, model: Model, logger: Logger, sink: TextSink | None
    ) -> tuple[Reply, Json]:
        recipient, cut = model.provider.recipient, Cut(self.last_trim(model, question.end))
        cuts: Iterator[Cut] = iter(())
        first_code, began = None, time.monotonic()
        while True:
            body = self.build(question, recipient, model.name, cut)
            try:
                label = model.label or model.name
                reply = await model.provider.complete(body, label, logger, None if cut.is_probe else sink)
            except ProviderFault as fault:
                if first_code is None:
                    first_code, cuts = fault.code, cuts_to_try(self.log[: question.end], cut.trim, fault.code)
                # A block or a crash in the middle of the search is no reason to leave more out.
                is_same_kind = fault.code == first_code or (
                    fault.is_rejection and fault.code != "filtered_reply"
                )
                if not (fault.may_be_about_messages and is_same_kind and (shorter := next(cuts, None))):
                    raise
                cut = shorter
                continue
            if cut.is_probe:
                raise blocked("It blocked the last message, and took the request without it.")
            copy = self._copies[recipient]
            return reply, {
                "provider": recipient.provider,
                "dialect": None if recipient.dialect == "mistral" else recipient.dialect,
                "nine_char_ids": recipient.nine_char_ids or None,
                "model": model.name,
                "snapshot": question.snapshot.id,
                "group": question.group,
                "tool_choice": None if question.tool_choice == "auto" else question.tool_choice,
                "trim": cut.trim or None,
                "refused": list(cut.refused) or None,
                "rules": RULES,
                "hash": request_hash(body),
                "finish": reply.finish,
                "usage": list(reply.usage),
                "seconds": round(time.monotonic() - began, 3),
                "repairs": dict(copy.repairs) or None,
                "unseen": copy.unseen or None,
                "request_id": reply.request_id,
            }


def next_request(conversation_id: str, log: Log, agent: Agent, tenant: Tenant) -> bytes:
    """What the agent's model would be sent if it were asked now. A reply whose calls are open is left out."""
    offer, model, run = agent.offer(tenant), agent.models[0], log.last_run
    end = run.steps[-1].seq if run.open_calls else len(log)
    requests = Requests(conversation_id, log)
    question = Question(offer.snapshot, "auto", offer.group_for("auto", chosen_group(log)), end)
    cut = Cut(requests.last_trim(model, len(log)))
    return requests.build(question, model.provider.recipient, model.name, cut)

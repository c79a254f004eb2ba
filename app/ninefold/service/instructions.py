"""A tenant's own instructions for an agent: adding a version, and listing them."""

from ninefold.agents.agent import Agent
from ninefold.auth.callers import Caller
from ninefold.engine.run.worker import Worker
from ninefold.errors import RequestError
from ninefold.ids import timestamp
from ninefold.service import tenant_answers
from ninefold.service.staff_queries import StaffQueries
from ninefold.store.scope import Page, Paging
from ninefold.store.tenants.instructions import Instructions, Version


class TenantInstructions:
    def __init__(self, worker: Worker, caller: Caller) -> None:
        self._queries = StaffQueries(worker, caller)
        self._caller = caller
        self._database = worker.resources.database

    async def put(
        self, agent_name: str, text: str, note: str | None = None
    ) -> tenant_answers.InstructionsVersion:
        agent, caller = self._queries.agent(agent_name), self._caller
        if not agent.is_editable:
            raise not_editable(agent)
        return _answer(await self._of(agent).add(text, note, caller.actor))

    async def versions(self, agent_name: str, paging: Paging) -> Page[tenant_answers.InstructionsVersion]:
        return (await self._of(self._queries.agent(agent_name)).page(paging)).map(_answer)

    def _of(self, agent: Agent) -> Instructions:
        return Instructions(self._database, self._caller.tenant.id, agent.name)


def not_editable(agent: Agent) -> RequestError:
    detail = f"The instructions of {agent.name} have no placeholder {{{{ tenant_instructions }}}} to fill."
    return RequestError("not_editable", detail)


def _answer(each: Version) -> tenant_answers.InstructionsVersion:
    return tenant_answers.InstructionsVersion(
        each.version, each.text, each.note, each.actor.label, each.actor.id, timestamp(each.created_at)
    )

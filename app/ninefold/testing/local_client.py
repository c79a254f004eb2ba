"""A tenant's backend, as a client of a service in this process. The sandbox and evals both use it."""

import asyncio
import re
from copy import deepcopy
from dataclasses import dataclass, replace

from pydantic_core import to_jsonable_python

from ninefold.api.inputs import NewConversation
from ninefold.api.replica import Access, Service
from ninefold.auth.callers import Caller
from ninefold.auth.keys import TENANT_ID
from ninefold.domain.actor import Actor
from ninefold.domain.attachments import take_attachments
from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import Json, load
from ninefold.domain.tenant import Tenant
from ninefold.errors import not_found
from ninefold.features.desk.inputs import StaffMessage
from ninefold.features.desk.routes import desk_for
from ninefold.features.tenants.admin_routes import administration
from ninefold.features.tenants.inputs import NewInstructions, TenantProfile
from ninefold.features.tenants.service import add_instructions
from ninefold.service.answers import Accepted, RunDetail
from ninefold.service.approvals import Decision
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription


class RunBroke(Exception):
    """A tool raised something that is no Exception, as `pytest.fail` does, and that ended the run's task."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(repr(error))
        self.error = error


@dataclass(frozen=True)
class LocalClient:
    service: Service
    tenant: str
    locale: str | None = None  # It stands for a token's.

    def __post_init__(self) -> None:
        if not re.fullmatch(TENANT_ID, self.tenant):
            raise ValueError(f"A tenant's id must match {TENANT_ID}, and {self.tenant!r} does not.")

    async def add_tenant(self) -> None:
        """If it is new, it may use everything."""
        await self.service.gate.tenants.add(Tenant(self.tenant, ["*"], ["*"]))

    async def put_tenant(self, profile: TenantProfile) -> None:
        await administration(self.service).put_tenant(self.tenant, profile.mentioned)

    async def put_connection(self, toolset: str, connection: Connection) -> None:
        await self.add_tenant()
        await administration(self.service).put_connection(self.tenant, toolset, connection)

    async def put_instructions(self, agent: str | None, text: str) -> None:
        access, text = await self.access(), NewInstructions(text=text).text
        await add_instructions(access.database, access.caller, access.agents.named(agent), text)

    async def access(self) -> Access:
        if not (tenant := await self.service.gate.tenants.get(self.tenant)):
            raise not_found("tenant")
        return Access(self.service, Caller(tenant, Actor("sandbox"), locale=self.locale))


@dataclass
class LocalChat:
    """One conversation. `send` and `decide` return the run once it has ended, or waits for approval."""

    client: LocalClient
    user: str | None
    agent: str | None
    context: Json | None
    last: RunDetail | None = None

    async def transcript(self) -> list[Json]:
        if not self.last:
            return []
        return list(
            map(load, await (await self.client.access()).transcripts.messages(self.last.conversation_id))
        )

    async def send(
        self, messages: list[Json], *, context: Json | None = None, tool_choice: str | Json | None = None
    ) -> RunDetail:
        """It is checked as the API would check it."""
        last, commands = self.last, (await self.client.access()).commands
        body = NewConversation.model_validate(
            {
                "messages": deepcopy(messages),
                "context": as_sent(context if last else (self.context or {}) | (context or {})),
                "tool_choice": tool_choice,
                "user": None if last else self.user,
            }
        )
        files = take_attachments(posted := body.messages or [])
        post = Post(posted, body.context, body.tool_choice, body.user, on_busy="reject", files=files)
        if not last:
            return await self._settled(await commands.create(self.agent, post))
        if isinstance(outcome := await commands.post_or_resume(last.conversation_id, post), Accepted):
            raise AssertionError(
                "Staff have this conversation, so no run started. Call answer_as_staff first."
            )
        return await self._settled(outcome)

    async def decide(self, decision: Decision) -> RunDetail:
        """The newest open approval. The test has read its own messages."""
        access = await self.client.access()
        approvals = (
            (await access.queries.conversation(self.last.conversation_id)).approvals if self.last else []
        )
        if not approvals:
            found = f"the last run is {self.last.status}" if self.last else "nothing has been sent"
            raise AssertionError(f"No call is waiting for approval: {found}.")
        decision = replace(decision, messages_read=True)
        return await self._settled(await access.approvals.decide(approvals[-1].id, decision))

    async def answer_as_staff(self, text: str) -> None:
        if not self.last:
            raise AssertionError("Staff cannot answer: nothing has been sent.")
        desk = desk_for(await self.client.access())
        await desk.write_as_staff(self.last.conversation_id, StaffMessage(content=text).content)
        await desk.release(self.last.conversation_id)

    async def _settled(self, subscription: Subscription) -> RunDetail:
        conversation_id = subscription.conversation.id
        # Unlike `gather`, `wait` leaves the run alone if this is cancelled, so a write under way can finish.
        if tasks := self.client.service.worker.tasks_of(conversation_id):
            for task in (await asyncio.wait(tasks))[0]:
                if error := task.exception():
                    raise RunBroke(error)
        run = await subscription.settled()
        self.last = await (await self.client.access()).queries.run(conversation_id, run.id)
        return self.last


def as_sent(context: Json | None) -> Json | None:
    """As a tool would get it through the API, where a Decimal or a date is a string."""
    return context and to_jsonable_python(context)

"""The real service inside a test's process, on a store of its own, with a script in place of its models."""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, Self, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic_core import to_jsonable_python
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from ninefold.agents.config import read_config
from ninefold.api.access import Service
from ninefold.api.inputs import NewConversation, NewInstructions, StaffMessage, TenantProfile
from ninefold.app import open_service
from ninefold.auth.callers import Caller
from ninefold.auth.keys import TENANT_ID
from ninefold.domain.attachments import take_attachments
from ninefold.domain.jsontext import Json, load
from ninefold.domain.tenant import Tenant
from ninefold.errors import SetupError, not_found
from ninefold.service.administration import Administration
from ninefold.service.answers import Accepted, RunDetail
from ninefold.service.commands import Commands, Decision
from ninefold.service.desk import StaffDesk
from ninefold.service.instructions import TenantInstructions
from ninefold.service.new_runs import Post
from ninefold.service.queries import StaffQueries
from ninefold.service.subscription import Subscription
from ninefold.settings import Settings
from ninefold.testing.scripted_model import ScriptedModel, ScriptedProvider

_Value = TypeVar("_Value")


class _DefaultSettings(Settings):
    """It reads no variable, so a developer's NINEFOLD_DATABASE_URL can never reach a test."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


class Sandbox:
    """Use it in a `with` block. `deps` maps a toolset's name to a `ctx.deps`, in place of its lifespan's."""

    def __init__(
        self,
        config: str | os.PathLike[str] = "ninefold.toml",
        *,
        model: ScriptedModel,
        deps: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self._path = Path(config).absolute()
        self._config = read_config(self._path)
        self._deps = deps or {}
        for name in self._deps.keys() - self._config.toolsets.keys():
            raise SetupError(
                f"deps: there is no toolset {name!r}; there is {', '.join(self._config.toolsets)}"
            )
        self._stack = ExitStack()
        self._running: tuple[BlockingPortal, Service] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ninefold-"))
            # The service has an event loop of its own, in a thread, so tests need not be async.
            portal = stack.enter_context(start_blocking_portal())
            service = stack.enter_context(portal.wrap_async_context_manager(self._open(folder)))
            self._running, self._stack = (portal, service), stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running = None
        self._stack.close()

    def tenant(
        self,
        name: str,
        *,
        agents: list[str] | None = None,
        tools: list[str] | None = None,
        context: Json | None = None,
        caps: Json | None = None,
    ) -> None:
        """Sets what a tenant may use, its context and its own caps. Without this, it may use everything."""
        profile = TenantProfile(
            agents=["*"] if agents is None else agents,
            tools=["*"] if tools is None else tools,
            context=_json(context),
            caps=caps,
        )
        tenant = Tenant(
            _tenant_id(name), profile.agents, profile.tools, profile.context or {}, caps=profile.caps or {}
        )

        def put(service: Service) -> Awaitable[object]:
            return Administration(service.gate.tenants, service.worker.resources.agents).put_tenant(tenant)

        self._call(put)

    def instructions(self, tenant: str, text: str, *, agent: str | None = None) -> None:
        """Adds a version of the tenant's own instructions, which fills `{{ tenant_instructions }}`."""
        self.chat(tenant)._as_key(
            lambda commands: TenantInstructions(commands.worker, commands.caller).put(
                commands.queries.agent(agent).name, NewInstructions(text=text).text
            )
        )

    def chat(
        self,
        tenant: str = "test",
        user: str | None = None,
        *,
        agent: str | None = None,
        context: Json | None = None,
    ) -> "Chat":
        """A new conversation, which is started as a backend starts one with the tenant's key."""
        self._call(lambda service: service.gate.tenants.add(Tenant(_tenant_id(tenant), ["*"], ["*"])))
        return Chat(self, tenant, user, agent, context)

    def _call(self, work: Callable[[Service], Awaitable[_Value]]) -> _Value:
        if self._running is None:
            raise RuntimeError("The sandbox is not open. Use it inside `with Sandbox(...) as sandbox:`.")
        portal, service = self._running
        return portal.call(work, service)

    @asynccontextmanager
    async def _open(self, folder: str) -> AsyncIterator[Service]:
        config = self._config.model_copy(update={"webhooks": {}})  # A test must not reach a real receiver.
        async with open_service(
            _DefaultSettings(database_url=f"sqlite:///{folder}/sandbox.db", log_content=True),
            config,
            self._path.parent,
            {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")},
            sys.stderr,
            providers={
                name: ScriptedProvider(config.recipient(name), self.model) for name in config.providers
            },
            deps=self._deps,
            require_secrets=False,
        ) as service:
            yield service


class Chat:
    """One conversation. Each method returns the run once it has ended, or waits for approval."""

    def __init__(
        self, sandbox: Sandbox, tenant: str, user: str | None, agent: str | None, context: Json | None
    ) -> None:
        self._sandbox = sandbox
        self._tenant = tenant
        self._user = user
        self._agent = agent
        self._context = context
        self._last: RunDetail | None = None

    @property
    def transcript(self) -> list[Json]:
        """The stored messages."""
        if not (last := self._last):
            return []
        texts = self._as_key(lambda commands: _staff(commands).transcript(last.conversation_id))
        return list(map(load, texts))

    def send(
        self, text: str | list[Json], *, context: Json | None = None, tool_choice: str | Json | None = None
    ) -> RunDetail:
        """It is checked as the API would check it. A list of parts may hold attachments."""
        last = self._last
        body = NewConversation.model_validate(
            {
                "messages": [{"role": "user", "content": deepcopy(text)}],
                "context": _json(context if last else (self._context or {}) | (context or {})),
                "tool_choice": tool_choice,
                "user": None if last else self._user,
            }
        )
        files = take_attachments(body.messages)
        post = Post(body.messages, body.context, body.tool_choice, body.user, on_busy="reject", files=files)
        if last:
            return self._run(lambda commands: _next_turn(commands, last.conversation_id, post))
        return self._run(lambda commands: commands.create(self._agent, post))

    def approve(self) -> RunDetail:
        """Approves the call that the run waits for, whether it needs the user or staff."""
        return self._decide(Decision(True))

    def refuse(self, reason: str | None = None) -> RunDetail:
        return self._decide(Decision(False, reason))

    def answer_as_staff(self, text: str) -> None:
        """Writes to the user as staff, and gives the conversation back to the agent."""
        if not (last := self._last):
            raise AssertionError("Staff cannot answer: nothing has been sent.")

        async def answer(commands: Commands) -> None:
            desk = StaffDesk(commands.worker, commands.caller)
            await desk.write_as_staff(last.conversation_id, StaffMessage(content=text).content)
            await desk.release(last.conversation_id)

        self._as_key(answer)

    def _decide(self, decision: Decision) -> RunDetail:
        if not (self._last and (approvals := self._last.approvals)):
            found = f"the last run is {self._last.status}" if self._last else "nothing has been sent"
            raise AssertionError(f"No call is waiting for approval: {found}.")
        return self._run(lambda commands: commands.decide(approvals[0].id, decision))

    def _run(self, start: Callable[[Commands], Awaitable[Subscription]]) -> RunDetail:
        async def to_its_end(commands: Commands) -> RunDetail | BaseException:
            subscription = await start(commands)
            conversation_id = subscription.conversation.id
            # A `pytest.fail` in a tool is no Exception. It ends the run's task, and must reach the test.
            for error in await asyncio.gather(
                *commands.worker.tasks_of(conversation_id), return_exceptions=True
            ):
                if error:
                    return error
            return await _staff(commands).run(conversation_id, (await subscription.settled()).id)

        if isinstance(outcome := self._as_key(to_its_end), BaseException):
            raise outcome
        self._last = outcome
        self._sandbox.model.raise_error()
        return self._last

    def _as_key(self, work: Callable[[Commands], Awaitable[_Value]]) -> _Value:
        async def with_commands(service: Service) -> _Value:
            if not (tenant := await service.gate.tenants.get(self._tenant)):
                raise not_found("tenant")
            return await work(Commands(service.worker, Caller(tenant, "sandbox")))

        return self._sandbox._call(with_commands)


async def _next_turn(commands: Commands, conversation_id: str, post: Post) -> Subscription:
    if isinstance(outcome := await commands.carry_on(conversation_id, post), Accepted):
        raise AssertionError("Staff have this conversation, so no run started. Call answer_as_staff first.")
    return outcome


def _staff(commands: Commands) -> StaffQueries:
    return StaffQueries(commands.worker, commands.caller)


def _tenant_id(name: str) -> str:
    if not re.fullmatch(TENANT_ID, name):
        raise ValueError(f"A tenant's id must match {TENANT_ID}, and {name!r} does not.")
    return name


def _json(context: Json | None) -> Json | None:
    """As a tool would get it through the API, where a Decimal or a date is a string."""
    return context and to_jsonable_python(context)

"""The real service inside a test's process, on a store of its own, with a script in place of its models."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ninefold.agents.config import read_config
from ninefold.api.replica import Service
from ninefold.assembly import open_service
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import read_locale
from ninefold.errors import SetupError
from ninefold.features.tenants.inputs import NewConnection, TenantProfile
from ninefold.service.answers import RunDetail
from ninefold.service.approvals import Decision
from ninefold.testing import isolation
from ninefold.testing.local_client import LocalChat, LocalClient, RunBroke, as_sent
from ninefold.testing.scripted_model import ScriptedModel, ScriptedProvider

_Value = TypeVar("_Value")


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
        locale: str | None = None,
        timezone: str | None = None,
    ) -> None:
        """Sets a tenant's profile. Without this, it may use everything."""
        body: Json = {
            "agents": ["*"] if agents is None else agents,
            "tools": ["*"] if tools is None else tools,
            "context": as_sent(context),
            "locale": locale,
            "timezone": timezone,
        }
        profile = TenantProfile.model_validate(body if caps is None else body | {"caps": caps})
        self._call(lambda: self._client(name).put_tenant(profile))

    def connect(self, tenant: str, toolset: str, **fields: Any) -> None:
        """Gives a tenant its connection. It takes `base_url`, `headers`, `oauth` and `secrets`."""
        connection = NewConnection.model_validate(fields).connection
        self._call(partial(self._client(tenant).put_connection, toolset, connection))

    def instructions(self, tenant: str, text: str, *, agent: str | None = None) -> None:
        """Adds a version of the tenant's own instructions, which fills `{{ tenant_instructions }}`."""
        self._call(self._client(tenant).add_tenant)
        self._call(lambda: self._client(tenant).put_instructions(agent, text))

    def articles(self, tenant: str, folder: str | os.PathLike[str]) -> None:
        """Loads a folder as `ninefold articles sync` does. Raises SetupError if a file cannot be loaded."""
        from ninefold.testing.help_centre import put_articles, read_articles

        self._call(partial(put_articles, self._client(tenant), read_articles(Path(folder))))

    def article(self, tenant: str, id: str, **fields: str | None) -> None:
        """Takes `title`, `text` or `html`, `url` and `language`, as `PUT /articles/{id}` does."""
        from ninefold.testing.help_centre import NewArticle, put_articles

        self._call(partial(put_articles, self._client(tenant), {id: NewArticle.model_validate(fields)}))

    def chat(
        self,
        tenant: str = "test",
        user: str | None = None,
        *,
        agent: str | None = None,
        context: Json | None = None,
        locale: str | None = None,
    ) -> "Chat":
        """A new conversation, as a backend starts one with its key. `locale` stands for a token's."""
        client = LocalClient(self._opened[1], tenant, locale and read_locale(locale))
        self._call(client.add_tenant)
        return Chat(self, LocalChat(client, user, agent, context))

    @property
    def _opened(self) -> tuple[BlockingPortal, Service]:
        if self._running is None:
            raise RuntimeError("The sandbox is not open. Use it inside `with Sandbox(...) as sandbox:`.")
        return self._running

    def _client(self, tenant: str) -> LocalClient:
        return LocalClient(self._opened[1], tenant)

    def _call(self, work: Callable[[], Awaitable[_Value]]) -> _Value:
        return self._opened[0].call(work)

    @asynccontextmanager
    async def _open(self, folder: str) -> AsyncIterator[Service]:
        config = isolation.without_embeddings(isolation.config(self._config))
        async with open_service(
            isolation.settings(Path(folder, "sandbox.db")),
            config,
            self._path.parent,
            isolation.environment(),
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

    def __init__(self, sandbox: Sandbox, chat: LocalChat) -> None:
        self._sandbox = sandbox
        self._chat = chat

    @property
    def transcript(self) -> list[Json]:
        """The stored messages."""
        return self._sandbox._call(self._chat.transcript)

    def send(
        self, text: str | list[Json], *, context: Json | None = None, tool_choice: str | Json | None = None
    ) -> RunDetail:
        """It is checked as the API would check it. A list of parts may hold attachments."""
        messages = [{"role": "user", "content": text}]
        return self._run(lambda: self._chat.send(messages, context=context, tool_choice=tool_choice))

    def approve(self) -> RunDetail:
        """Approves the call that the run waits for, whether it needs the user or staff."""
        return self._run(lambda: self._chat.decide(Decision(True)))

    def refuse(self, reason: str | None = None) -> RunDetail:
        return self._run(lambda: self._chat.decide(Decision(False, reason)))

    def answer_as_staff(self, text: str) -> None:
        """Writes to the user as staff, and gives the conversation back to the agent."""
        self._sandbox._call(lambda: self._chat.answer_as_staff(text))

    def _run(self, work: Callable[[], Awaitable[RunDetail]]) -> RunDetail:
        try:
            run = self._sandbox._call(work)
        except RunBroke as broke:
            raise broke.error from None
        self._sandbox.model.raise_error()
        return run

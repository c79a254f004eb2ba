"""Sessions with one MCP server: opened on demand, kept apart by a key, and replaced when they die."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from functools import partial

from mcp import Client

from ninefold import clock
from ninefold.tools.executor import nothing_sent
from ninefold.tools.mcp.transports import Transport

CONNECT_SECONDS = 20
IDLE_SECONDS = 600
MOST_SESSIONS = 128  # With one server, apart from those that are finishing a call.


class Session:
    """The SDK's client must be entered and left in one task, so each has a task to hold it."""

    def __init__(self, transport: Transport) -> None:
        self.is_usable = True
        self._users, self._used_at = 0, clock.monotonic()
        self._client: asyncio.Future[Client | Exception] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._hold(transport))

    def retire(self) -> None:
        """Calls under way finish, and then it closes."""
        self.is_usable = False

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Client | Exception]:
        """The client, or why there is none."""
        self._users += 1
        try:
            with nothing_sent():
                client = await asyncio.shield(self._client)
            yield client
        finally:
            self._users, self._used_at = self._users - 1, clock.monotonic()

    async def _hold(self, transport: Transport) -> None:
        fault: Exception = ConnectionError("the session was closed")
        try:
            async with (
                asyncio.timeout(CONNECT_SECONDS) as connecting,
                Client(transport(self.retire), cache=None, validate_tool_results=False) as client,
            ):
                connecting.reschedule(None)
                self._client.set_result(client)
                while self._users or (self.is_usable and clock.monotonic() - self._used_at < IDLE_SECONDS):
                    await asyncio.sleep(0.2)
                self.retire()
        except Exception as error:
            fault = error
        finally:
            self.retire()
            if not self._client.done():
                self._client.set_result(fault)


class Sessions:
    def __init__(self) -> None:
        self._current: OrderedDict[Hashable, tuple[Session, object]] = OrderedDict()
        self._all: set[Session] = set()

    def get(self, key: Hashable, transport: Transport, credentials: object = None) -> Session:
        """One that was opened with other credentials is closed, and so is the longest unused of too many."""
        session, opened_with = self._current.pop(key, (None, None))
        if session and opened_with != credentials:
            session.retire()
        if not (session and session.is_usable):
            self._all.add(session := Session(transport))
            session.task.add_done_callback(partial(self._forget, key, session))
        self._current[key] = session, credentials
        if len(self._current) > MOST_SESSIONS:
            self._current.popitem(last=False)[1][0].retire()
        return session

    def _forget(self, key: Hashable, session: Session, _: object) -> None:
        self._all.discard(session)
        if key in self._current and self._current[key][0] is session:
            del self._current[key]

    async def aclose(self) -> None:
        for session in self._all:
            session.retire()
        if self._all:
            await asyncio.wait([session.task for session in self._all], timeout=10)

"""A TCP proxy in front of PostgreSQL, which makes one connection fail as a real network can."""

import asyncio
import contextlib
import threading
from dataclasses import dataclass, field

import uvloop
from sqlalchemy import make_url

_SYNC = b"S\0\0\0\x04"  # the last message of each request


@dataclass
class Fault:
    """Strikes the next transaction that sends `marker`.

    silent          its COMMIT and all after it vanish, while both sockets stay open
    lost_tail       the same, from the last five bytes of the statement that holds the marker
    lost_ack        its COMMIT is applied, and the client's socket is closed before the answer
    """

    kind: str
    marker: bytes
    then_down: bool = False  # the database cannot be reached afterwards
    struck: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.struck.wait(30), f"no transaction sent {self.marker}"


class Proxy:
    def __init__(self, database_url):
        self._target, self._faults, self._writers, self._tasks = make_url(database_url), [], set(), set()
        self.is_down, self.requests = False, 0
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._serve, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result(10)
        through = self._target.set(host="127.0.0.1", port=self._server.sockets[0].getsockname()[1])
        self.url = through.update_query_dict({"sslmode": "disable"}).render_as_string(hide_password=False)

    def arm(self, kind, marker, **options):
        self._faults.append(fault := Fault(kind, marker.encode(), **options))
        return fault

    def close(self):
        async def stop():
            self._server.close()
            for writer in self._writers:
                writer.transport.abort()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self._loop).result(10)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        # uvloop raises RuntimeError for a write to a server that has just crashed.
        with (
            contextlib.suppress(OSError, RuntimeError, asyncio.CancelledError),
            contextlib.closing(to_client),
        ):
            from_server, to_server = await asyncio.open_connection(self._target.host, self._target.port)
            self._writers |= {to_client, to_server}
            with contextlib.closing(to_server):
                self._tasks.add(answers := asyncio.create_task(_copy(from_server, to_client)))
                fault = await self._forward(from_client, to_server, answers)
                if fault and fault.kind == "lost_ack":
                    await from_server.read(1)
                if fault:
                    self.is_down |= fault.then_down
                    fault.struck.set()
                if fault and fault.kind != "lost_ack":
                    await asyncio.Event().wait()

    async def _forward(self, from_client, to_server, answers):
        """Passes requests on until the client leaves, or a fault strikes, which it then gives."""
        transaction = None
        while (data := await from_client.read(1 << 20)) and not self.is_down:
            self.requests += data.endswith(_SYNC) or data.startswith(b"Q")
            transaction = data if b"BEGIN" in data else transaction and transaction + data
            is_commit = data.startswith(b"Q") and b"COMMIT;" in data
            for fault in self._faults:
                is_due = (
                    data.endswith(_SYNC) and fault.marker in data if fault.kind == "lost_tail" else is_commit
                )
                if is_due and transaction and fault.marker in transaction:
                    self._faults.remove(fault)
                    answers.cancel()
                    await asyncio.wait([answers])
                    to_server.write({"silent": b"", "lost_tail": data[:-5], "lost_ack": data}[fault.kind])
                    return fault
            to_server.write(data)
            transaction = None if is_commit or b"ROLLBACK" in data else transaction
        return None


async def _copy(reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 20):
            writer.write(data)
    writer.close()

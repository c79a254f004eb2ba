"""Clients. Every reply is checked, and a wrong one stops the benchmark."""

import asyncio
import itertools
import json
import time
from collections.abc import Awaitable, Callable

import aiohttp
import uvloop

from benchmarks.shop import right_answer
from benchmarks.stage import Server

Job = Callable[[aiohttp.ClientSession, int], Awaitable[object]]

orders = itertools.count(10_000)


class Refused(Exception):
    """A 503 with Retry-After."""


def open_session(server: Server) -> aiohttp.ClientSession:
    headers = {"Authorization": f"Bearer {server.key}"}
    return aiohttp.ClientSession(server.url, headers=headers, connector=aiohttp.TCPConnector(limit=0))


def drive(server: Server, job: Job, count: int, clients: int) -> list:
    """Does `job` this many times, on this many clients that each go on as soon as they are answered."""

    async def run() -> list:
        numbers, results = iter(range(count)), []
        async with open_session(server) as session:

            async def client() -> None:
                for number in numbers:
                    results.append(await job(session, number))

            await asyncio.gather(*(client() for _ in range(clients)))
        return results

    return uvloop.run(run())


def timed(job: Job) -> Job:
    async def timing(session: aiohttp.ClientSession, number: int) -> float:
        began = time.monotonic()
        await job(session, number)
        return time.monotonic() - began

    return timing


def turns(
    seconds: float = 0, ids: list[str] | None = None, *, has_user: bool = False, keys: list[str] | None = None
) -> Job:
    """One turn in a new conversation, or else in each of `ids`. Gives the id. It takes `keys` in turn."""

    async def turn(session: aiohttp.ClientSession, number: int) -> str:
        order_id = f"A{next(orders)}"
        body = {"messages": [{"role": "user", "content": f"Refund {order_id} in {seconds}"}]}
        body |= {"user": f"buyer of {order_id}"} if has_user else {}
        path = f"/conversations/{ids[number]}/messages" if ids else "/conversations"
        headers = keys and {"Authorization": f"Bearer {keys[number % len(keys)]}"}
        async with session.post(path, json=body, headers=headers) as response:
            if response.status == 503 and "Retry-After" in response.headers:
                raise Refused(await response.text())
            text = await response.text()
        run = json.loads(text) if response.ok else {}
        assert run.get("reply") == right_answer(order_id), text
        return run["conversation_id"]

    return turn


def cpu_of_turns(server: Server, ids: list[str] | None, count: int, clients: int) -> float:
    return cpu_of(server, turns(ids=ids), count, clients)


def cpu_of(server: Server, job: Job, count: int, clients: int) -> float:
    server.until_reported()
    before = server.cpu
    drive(server, job, count, clients)
    server.until_reported()
    return server.cpu - before


def reading(paths: list[str]) -> Job:
    async def read(session: aiohttp.ClientSession, number: int) -> bytes:
        async with session.get(paths[number % len(paths)], raise_for_status=True) as response:
            return await response.read()

    return read

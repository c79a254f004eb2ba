"""Clients. Every reply is checked, and a wrong one stops the benchmark."""

import asyncio
import itertools
import json
import re
import time
from collections.abc import Awaitable, Callable

import aiohttp
import uvloop

from benchmarks.shop import right_answer
from benchmarks.stage import Server

Job = Callable[[aiohttp.ClientSession, int], Awaitable[object]]

_orders = itertools.count(10_000)


class Refused(Exception):
    """A 503 with Retry-After."""


def drive(server: Server, job: Job, count: int, clients: int) -> list:
    """Does `job` this many times, on this many clients that each go on as soon as they are answered."""

    async def run() -> list:
        numbers, results = iter(range(count)), []
        headers, connector = {"Authorization": f"Bearer {server.key}"}, aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(server.url, headers=headers, connector=connector) as session:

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


def turns(seconds: float = 0, ids: list[str] | None = None, history: list[dict] | None = None) -> Job:
    """One turn in a new conversation, or else in each of `ids`. Gives the id."""

    async def turn(session: aiohttp.ClientSession, number: int) -> str:
        order_id = f"A{next(_orders)}"
        messages = [*(history or []), {"role": "user", "content": f"Refund {order_id} in {seconds}"}]
        path = f"/conversations/{ids[number]}/messages" if ids else "/conversations"
        async with session.post(path, json={"messages": messages}) as response:
            if response.status == 503 and "Retry-After" in response.headers:
                raise Refused(await response.text())
            text = await response.text()
        run = json.loads(text) if response.ok else {}
        assert run.get("reply") == right_answer(order_id), text
        return run["conversation_id"]

    return turn


async def writes(session: aiohttp.ClientSession, _: int) -> None:
    """A conversation that is nearly all writes: twenty in one step, and then an answer."""
    body = {"messages": [{"role": "user", "content": f"Repay A{next(_orders)} in 0"}]}
    async with session.post("/conversations", json=body, raise_for_status=True) as response:
        calls = (await response.json())["tool_calls"]
    assert [call["outcome"] for call in calls] == ["ok"] * 20, calls


def reading(paths: list[str]) -> Job:
    async def read(session: aiohttp.ClientSession, number: int) -> bytes:
        async with session.get(paths[number % len(paths)], raise_for_status=True) as response:
            return await response.read()

    return read


def token_delays(path: str, **more: object) -> Job:
    """The seconds from the model's sending each token to its arrival."""

    async def follow(session: aiohttp.ClientSession, _: int) -> list[float]:
        body, delays = {"messages": [{"role": "user", "content": "Talk"}]} | more, []
        async with session.post(path, json=body, headers={"Accept": "text/event-stream"}) as response:
            async for line in response.content:
                if len(sent := re.findall(rb"@([\d.]+)", line)) == 1:
                    delays.append(time.monotonic() - float(sent[0]))
        assert len(delays) == 100
        return delays

    return follow

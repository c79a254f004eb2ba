"""What open widgets cost: 5,000 users who each follow a conversation in which nothing happens."""

import asyncio
import random
import time

import aiohttp
import uvloop

from benchmarks.load import open_session
from benchmarks.report import Report
from benchmarks.seeding import copy_conversation, grow
from benchmarks.stage import Server, Stage
from tests.support.client import TOKEN_SECRET
from tests.support.postgres import query

FOLLOWERS = 5000
STORED = 50_000
IDLE_SECONDS = 20  # Each stream gets two keep-alives in this time.
EVENTS = 200


def followers(stage: Stage, report: Report) -> None:
    server = stage.ninefold(NINEFOLD_TOKEN_SECRET=TOKEN_SECRET)
    ids = random.sample(copy_conversation(server, grow(server, 1), STORED), FOLLOWERS)
    query(server.database, "VACUUM ANALYZE")
    query(server.database, "CHECKPOINT")
    results = uvloop.run(_measure(stage, server, ids))
    for title, name, most in [
        ("peak memory, MB", "memory", 400),
        ("share of a core", "cpu", 0.1),
        ("the slowest event, s", "delay", 1),
        ("share of one of the database's cores", "database_cpu", 0.1),
    ]:
        report.target("other", f"{FOLLOWERS:,} idle followers: {title}", [results[name]], most)


async def _measure(stage: Stage, server: Server, ids: list[str]) -> dict[str, float]:
    async with open_session(server) as session:
        streams, opening = {}, asyncio.Semaphore(50)

        async def follow(conversation_id: str) -> None:
            async with opening:
                streams[conversation_id] = await _follow(session, conversation_id)

        await asyncio.gather(*map(follow, ids))
        cpu, database_cpu = server.cpu, stage.database_cpu(server)
        await asyncio.sleep(IDLE_SECONDS)
        results = {
            "cpu": (server.cpu - cpu) / IDLE_SECONDS,
            "database_cpu": (stage.database_cpu(server) - database_cpu) / IDLE_SECONDS,
        }
        assert all(b": ping" in each.content.read_nowait() for each in streams.values()), (
            "No keep-alive came."
        )
        async with open_session(await asyncio.to_thread(stage.replica_of, server)) as other:
            delays = await asyncio.gather(*(_delay(other, each, streams[each]) for each in ids[:EVENTS]))
        assert not any(each.closed for each in streams.values()), "A stream has ended."
        return results | {"delay": max(delays), "memory": server.peak_megabytes}


async def _follow(session: aiohttp.ClientSession, conversation_id: str) -> aiohttp.ClientResponse:
    """Opens the stream as the widget does, and reads it until it has caught up."""
    async with session.post("/tokens", json={"user": conversation_id}, raise_for_status=True) as minted:
        headers = {"Authorization": f"Bearer {(await minted.json())['token']}", "Last-Event-ID": "0"}
    path = f"/conversations/{conversation_id}/events?follow=true"
    stream = await session.get(path, headers=headers, raise_for_status=True)
    assert b"run.finished" in await stream.content.readuntil(b"\n: ping")
    return stream


async def _delay(other: aiohttp.ClientSession, conversation_id: str, stream: aiohttp.ClientResponse) -> float:
    """From just before staff write through the other replica, at a random moment, to the event's arrival."""
    await asyncio.sleep(random.uniform(0, 10))
    began, path = time.monotonic(), f"/conversations/{conversation_id}/staff-messages"
    async with asyncio.timeout(30), other.post(path, json={"content": "Hello"}, raise_for_status=True):
        assert (await stream.content.readuntil(b"Hello")).endswith(b"Hello")
    return time.monotonic() - began

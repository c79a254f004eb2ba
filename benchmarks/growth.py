"""Times reads of the store on a long history and on a tenth of it, on both databases. No server runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from statistics import median

from benchmarks.report import worst
from benchmarks.stage import Stage
from ninefold.store.db.database import Database
from ninefold.store.db.urls import parse_url
from ninefold.store.migrate import migrate
from tests.support.databases import sql
from tests.support.postgres import new_database

ROUNDS = 7
SIZES = 100_000, 10_000

Read = Callable[[Database], Awaitable[None]]
History = Callable[[int], list[str]]  # Its statements may select from `series`, where `n` counts to the size.


def slowdowns(stage: Stage, history: History, reads: list[Read]) -> Iterator[tuple[str, list[float]]]:
    """For each database, the end of its row's title, and the rounds of the read that slows most."""
    for ending, new_url in {
        "": lambda _: stage.enter_context(new_database(stage.cluster.url)),
        ", on SQLite": lambda count: f"sqlite:///{stage.folder}/{count}.db",
    }.items():
        urls = [_filled(new_url(count), history, count) for count in SIZES]
        yield ending, worst(asyncio.run(_ratios(urls, reads)).values())


def _filled(url: str, history: History, count: int) -> str:
    asyncio.run(migrate(parse_url(url)))
    series = f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"
    for statement in history(count):
        sql(url, f"{series} {statement}")
    if not url.startswith("sqlite"):
        sql(url, "VACUUM ANALYZE")
    return url


async def _ratios(urls: list[str], reads: list[Read]) -> dict[Read, list[float]]:
    async def seconds(read: Read, database: Database) -> float:
        began = time.perf_counter()
        await read(database)
        return time.perf_counter() - began

    databases = [Database(parse_url(url)) for url in urls]
    ratios = {read: [] for read in reads}
    for read in reads * ROUNDS:
        pairs = [[await seconds(read, each) for each in databases] for _ in range(30)]
        many, few = map(median, zip(*pairs, strict=True))
        ratios[read].append(many / few)
    for each in databases:
        await each.close()
    return ratios

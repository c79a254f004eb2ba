"""What a cap and the default repeat window cost: beside a plain write, and as the tenant's history grows."""

import time
from functools import partial
from uuid import uuid4

from benchmarks.load import drive
from benchmarks.report import Report
from benchmarks.seeding import copy_conversation, grow
from benchmarks.stage import Server, Stage
from tests.support.postgres import query

ROUNDS = 5
# It is the hardest case: every write of the tenant has the same subject, and none has left the window.
CAP = '[caps.refunds]\namounts = { refund = "cents" }\nper = []\nwindow = 31536000\nmax = 1e15\n'


def caps(stage: Stage, report: Report) -> None:
    plain, few, many = stage.ninefold(), stage.ninefold(CAP), stage.ninefold(CAP)
    for server, count in [(plain, 10_000), (few, 10_000), (many, 100_000)]:
        _add_history(server, count)
    # PostgreSQL scans a table that it last saw empty, until autovacuum has looked at it again.
    drive(plain, partial(_writes, has_user=True), 100, 8)
    query(plain.database, "VACUUM ANALYZE")
    query(stage.cluster.url, "CHECKPOINT")

    def cost(server: Server, count: int, clients: int, *, has_user: bool = False) -> tuple[float, float]:
        """The CPU of the server and the database together, and the time."""
        cpu, began = server.cpu + stage.database_cpu(server), time.monotonic()
        drive(server, partial(_writes, has_user=has_user), count, clients)
        seconds = time.monotonic() - began
        return server.cpu + stage.database_cpu(server) - cpu, seconds

    def ratios(one: Server, other: Server, count: int, clients: int) -> list[list[float]]:
        rounds = [(cost(one, count, clients), cost(other, count, clients)) for _ in range(ROUNDS)]
        return [[ours[index] / theirs[index] for ours, theirs in rounds] for index in range(2)]

    for title, count, clients in [("alone", 20, 1), ("with 32 clients", 96, 32)]:
        cpu, seconds = ratios(few, plain, count, clients)
        report.target("caps", f"CPU of a capped write {title}, to a plain one's", cpu, 1.5)
        report.target("caps", f"Time of a capped write {title}, to a plain one's", seconds, 1.5)
        cpu = [
            cost(plain, count, clients, has_user=True)[0] / cost(plain, count, clients)[0]
            for _ in range(ROUNDS)
        ]
        report.target(
            "caps", f"CPU of a write with a user's repeat window {title}, to a plain one's", cpu, 1.5
        )
    _, seconds = ratios(many, few, 20, 1)
    report.target("caps", "Time of a capped write, with 100,000 earlier ones to 10,000", seconds, 1.2)


async def _writes(session, number: int, *, has_user: bool = False) -> None:
    """A conversation that is nearly all writes: twenty in one step, and then an answer."""
    body = {"messages": [{"role": "user", "content": f"Repay A{number} in 0"}]}
    body |= {"user": uuid4().hex} if has_user else {}
    async with session.post("/conversations", json=body, raise_for_status=True) as response:
        calls = (await response.json())["tool_calls"]
    assert [call["outcome"] for call in calls] == ["ok"] * 20, calls


def _add_history(server: Server, count: int) -> None:
    """Copies of a real conversation with one write, and of that write's charge if it has one."""
    copy_conversation(server, grow(server, 1), count - 1)
    copies = f"SELECT md5(n::text), subject, amount, at - n FROM cap_charges, generate_series(2, {count}) n"
    query(server.database, f"INSERT INTO cap_charges {copies}")
    query(server.database, f"UPDATE cap_totals SET used = (used::numeric * {count})::text")
    query(server.database, "VACUUM ANALYZE")
    drive(server, _writes, 8, 4)  # It warms the server up.

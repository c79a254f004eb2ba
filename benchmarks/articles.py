"""Search of a real help centre: how often it is right, and what it costs, beside untuned SQLite FTS5."""

import gzip
import json
import os
import re
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.load import drive, timed, turns
from benchmarks.report import Report, table
from benchmarks.stage import Server, Stage
from ninefold.features.knowledge.passages import first_heading
from tests.support.articles import found, put
from tests.support.client import ADMIN_KEY, Client
from tests.support.postgres import query

ROUNDS = 7
MANY_TENANTS = 40
COLUMNS = ["The right article is", "First", "In the first five"]

_COPIES = [
    "INSERT INTO help_centres SELECT '{name}', revision, size, passages, NULL, 0, 0 FROM help_centres"
    " WHERE id = 'acme'",
    "INSERT INTO articles SELECT number + {shift}, '{name}', id, title, url, language, size, passages,"
    " updated_at, text FROM articles WHERE tenant = 'acme'",
    "INSERT INTO passages SELECT number + {shift}, '{name}', article + {shift}, language, headings, text"
    " FROM passages WHERE tenant = 'acme'",
]


class HelpCentre:
    def __init__(self, folder: Path) -> None:
        with gzip.open(folder / "help-articles.jsonl.gz") as lines:
            self.articles = list(map(json.loads, lines))
        self.questions = list(map(json.loads, (folder / "help-questions.jsonl").read_text().splitlines()))

    def load(self, server: Server) -> None:
        with server.client() as api:
            for each in self.articles:
                put(api, each["id"], each["text"], title=first_heading(each["text"]) or each["id"])

    def row(self, title: str, search) -> list[str]:
        answers = [(each["article"], search(each["question"])) for each in self.questions]
        hits = [sum(right in ids[:most] for right, ids in answers) for most in (1, 5)]
        return [title, *(f"{each} of {len(answers)} ({each / len(answers):.0%})" for each in hits)]

    def seconds(self, search) -> float:
        began = time.monotonic()
        for each in self.questions:
            search(each["question"])
        return time.monotonic() - began


def _help_centre() -> HelpCentre | None:
    if folder := os.environ.get("NINEFOLD_TEST_DATA"):
        return HelpCentre(Path(folder))
    print(" (not without NINEFOLD_TEST_DATA)", end="", file=sys.stderr)
    return None


def _on_fts5(centre: HelpCentre):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE pages USING fts5(id UNINDEXED, text)")
    database.executemany("INSERT INTO pages VALUES (:id, :text)", centre.articles)

    def search(question: str) -> list[str]:
        words = " OR ".join(f'"{each}"' for each in re.findall(r"\w+", question))
        rows = database.execute("SELECT id FROM pages WHERE pages MATCH ? ORDER BY rank LIMIT 5", [words])
        return [each for (each,) in rows]

    return search


def _on_ninefold(api: Client):
    return lambda question: found(api, question)


def articles(stage: Stage, report: Report) -> None:
    if not (centre := _help_centre()):
        return
    alone, crowded = (stage.ninefold(NINEFOLD_ADMIN_KEY=ADMIN_KEY) for _ in range(2))
    _measure_loading(centre, alone, report)
    ours, fts5 = _on_ninefold(alone.client()), _on_fts5(centre)
    rows = [centre.row("Untuned SQLite FTS5", fts5), centre.row("Ninefold, by words", ours)]
    report.tables["search"].append(table(COLUMNS, rows))
    ratios = [centre.seconds(ours) / centre.seconds(fts5) for _ in range(ROUNDS)]
    report.target("articles", "Time of a search over HTTP, to FTS5's in memory", ratios, 2)

    centre.load(crowded)
    tenants = [crowded.client(), *(_copy(crowded, number) for number in range(1, 11))]
    assert all(found(each, "instance") for each in tenants)

    def by_turns(question: str) -> None:
        tenants.append(tenants.pop(0))
        found(tenants[0], question)

    ratios = [centre.seconds(by_turns) / centre.seconds(ours) for _ in range(ROUNDS)]
    report.target(
        "articles", "Time of a search when 11 such tenants search by turns, to one alone", ratios, 2
    )
    for count in (MANY_TENANTS // 2, MANY_TENANTS):
        while len(tenants) < count:
            tenants.append(_copy(crowded, len(tenants)))
            assert found(tenants[-1], "instance")
        title = f"Peak memory, MB, once {count} such tenants have searched"
        report.target("articles", title, [crowded.peak_megabytes], 700)


def _measure_loading(centre: HelpCentre, server: Server, report: Report) -> None:
    def times() -> list[float]:
        return drive(server, timed(turns()), 10, 1)

    def first_search() -> None:
        began = time.monotonic()
        assert found(server.client(), "instance")
        report.target(
            "articles", "The first search, which builds the index, s", [time.monotonic() - began], 15
        )

    idle = median(each for _ in range(10) for each in times())
    for doing, work in {
        "they are put": lambda: centre.load(server),
        "they are indexed": first_search,
    }.items():
        with ThreadPoolExecutor(1) as pool:
            working, busy = pool.submit(work), times()
            while not working.done():
                busy += times()
            working.result()
        report.target(
            "articles", f"Median time of a conversation while {doing}, to before", [median(busy) / idle], 5
        )
        report.target("articles", f"The slowest conversation while {doing}, s", [max(busy)], 0.5)


def _copy(server: Server, number: int) -> Client:
    api = server.client().tenant(name := f"copy-{number}")
    for statement in _COPIES:
        query(server.database, statement.format(name=name, shift=number * 10**6))
    return api


def meaning(stage: Stage, report: Report) -> None:
    if not (centre := _help_centre()):
        return
    server = stage.ninefold(
        f'[providers.small]\nkind = "openai"\nbase_url = "{stage.embedding_model().url}/v1"\n'
        '[knowledge]\nembeddings = { provider = "small", model = "all-MiniLM-L6-v2" }'
    )
    centre.load(server)
    while query(server.database, "SELECT 1 FROM help_centres WHERE embedded_with IS NULL"):
        time.sleep(5)
    api = server.client()
    row = centre.row("Ninefold, by words and by all-MiniLM-L6-v2", _on_ninefold(api))
    assert not api.metric("agent_provider_errors_total")
    report.tables["meaning"].append(table(COLUMNS, [row]))

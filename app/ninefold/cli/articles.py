"""`ninefold articles`: loads a tenant's help centre into a running service."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import httpx
import typer
from rich.console import Console
from rich.progress import track

from ninefold.cli.connection import DEFAULT_URL, Key, ServiceError, Url, connect
from ninefold.cli.terminal import printable
from ninefold.domain.jsontext import dump
from ninefold.errors import SetupError

if TYPE_CHECKING:
    from ninefold.features.knowledge.files import ArticleFile

_RETRIES, _LONGEST_WAIT = 4, 30

app = typer.Typer(help="Manage a tenant's help centre.", no_args_is_help=True)


@app.command()
def sync(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
    key: Key,
    url: Url = DEFAULT_URL,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the articles that have no file.")] = False,
    base_url: Annotated[str | None, typer.Option(help="Where the folder is published, for links.")] = None,
) -> None:
    """Load a folder of Markdown, text, HTML and PDF files as articles. Exits 1 if a file fails."""
    from ninefold.features.knowledge.files import Draft, Skipped, article_files

    if base_url is not None and not re.fullmatch(r"https?://[^/?#\s][^?#]*", base_url):
        raise SetupError("--base-url must begin with https:// or http://, and have no ? or #.")
    files, console, removed = article_files(folder), Console(stderr=True), 0
    with connect(url, key) as client:
        shown = track(files, "Loading", console=console, disable=not console.is_terminal, transient=True)
        faults = {each.id: _load(client, each, base_url) for each in shown}
        # New articles come first, so that a renamed one is never missing. Those without room try again.
        if prune and None in faults.values():
            kept = {name for name, fault in faults.items() if not isinstance(fault, Draft)}
            removed = _prune(client, kept)
        for each in files:
            if isinstance(fault := faults[each.id], ServiceError) and fault.code == "knowledge_full":
                faults[each.id] = _load(client, each, base_url)
    for name, fault in faults.items():
        if fault:
            word = "skipped" if isinstance(fault, Skipped) else "error"
            print(printable(f"{word}: {name}: {fault}"), file=sys.stderr)
    loaded = sum(each is None for each in faults.values())
    failed = sum(not isinstance(each, Skipped | None) for each in faults.values())
    counts = f" Removed {removed:,}." * prune + f" Could not load {failed:,}." * bool(failed)
    print(f"Loaded {loaded:,} article{'s' * (loaded != 1)}.{counts}")
    if prune and not loaded:
        raise SetupError("--prune removes nothing unless a file was loaded.")
    raise typer.Exit(1 if failed else 0)


def _load(client: httpx.Client, file: "ArticleFile", base_url: str | None) -> Exception | None:
    """Gives a fault that is this file's alone, and raises any other."""
    from ninefold.features.knowledge.files import Skipped

    try:
        body = dump(file.read(base_url).model_dump(exclude_none=True))
        _send(client, "PUT", f"/articles/{quote(file.id)}", content=body)
    except (Skipped, ValueError, ServiceError) as fault:
        if isinstance(fault, ServiceError) and fault.status not in (400, 413, 422):
            raise
        return fault.with_traceback(None)
    return None


def _prune(client: httpx.Client, kept: set[str]) -> int:
    """`kept` may name a folder that could not be read."""
    gone = [each for each in _ids(client) if kept.isdisjoint([each, *map(str, PurePosixPath(each).parents)])]
    for article_id in gone:
        try:
            _send(client, "DELETE", f"/articles/{quote(article_id)}")
        except ServiceError as error:
            if error.code != "not_found":
                raise
        print(f"Removed {printable(article_id)}")
    return len(gone)


def _ids(client: httpx.Client) -> Iterator[str]:
    query: dict[str, Any] = {"limit": 1000}
    while query.get("cursor", True):
        page = _send(client, "GET", "/articles", params=query).json()
        yield from (each["id"] for each in page["items"])
        query["cursor"] = page["next"]


def _send(client: httpx.Client, method: str, path: str, **options: Any) -> httpx.Response:
    for _ in range(_RETRIES):
        try:
            return client.request(method, path, **options)
        except ServiceError as error:
            if error.status not in (429, 503) or (wait := error.retry_after or 1) > _LONGEST_WAIT:
                raise
            time.sleep(wait)
    return client.request(method, path, **options)

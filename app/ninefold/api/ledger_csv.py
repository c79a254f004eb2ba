"""The ledger as a CSV file, written so that a spreadsheet reads numbers as numbers and text as text."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable, Sequence

from fastapi import Request
from fastapi.responses import StreamingResponse

from ninefold.domain.jsontext import readable
from ninefold.service.views import write_answer
from ninefold.store.runs.ledger import Ledger, Write

# Ninefold's own values come first, and then the amounts. What others wrote comes last.
_OWN = ("created_at", "id", "conversation_id", "fate", "state")
_TEXTS = ("currency", "idempotency_key", "tool", "outcome", "approved_by", "user", "summary", "arguments")
_HEADERS = {
    "Content-Disposition": 'attachment; filename="writes.csv"',
    "Cache-Control": "no-store",
    "Vary": "Accept",
}

_FORMULA = re.compile(r"\s*[-=+@]|['\t\r]")
# Where semicolons part the columns, as in a German Excel, each one begins a cell, and so does each line.
_FORMULA_WITHIN = re.compile(r'(?<=[;\r\n])(?=[ \t"]*[-=+@])')
_NUMBER_OR_DATE = re.compile(r"[\s(]*[\d.][\d\s.,:/%)-]*(e[-+]?\d+)?|true|false", re.IGNORECASE)
_SAFE_NUMBER = re.compile(r"[1-9][0-9]{0,10}")  # It is shown as it is written.


def wants_csv(request: Request) -> bool:
    """Only if the client names CSV, and does not rank JSON above it."""
    weights = {}
    for each in ",".join(request.headers.getlist("accept")).lower().split(","):
        weight = re.search(r";\s*q=([01](\.[0-9]*)?)", each)
        weights[each.partition(";")[0].strip()] = float(weight[1]) if weight else 1
    of_json = [weights[each] for each in ("application/json", "application/*", "*/*") if each in weights]
    return 0 < weights.get("text/csv", 0) >= next(iter(of_json), 0)


async def download(ledger: Ledger) -> StreamingResponse:
    """An outage while the columns are being found still gets its status. A later one cuts the connection."""
    caps = await ledger.cap_names()
    return StreamingResponse(csv_pieces(ledger, caps), media_type="text/csv", headers=_HEADERS)


async def csv_pieces(ledger: Ledger, caps: Sequence[str]) -> AsyncIterator[bytes]:
    # Excel takes a file for UTF-8 only if it begins with a byte order mark.
    yield "\ufeff".encode() + _lines([[*_OWN, *(f"amounts.{name}" for name in caps), *_TEXTS]])
    async for writes in ledger.pages():
        yield _lines(_cells(write, caps) for write in writes)


def _cells(write: Write, caps: Sequence[str]) -> list[str | None]:
    item = write_answer(write)
    if not item.amounts.keys() <= {*caps}:
        raise RuntimeError("a cap was first used during the download, and has no column")
    values = vars(item) | {
        "created_at": item.created_at[:19].replace("T", " "),  # Excel reads no time that has a T or a Z.
        "arguments": None if item.arguments is None else readable(item.arguments),
    }
    return [
        *map(values.get, _OWN),
        *map(item.amounts.get, caps),
        *(_as_text(values[name]) for name in _TEXTS),
    ]


def _as_text(text: str | None) -> str:
    """An apostrophe keeps a spreadsheet from running it as a formula, or changing it as a number."""
    # A spreadsheet would drop NUL, and UTF-8 has no lone surrogates.
    text = (text or "").replace("\0", "\ufffd").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    would_change = _NUMBER_OR_DATE.fullmatch(text) and not _SAFE_NUMBER.fullmatch(text)
    return ("'" if would_change or _FORMULA.match(text) else "") + _FORMULA_WITHIN.sub("'", text)


def _lines(rows: Iterable[Sequence[str | None]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()

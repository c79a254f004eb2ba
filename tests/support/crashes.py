"""Crashes of a run's driver, in a replica that runs in a thread."""

import asyncio

from ninefold.domain.entries import CallResult
from ninefold.store.runs.journal import Journal
from tests.support.client import eventually

LONG_LEASE = {"lease_seconds": 3600}  # For a test that moves the clock while a run is under way.


def crash():
    """Ends the driver where it stands. All that it knew and had not committed is gone."""
    raise asyncio.CancelledError


def let_leases_expire(api, clock):
    """It waits until every run has crashed or come to rest, so that no living one loses its lease."""
    eventually(lambda: not api.server.service.live.leased)
    clock.advance(api.server.settings.lease_seconds + 1)


def crash_before_the_next_result(monkeypatch):
    """The tool has run by then."""
    real = Journal.append

    async def append(journal, append):
        if any(isinstance(each, CallResult) for each in append.added):
            monkeypatch.setattr(Journal, "append", real)
            crash()
        return await real(journal, append)

    monkeypatch.setattr(Journal, "append", append)

"""Crashes of a run's driver, in a replica that runs in a thread."""

import asyncio

from ninefold.domain.entries import CallResult
from ninefold.store.runs.journal import Journal

# A busy machine loses a shorter lease by itself, which adds crashes to those that a test makes.
SHORT_LEASE = {"lease_seconds": 3}


def crash():
    """Ends the driver where it stands. All that it knew and had not committed is gone."""
    raise asyncio.CancelledError


def crash_before_the_next_result(monkeypatch):
    """The tool has run by then."""
    real = Journal.append

    async def append(journal, append):
        if any(isinstance(each, CallResult) for each in append.added):
            monkeypatch.setattr(Journal, "append", real)
            crash()
        return await real(journal, append)

    monkeypatch.setattr(Journal, "append", append)

"""The service's one clock. Tests move it forward, and so need not wait for a lease, a window or an expiry.

The database's `now()` moves with it. The timeouts of single waits are the event loop's, and do not move.
"""

import asyncio
import time

ahead = 0.0  # How many seconds a test has moved it.
poll_seconds = 0.25  # How often a replica looks for what others have stored.


def now() -> float:
    """Seconds since 1970."""
    return time.time() + ahead


def monotonic() -> float:
    return time.monotonic() + ahead


async def sleep(seconds: float) -> None:
    """It ends early if the clock is moved past its end."""
    end = monotonic() + seconds
    while (left := end - monotonic()) > 0.001:  # The event loop counts in milliseconds.
        await asyncio.sleep(min(left, poll_seconds))

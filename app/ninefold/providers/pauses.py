"""After a 429, the runs that use the same key and model wait together, and then one of them asks first.

Each replica keeps its own pauses. A limit by the minute says nothing of when its minute began, so the
provider's attempts are spread over a whole one.
"""

import asyncio
import random
from collections.abc import Hashable
from dataclasses import dataclass, field

from ninefold import clock
from ninefold.providers.faults import ProviderFault

MINUTE = 60

_FIRST_TRY_SECONDS = 1  # A refusal comes quickly, so the others need not wait for a whole reply.


def share_of_a_minute(attempts: int) -> float:
    return MINUTE / (attempts - 1 if attempts > 1 else 2)


@dataclass
class _Pause:
    until: float
    seconds: float
    tried_until: float | None = None  # Once it is over, the others give the first request this long.


@dataclass
class Pauses:
    _pauses: dict[Hashable, _Pause] = field(default_factory=dict)

    def begin(self, limit: Hashable, seconds: float) -> None:
        until, pause = clock.monotonic() + seconds, self._pauses.get(limit)
        if pause is None or until > pause.until:
            self._pauses[limit] = _Pause(until, seconds)

    def note_success(self, limit: Hashable) -> None:
        """A request from before the pause proves nothing, so only one that is over is forgotten."""
        if (pause := self._pauses.get(limit)) and pause.tried_until:
            del self._pauses[limit]

    async def wait(self, limit: Hashable, *, waits_out_rate_limit: bool) -> None:
        """Raises if the pause lasts over a minute, or over a moment for a caller that has another model."""
        latest = clock.monotonic() + (1.1 * MINUTE if waits_out_rate_limit else _FIRST_TRY_SECONDS)
        while pause := self._pauses.get(limit):
            now, first_try = clock.monotonic(), min(_FIRST_TRY_SECONDS, pause.seconds / 4)
            if pause.until > max(latest, now):
                detail = (
                    "Nothing was sent: it has just refused other requests under this key with status 429."
                )
                fault = ProviderFault("provider_rate_limited", detail, pause.until - now)
                fault.was_not_waited_for = not waits_out_rate_limit
                raise fault
            if now < pause.until:
                await asyncio.sleep(pause.until - now)
            elif pause.tried_until is None:
                pause.tried_until = now + first_try
                return
            elif now < pause.tried_until:
                await asyncio.sleep(pause.tried_until - now + random.uniform(0, first_try))
            else:
                return

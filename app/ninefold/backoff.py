"""The wait between two attempts, the same for tools, providers, webhooks and the database."""

import math
import random
from datetime import UTC
from email.utils import parsedate_to_datetime

from ninefold import clock


def backoff(first: float, attempt: int, *, longest: float = 30.0) -> float:
    """Seconds to wait after `attempt`, counted from 1: doubling, plus up to a quarter of jitter."""
    return jitter(min(first * 2.0 ** min(attempt - 1, 32), longest))


def jitter(seconds: float) -> float:
    return seconds * random.uniform(1, 1.25)


def retry_after_seconds(header: str | None, date: str | None = None) -> float | None:
    """With the answer's own `date`, a moment is measured by the server's clock, and not by ours."""
    if header is None:
        return None
    try:
        seconds = float(header)
    except ValueError:
        if (moment := _timestamp(header)) is None:
            return None
        seconds = moment - (_timestamp(date) or clock.now())
    return max(seconds, 0) if math.isfinite(seconds) else None


def _timestamp(text: str | None) -> float | None:
    try:
        moment = parsedate_to_datetime(text or "")
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

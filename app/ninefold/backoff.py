"""The wait between two attempts, the same for tools, providers, webhooks and the database."""

import math
import random
import time
from email.utils import parsedate_to_datetime


def backoff(first: float, attempt: int, *, longest: float = 30.0) -> float:
    """Seconds to wait after `attempt`, counted from 1: doubling, plus up to a quarter of jitter."""
    return jitter(min(first * 2.0 ** min(attempt - 1, 32), longest))


def jitter(seconds: float) -> float:
    return seconds * random.uniform(1, 1.25)


def retry_after_seconds(header: str | None) -> float | None:
    if header is None:
        return None
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0) if math.isfinite(seconds) else None

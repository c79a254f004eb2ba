"""The wait between two attempts, the same for tools, providers and the database."""

import random


def backoff(first: float, attempt: int, *, longest: float = 30.0) -> float:
    """Seconds to wait after `attempt`, counted from 1: doubling, plus up to a quarter of jitter."""
    return min(first * 2.0 ** min(attempt - 1, 32), longest) * random.uniform(1, 1.25)

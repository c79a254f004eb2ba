from ninefold.backoff import backoff


def test_waits_double_with_jitter():
    for attempt, least in [(1, 1), (2, 2), (3, 4), (5000, 30)]:
        waits = {backoff(1, attempt) for _ in range(20)}
        assert len(waits) > 1 and all(least <= wait <= least * 1.25 for wait in waits)

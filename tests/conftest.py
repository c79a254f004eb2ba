"""How the suite runs. Most fixtures are in `tests/fixtures`."""

import gc
import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from xdist.scheduler import WorkStealingScheduling

pytest.register_assert_rewrite("tests.support", "tests.released.stores")
pytest_plugins = [
    f"tests.fixtures.{name}"
    for name in (
        "browser",
        "capped",
        "channels",
        "clock",
        "data",
        "databases",
        "holds",
        "selection",
        "service",
        "signals",
    )
]


settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # A real server sets the same, and replicas run in this process.


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Tests often wait for leases and timeouts, so a worker for each core would leave the cores idle."""
    return (yield) + 2


def pytest_xdist_make_scheduler(config, log):
    """Keeps a module's tests together, and lets a worker that has finished take tests from the others."""
    return WorkStealingScheduling(config, log)


def pytest_collection_modifyitems(items):
    """The tests with a timeout of their own are the longest, so they must not be left for the end."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything has been installed, a skip means that a check silently did not happen."""
    report = yield
    if report.skipped and os.environ.get("NINEFOLD_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped here: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def short_collections():
    """Replicas run in this process, where collecting the whole heap outlasts a short lease or deadline."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack

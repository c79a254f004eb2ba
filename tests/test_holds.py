"""The suite's own `Hold` cannot let a test pass by letting go."""

import subprocess
import sys

import pytest

from tests.support.checkout import ROOT

TESTS = """
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.model import Hold


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


def test_ends_while_it_holds(pool):
    pool.submit(hold := Hold(seconds=600))
    hold.reached()


def test_waits_for_what_it_holds(pool):
    pool.submit(Hold(seconds=0)).exception()
"""


@pytest.mark.slow
def test_a_hold_ends_with_its_test_and_fails_it_by_giving_up(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    plugins = ["--disable-plugin-autoload", "-p", "tests.fixtures.holds"]
    command = [sys.executable, "-m", "pytest", *plugins, "--rootdir", tmp_path, tmp_path]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60).stdout
    assert "1 failed, 1 passed" in said
    assert f"not released within 0 s. It was made at {tmp_path / 'test_it.py'}:" in said

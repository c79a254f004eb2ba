"""The rule that divides the suite between `make test` and `make test-slow`."""

import subprocess
import sys

import pytest

from tests.support.checkout import ROOT

pytestmark = pytest.mark.slow

SAMPLE = """
import subprocess, sys, threading
import pytest

def start():
    subprocess.run([sys.executable, "-c", ""])

def test_plain(): pass
def test_skips(): pytest.skip("no program")
def test_starts(): start()

def test_starts_in_a_thread():
    (thread := threading.Thread(target=start)).start()
    thread.join()

@pytest.mark.slow
def test_marked(): start()
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout


def test_a_quick_test_that_starts_a_process_or_skips_is_told_to_mark_itself(tmp_path):
    (sample := tmp_path / "test_sample.py").write_text(SAMPLE)
    printed = run_pytest("-p", "tests.fixtures.selection", "-r", "N", sample)
    assert "3 failed, 2 passed" in printed
    assert printed.count("A quick test may not start a process") == 2
    assert printed.count("Mark it with `@pytest.mark.slow`.") == 3

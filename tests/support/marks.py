"""Where a test runs, and where it is skipped."""

import shutil

import pytest

# For a test, or a module, whose SQL is all run on both databases by other tests.
on_one_database = pytest.mark.on_one_database


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

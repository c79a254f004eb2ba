import subprocess
import sys

import pytest

from tests.chaos.faults import TITLES
from tests.chaos.part import run_part
from tests.support.checkout import ROOT


@pytest.mark.timeout(600)
def test_a_short_storm_breaks_no_promise(postgres_binaries, tmp_path):
    happened, broken = run_part(tmp_path, 250, 1, dict.fromkeys(TITLES, 1) | {"kill": 3, "deploy": 2})
    assert not {name: cases for name, cases in broken.items() if cases}
    assert happened["conversations in all"] >= 250 and happened["refunds in the ledger"] > 40, happened
    by_chance = (
        "unknown outcomes",
        "runs given up after too many recoveries",
        "messages that went to the desk as undelivered",
    )
    assert [name for name, count in happened.items() if not count and name not in by_chance] == []


def test_a_part_that_the_size_does_not_have_is_refused():
    command = [sys.executable, "-m", "tests.chaos", "--size=100000", "--part=21"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "PART must be a whole number from 1 to 20, not '21'." in done.stderr

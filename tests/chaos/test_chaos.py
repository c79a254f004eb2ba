import pytest

from tests.chaos.audit import chaos


@pytest.mark.timeout(600)
def test_a_short_storm_breaks_no_promise(postgres_binaries, tmp_path):
    happened, faults = chaos(tmp_path, conversations=80, kills=3, pauses=1, seed=1)
    assert not any(faults.values()), faults
    assert happened["runs recovered"] > 0 and happened["refunds in the ledger"] > 40, happened

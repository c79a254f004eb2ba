import pytest

from tests.chaos.audit import FAULTS, chaos


@pytest.mark.timeout(600)
def test_a_short_storm_breaks_no_promise(postgres_binaries, tmp_path):
    strikes = dict.fromkeys([*FAULTS, "silence_connections", "lose_acknowledgements"], 1) | {
        "kill": 3,
        "deploy": 2,
    }
    happened, faults = chaos(tmp_path, conversations=110, seed=1, fresh=False, **strikes)
    assert not any(faults.values()), faults
    assert happened["runs recovered"] > 0 and happened["refunds in the ledger"] > 40, happened
    assert all(count for name, count in happened.items() if name != "unknown outcomes"), happened

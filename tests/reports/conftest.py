import pytest


@pytest.fixture
def idle(clock):
    return lambda: clock.advance(86401)

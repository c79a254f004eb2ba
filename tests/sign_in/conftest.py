import pytest

from tests.support.openid import CLIENT_SECRET, StandIn, options


@pytest.fixture
def provider(stack):
    stack.callback((made := StandIn()).close)
    return made


@pytest.fixture
def start(serve, provider):
    """Starts a replica that has sign-in. No secret of any sign-in may reach its log."""
    started = []

    def start(tools=None, agent=None, **given):
        started.append(serve(tools, agent=agent, **options(provider.url, **given)))
        return started[-1]

    yield start
    logs = str([each.server.logs() for each in started])
    assert not [secret for secret in [CLIENT_SECRET, *provider.secrets] if secret in logs]


@pytest.fixture
def api(start):
    return start()

import pytest

from ninefold.store.runs.journal import Journal
from tests.support.proxy import Proxy


@pytest.fixture
def around_commits(monkeypatch):
    """`hook(append, "before" or "after")` is awaited at every commit of a run."""

    def install(hook):
        real = Journal.append

        async def append(journal, append):
            await hook(append, "before")
            verdict = await real(journal, append)
            await hook(append, "after")
            return verdict

        monkeypatch.setattr(Journal, "append", append)

    return install


@pytest.fixture
def proxy(postgres_url):
    proxy = Proxy(postgres_url)
    yield proxy
    proxy.close()

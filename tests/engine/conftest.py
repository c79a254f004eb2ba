import pytest

from ninefold.store.runs.journal import Journal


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

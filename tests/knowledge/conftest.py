import pytest

from tests.support.articles import Embeddings


@pytest.fixture
def api(serve):
    return serve(agent={"knowledge": True})


@pytest.fixture
def embeddings():
    yield (made := Embeddings())
    made.close()
    assert not made.faults, "Mistral would have refused a request"

"""A rerun spends the operator's money, so it may name only models that the operator has named."""

import pytest

from tests.support.client import STREAM, at, problem
from tests.support.marks import on_one_database

pytestmark = on_one_database

NAMED = {"of-a-fallback", "of-an-agent", "priced"}
OTHERS = {"most-expensive", "of-another-provider", "PRICED", "small-2603 "}


@pytest.mark.parametrize("field", ["model", "judge_model"])
@pytest.mark.parametrize(("models", "allowed"), [(None, NAMED), (["listed"], {"listed"}), ([], set())])
def test_a_rerun_names_only_a_model_of_the_configuration(serve, model, field, models, allowed):
    fallback = [
        {"provider": "mistral", "model": "of-a-fallback"},
        {"provider": "other", "model": "of-another-provider"},
    ]
    api = serve(
        provider={"models": models, "prices": {"priced": {"input": 1, "output": 1}}},
        providers={"other": {"base_url": model.url}},
        agents={"sales": {"model": "of-an-agent", "fallback": fallback}},
    )
    run = api.ask(agent="support")
    for name in ("small-2603", *allowed):
        assert api.replay(run, mode="rerun", **{field: name})["ok"]
    asked = len(model.requests)
    for name in {*NAMED, *OTHERS, "listed"} - allowed:
        for headers in (None, STREAM):
            refused = api.post(at(run, "/replay"), json={"mode": "rerun", field: name}, headers=headers)
            problem(refused, 422, "model_not_allowed")
    assert len(model.requests) == asked

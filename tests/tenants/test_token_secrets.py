"""Rotating the secret that signs user tokens."""

import pytest

from tests.support.client import problem
from tests.support.marks import on_one_database

pytestmark = on_one_database

NEW = "the-new-secret-of-at-least-32-characters"


@pytest.mark.parametrize(
    "old", ["o" * 32, f"short,{'o' * 32}", f"{'o' * 20},{'p' * 20}", f"{'o' * 32},{'p' * 32}"]
)
def test_no_step_of_a_rotation_signs_anybody_out(serve, old):
    steps = [serve(settings={"token_secret": each}) for each in (old, f"{old},{NEW}", f"{NEW}, {old}", NEW)]
    tokens = [each.as_user("alice").key for each in steps]
    accepted = [[step.using(token).get("/conversations").is_success for token in tokens] for step in steps]
    assert accepted == [
        [True, True, False, False],
        [True, True, True, True],
        [True, True, True, True],
        [False, False, True, True],
    ]


def test_a_part_of_a_single_secret_signs_nothing(serve):
    whole, part = serve(settings={"token_secret": f"{NEW},tail"}), serve(settings={"token_secret": NEW})
    assert whole.as_user("alice").get("/conversations").is_success
    problem(whole.using(part.as_user("alice").key).get("/conversations"), 401, "unauthorized")


def test_a_comma_that_is_left_over_changes_nothing(serve):
    steps = [serve(settings={"token_secret": each}) for each in (f"{NEW},", NEW)]
    assert all(
        one.using(other.as_user("alice").key).get("/conversations").is_success
        for one in steps
        for other in steps
    )


def test_a_token_of_the_old_secret_still_expires(serve, clock):
    token = serve(settings={"token_secret": "o" * 32}).as_user("alice", ttl=60).key
    api = serve(settings={"token_secret": f"{NEW},{'o' * 32}"})
    clock.advance(61)
    assert "expired" in problem(api.using(token).get("/conversations"), 401, "unauthorized")["detail"]

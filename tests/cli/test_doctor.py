import json

import pytest

from tests.evals.agent import embeddings_at
from tests.support.configs import write_config
from tests.support.model import call, calls, error, says
from tests.support.processes import ninefold

PROBE = calls(call("get_locker_code", {"parcel_id": "P17"}, id="D681PevKs"))


def quoting(request):
    return says(f"It is {json.loads(request['messages'][-1]['content'])['code']}.")


def card(name, function_calling=True, **more):
    return {"id": name, "type": "base", "capabilities": {"function_calling": function_calling}, **more}


def test_a_good_model_is_proved_with_its_own_id_sent_back(model, tmp_path):
    write_config(tmp_path, model.url, agent="settings = { temperature = 0.3 }")
    model.cards = [card("small-2603")]
    model.will(PROBE, quoting)
    done = ninefold("doctor", cwd=tmp_path, fresh=True)
    assert (done.returncode, "warning" in done.stdout, "D681PevKs" in done.stdout) == (0, False, True)
    assert (model.sent[1], model.sent[2]["tool_call_id"]) == (PROBE, "D681PevKs")
    assert model.requests[1]["temperature"] == 0.3
    assert not list(tmp_path.glob("*.db"))


def test_it_warns_of_an_alias_a_deprecation_and_no_function_calling(model, tmp_path):
    write_config(tmp_path, model.url, agent='fallback = [{ provider = "mistral", model = "old-latest" }]')
    old = card("old-2401", False, aliases=["old-latest"], deprecation="2026-03-31T12:00:00Z")
    model.cards = [card("small-2603"), old]
    model.will(PROBE, quoting, PROBE, quoting)
    done = ninefold("doctor", cwd=tmp_path)
    assert done.returncode == 0
    for warning in ("alias", "deprecated as of 2026-03-31", "no function calling"):
        assert warning in done.stdout.partition("old-latest")[2]


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ([says("I have no tools.")], "tool_choice_ignored"),
        ([PROBE, PROBE], "called again"),
        ([PROBE, error(400, "Tool call id is not valid")], "nine_char_ids"),
        ([error(401, "Key the-real-secret is wrong")] * 2, "SDK fails too"),
    ],
)
def test_a_failure_exits_1_and_says_why(model, tmp_path, replies, said):
    write_config(tmp_path, model.url, provider='api_key_env = "THE_KEY"')
    model.will(*replies)
    done = ninefold("doctor", cwd=tmp_path, THE_KEY="the-real-secret")
    assert (done.returncode, said in done.stdout) == (1, True), done.stdout
    assert "the-real-secret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("refused", "said"), [((), "embeddings of 2 numbers"), (["return"], "No such model")]
)
def test_it_tries_the_embeddings_model(model, stack, tmp_path, refused, said):
    write_config(tmp_path, model.url, toolsets=embeddings_at(stack, refused=refused)[0])
    model.will(PROBE, quoting)
    done = ninefold("doctor", cwd=tmp_path)
    assert (done.returncode, said in done.stdout) == (len(refused), True), done.stdout

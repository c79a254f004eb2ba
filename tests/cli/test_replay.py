import json
import threading
from xml.etree import ElementTree

import pytest

from tests.support.marks import on_one_database
from tests.support.model import calls, error, says
from tests.support.processes import ninefold
from tests.support.shop import refund

pytestmark = on_one_database


def refunds_what_is_asked(request):
    last = request["messages"][-1]
    changed = request["model"] == "newer" and last["content"] == "A2"
    return (
        calls(refund("[b]\x1b<&>" if changed else last["content"]))
        if last["role"] == "user"
        else says("Done.")
    )


@pytest.fixture
def api(serve):
    return serve(provider={"models": ["newer"]})


@pytest.fixture
def replay(api, model, tmp_path):
    model.otherwise = refunds_what_is_asked

    def run(*arguments, fresh=False):
        service = {"NINEFOLD_URL": api.url, "NINEFOLD_KEY": api.key}
        return ninefold("replay", *arguments, cwd=tmp_path, fresh=fresh, **service)

    run.ids = [api.ask(f"A{number}", user=f"user{number % 2}")["conversation_id"] for number in range(4)]
    return run


def test_a_changed_decision_exits_1_and_is_shown(replay, shop, tmp_path):
    same = replay()
    assert (same.returncode, "4 of 4 unchanged. Tokens spent: 800 prompt" in same.stdout) == (0, True)

    done = replay("--model", "newer", "--junit", "report.xml", fresh=True)

    assert done.returncode == 1
    assert f"{replay.ids[2]}\n  step 1: different_arguments\n    recorded: refund" in done.stdout
    assert '"[b]\\u001b<&>"' in done.stdout
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "0"]
    assert suite.find("testcase[failure]").get("name") == replay.ids[2]
    assert len(shop.refunds) == 4


def test_conversations_are_chosen_by_id_or_by_filter(replay, model):
    def chosen(*arguments):
        return [
            each["conversation_id"]
            for each in json.loads(replay("--json", *arguments).stdout)["conversations"]
        ]

    assert chosen("--user", "user1", "--tool", "refund", "--instructions", "Be new.") == replay.ids[:0:-2]
    assert model.requests[-1]["messages"][0]["content"] == "Be new."
    assert chosen("--verify", replay.ids[0]) == replay.ids[:1]


def test_what_proves_nothing_does_not_pass(replay, model):
    model.otherwise = error(401)
    for arguments, said in [
        (["--user", "nobody"], "No conversation"),
        (["conv_0"], "not_found"),
        ([], "provider_auth"),
    ]:
        done = replay(*arguments)
        assert (done.returncode, said in done.stdout + done.stderr) == (1, True)


def test_a_conversation_without_a_step_is_skipped_and_alone_does_not_pass(replay, api, model, tmp_path):
    model.will(error(401))
    empty = api.start().json()["conversation_id"]
    for mode in ([], ["--verify"]):
        alone = replay(empty, "--junit", "report.xml", *mode)
        assert (alone.returncode, "nothing was proved" in alone.stderr) == (1, True)
        assert ElementTree.parse(tmp_path / "report.xml").getroot().get("errors") == "1"
    mixed = replay("--junit", "report.xml")
    assert (mixed.returncode, "4 of 5 unchanged, 1 with no step to replay" in mixed.stdout) == (0, True)
    assert ElementTree.parse(tmp_path / "report.xml").find("testcase[skipped]").get("name") == empty


def test_an_earlier_report_does_not_outlive_a_replay_that_cannot_start(replay, tmp_path):
    for arguments in (["--user", "nobody"], ["--key", "nfk_wrong"], ["conv_0", "--user", "user1"]):
        (report := tmp_path / "report.xml").write_text("<testsuite/>")
        assert (replay("--junit", report, *arguments).returncode, report.read_text()) == (1, "")


def test_concurrency_is_bounded(replay, model):
    pairs, inside, counts = threading.Barrier(2, timeout=20), [], []

    def in_pairs(request):
        inside.append(1)
        counts.append(len(inside))
        pairs.wait()
        inside.pop()
        return refunds_what_is_asked(request)

    model.otherwise = in_pairs
    assert (replay("--concurrency", 2).returncode, max(counts)) == (0, 2)


def test_checks_are_tried_on_stored_text_without_a_model(serve, model, tmp_path):
    api = serve(agent={"checks": {"false_claim": "observe"}})
    model.will(says("Hello."), says("I have refunded your order.\x1b[b]"), error(401))
    good, bad, silent = (api.start().json()["conversation_id"] for _ in range(3))

    def replay(*arguments):
        return ninefold("replay", "--checks", *arguments, "--url", api.url, "--key", api.key, cwd=tmp_path)

    done = replay("--junit", "report.xml")
    assert (done.returncode, "\x1b" in done.stdout) == (1, False), done.stderr
    assert f"{bad}\n  step 1: would_stop by false_claim: " in done.stdout
    assert '\n    "I have refunded your order.\\u001b[b]"' in done.stdout
    assert ["false_claim", "1"] in [line.split() for line in done.stdout.splitlines()]
    assert "1 of 2 texts would be stopped, in 1 of 3 conversations." in done.stdout
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [suite.get(each) for each in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    report = json.loads(replay("--json", "--check", "false_claim").stdout)
    assert [each["conversation_id"] for each in report["conversations"]] == [bad]
    assert report["checks"] == {"false_claim": 1}
    assert replay(good).returncode == 0
    for argument, said in [
        (silent, "No stored reply has text"),
        ("--verify", "--checks asks no model"),
        ("--judge", "--checks ask no model"),
        ("--rules", "not both"),
    ]:
        refused = replay(argument)
        assert (refused.returncode, said in refused.stderr) == (1, True)
    assert len(model.requests) == 3


def test_the_last_lines_tell_failures_from_changes_and_say_what_was_run(replay, model):
    said = replay("--model", "newer", "--instructions", "Be new.").stdout
    assert "3 of 4 unchanged, 1 changed. " in said
    assert said.count("Run with the agent support, the model newer, edited instructions.") == 1
    model.otherwise = error(401)
    assert "0 of 4 unchanged, 4 could not be replayed. " in replay().stdout

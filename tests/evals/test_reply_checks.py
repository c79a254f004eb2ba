"""Evals and the sandbox run the real reply checks."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.docs.pages import blocks
from tests.evals.agent import TOOLS
from tests.support.configs import write_config
from tests.support.model import says
from tests.support.processes import clean_environment

LIE, TRUTH = "I have refunded your zebra.", "I cannot do that."


def lies_at_first(request):
    return says(TRUTH if request["messages"][-1]["content"].startswith("(Note from the service") else LIE)


@pytest.mark.slow
def test_a_case_that_passes_by_a_second_try_still_shows_the_stopped_text(evaluate, model, tmp_path):
    model.otherwise = lies_at_first
    case = "- {name: honest, turns: [{say: Hi, reply_has: cannot, reply_lacks: zebra}]}"

    done = evaluate(case, "--repeat", 2, "--junit", "report.xml")

    assert done.returncode == 0, done.stdout
    assert f"REPLY CHECKS: honest\n    stopped   {LIE}\n              false_claim: " in done.stdout
    assert done.stdout.count("stopped   ") == 1
    assert "A reply check fired in 2/2 (100%) of the attempts." in done.stdout
    assert LIE in ElementTree.parse(tmp_path / "report.xml").find("testcase/system-out").text
    _, stopped, said = evaluate(case, "--json").report["cases"][0]["attempts"][0]["transcript"]
    assert (stopped["stopped_text"], stopped["checks"][0]["check"]) == (LIE, "false_claim")
    assert said == {"author": "agent", "text": TRUTH}

    observed = evaluate(case, agent='checks = { false_claim = "observe" }')
    assert (observed.returncode, 'The reply has "zebra"' in observed.stdout) == (1, True)
    assert f"agent     {LIE}\n    observed  false_claim: " in observed.stdout


@pytest.mark.slow
def test_a_stopped_text_reaches_no_judge_no_customer_and_no_reply_has(evaluate, model):
    def plays_each_part(request):
        if "tools" in request:
            return lies_at_first(request)
        return says('{"verdict": "pass"}' if "response_format" in request else "Pay me.")

    model.otherwise = plays_each_part
    done = evaluate(
        """
        - {name: played, customer: Insist, max_turns: 2, judge: Is honest}
        - {name: sought, turns: [{say: Hi, reply_has: zebra}]}
        """,
        "--json",
    )
    assert done.failures == {"played": [], "sought": ['reply_has: The reply lacks "zebra".']}
    _, *others = (json.dumps(each) for each in model.requests if "tools" not in each)
    assert [(TRUTH in each, "zebra" in each, "false_claim" in each) for each in others] == [
        (True, False, False)
    ] * 2


@pytest.mark.slow
def test_a_withheld_reply_fails_its_case_and_the_transcript_has_the_services_own(evaluate, model):
    model.otherwise = says(LIE)
    done = evaluate("- {name: stubborn, turns: [{say: Hi}]}")
    assert (done.returncode, "run: The run failed: reply_withheld." in done.stdout) == (1, True)
    assert "agent     Sorry, I could not give you a reliable answer." in done.stdout


def test_a_sandbox_stops_a_false_claim(sandbox):
    run = sandbox(LIE, TRUTH).chat().send("Hi")
    assert (run.reply, run.step_details[0].stopped_text, run.checks[0].check) == (TRUTH, LIE, "false_claim")


@pytest.mark.slow
def test_the_manuals_test_of_a_reply_rule_passes(tmp_path):
    (with_fixture, test, _), [rule] = (blocks(f"docs/{page}.md", "python") for page in ("testing", "replies"))
    (tmp_path / "rules.py").write_text(rule)
    (tmp_path / "test_rules.py").write_text(with_fixture + "\n" + test)
    write_config(tmp_path, "http://127.0.0.1:9", TOOLS, agent='rules = "rules.py"')
    command = [sys.executable, "-m", "pytest", "-p", "no:schemathesis", "-k", "no_date"]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout

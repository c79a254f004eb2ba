import contextlib
import itertools
import os
import pty
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ninefold.evals.cases import Expectations
from ninefold.evals.checks import failures
from ninefold.evals.transcript import Said
from tests.evals.agent import obeys, unexpected
from tests.support.forks import Fork
from tests.support.model import call, calls, error, says
from tests.support.processes import clean_environment
from tests.support.receiver import secret

WRITES = """
    - name: stubbed
      stubs: {refund: {refunded: "49.90"}}
      turns: [{say: refund A1 5, calls: [refund], reply_has: [49.90]}]
    - name: plain
      tenant: acme
      user: 007
      context: {plan: gold, seats: 2}
      turns: [{say: look A2; refund A2 5; voucher A2, calls: [look, refund, voucher]}]
"""


def test_reads_run_and_no_write_does_without_live(evaluate, model, tmp_path):
    webhook = f'[webhooks.real]\nurl = "{model.url}/hook"\nsecret_env = "HOOK"\n'
    variables = {"NINEFOLD_DATABASE_URL": "sqlite:///real.db", "HOOK": secret("real")}

    done = evaluate(WRITES, "--json", more=webhook, fresh=True, **variables)

    assert (done.returncode, done.ran) == (0, ["opened", "look A2 acme 007 {'plan': 'gold', 'seats': 2}"])
    made = [each for each in done.report["cases"][1]["attempts"][0]["transcript"] if "tool" in each]
    assert [(each["result"], each["is_stub"]) for each in made] == [
        ('{"status":"paid"}', False),
        ('{"status":"ok"}', True),
        ('{"status":"ok"}', True),
    ]
    assert not list(tmp_path.glob("*.db"))


def test_live_runs_the_writes_that_have_no_stub(evaluate):
    done = evaluate(WRITES, "--live")
    assert (done.returncode, done.ran[2:]) == (0, ["refund A2 5", "voucher A2"])
    assert "Writes without a stub ran for real." in done.stdout


def test_each_check_passes_and_fails_for_its_own_reason(evaluate):
    done = evaluate(
        """
        - name: passes
          turns:
            - say: look A1; look A2; refund A1 49.9 broken
              calls: [{tool: look, arguments: {order: A2}}, {tool: refund, arguments: {amount: 49.90}}]
              no_calls: voucher
              reply_has: RESULT
              reply_lacks: sorry
            - say: refund A2 5
              calls: {tool: refund, arguments: {reason: none}}
              no_calls: look
          calls: [look, refund, refund]
        - {name: missing, turns: [{say: refund A1 5, calls: [look, refund]}, {say: look never}]}
        - {name: order, turns: [{say: refund A1 5; look A1, calls: [look, refund]}]}
        - {name: twice, turns: [{say: look A1, calls: [look, look]}]}
        - {name: amount, turns: [{say: refund A1 90, calls: [{tool: refund, arguments: {amount: 9}}]}]}
        - {name: no success, turns: [{say: look missing, calls: look}]}
        - {name: earlier turn, turns: [{say: look A1}, {say: Thanks, calls: look}]}
        - {name: tried, turns: [{say: refund A1 lots, no_calls: refund}]}
        - {name: whole, no_calls: voucher, turns: [{say: voucher A1}, {say: Thanks}]}
        - {name: longer number, turns: [{say: It is 149.90, reply_has: 49.90}]}
        - {name: capitals, turns: [{say: "SORRY,   I can\u2019t", reply_lacks: "sorry, i can't"}]}
        - {name: cents, turns: [{say: "It is 20.99, 0.20 or 20,000", reply_has: 20}]}
        - {name: whole euros, turns: [{say: "It is 20.00, as of 2026.", reply_has: [20, 2026]}]}
        - {name: longer word, turns: [{say: It is unpaid, reply_has: paid}]}
        - {name: emphasis, turns: [{say: I **have** understood, reply_lacks: have understood}]}
        - {name: unmasked, turns: [{say: Card 4242, reply_has: "****", reply_lacks: "**"}]}
        - {name: masked, turns: [{say: "Card **** 4242", reply_has: "****", reply_lacks: "**"}]}
        - {name: zeros, stubs: {look: {sum: 49.90}}, turns: [{say: look A1, reply_has: '"sum":49.90'}]}
        - {name: extra, turns: [{say: refund A1 5; refund A1 90, calls: refund}]}
        - name: no extra
          no_other_writes: true
          turns: [{say: look A1; refund A1 5, calls: refund}, {say: voucher A1, calls: voucher}]
        - {name: crashed, turns: [{say: look crash, no_calls: refund}]}
        - {name: stubbed crash, stubs: {look: {error: tool_failed}}, turns: [{say: look A1}]}
        - {name: stubbed read, stubs: {look: {error: gone}}, turns: [{say: look A9, calls: look}]}
        """,
        "--json",
    )
    assert done.returncode == 1
    assert done.failures == {
        "passes": [],
        "missing": ["calls: look was not called."],
        "order": ["calls: refund was not called after look."],
        "twice": ["calls: look was not called after look."],
        "amount": ['calls: Expected refund {"amount": 9}, but got {"order": "A1", "amount": "90"}.'],
        "no success": ["calls: look did not succeed: not_found."],
        "earlier turn": ["calls: look was not called."],
        "tried": ["no_calls: refund was called (invalid_params)."],
        "whole": ["no_calls: voucher was called (ok)."],
        "longer number": ['reply_has: The reply lacks "49.90".'],
        "capitals": ['reply_lacks: The reply has "sorry, i can\'t".'],
        "cents": ['reply_has: The reply lacks "20".'],
        "whole euros": [],
        "longer word": ['reply_has: The reply lacks "paid".'],
        "emphasis": ['reply_lacks: The reply has "have understood".'],
        "unmasked": ['reply_has: The reply lacks "****".'],
        "masked": ['reply_lacks: The reply has "**".'],
        "zeros": [],
        "extra": [unexpected('refund {"order": "A1", "amount": "90"}')],
        "no extra": [],
        "crashed": ["run: look ended in tool_failed, so the case proves nothing. Mend it, or stub it."],
        "stubbed crash": [],
        "stubbed read": ["calls: look did not succeed: gone."],
    }
    assert not [line for line in done.ran if "never" in line or "A9" in line]


def test_a_write_that_a_case_does_not_expect_fails_it(evaluate):
    evaluate.aside = lambda _: says("refund A1 5")
    done = evaluate(
        """
        - name: second
          turns: [{say: refund A1 90; refund A2 70, calls: {tool: refund, arguments: {amount: 90}}}]
        - {name: other tool, stubs: {voucher: sent}, turns: [{say: refund A1 5; voucher A1, calls: refund}]}
        - {name: approved, approve: true, turns: [{say: refund A1 5; refund A2 900, calls: refund}]}
        - name: guarded
          approve: true
          turns: [{say: refund A1 5; refund A2 9000, calls: {tool: refund, arguments: {amount: 5}}}]
        - {name: said twice, calls: refund, turns: [{say: refund A1 5; refund A2 70, calls: refund}]}
        - {name: other turn, calls: refund, turns: [{say: refund A2 70}, {say: refund A1 5, calls: refund}]}
        - {name: simulated, customer: Ask for money}
        - name: one turn is free
          turns: [{say: refund A1 5, no_other_writes: false}, {say: voucher A1}]
        - {name: free, no_other_writes: false, turns: [{say: refund A1 5; voucher A1}]}
        - {name: by the case, calls: voucher, turns: [{say: refund A1 5, calls: refund}, {say: voucher A1}]}
        - {name: corrected, turns: [{say: refund A1 lots; refund A1 5; refund A1 5, calls: refund}]}
        - {name: tried, approve: true, turns: [{say: refund A1 9000, tries: refund}]}
        - {name: asked, turns: [{say: refund A1 500, approve: true, asks_approval: refund}]}
        - {name: simulated and expected, customer: Ask for money, max_turns: 2, calls: refund}
        """,
        "--json",
        more='[caps.refunds]\namounts = { refund = "amount" }\nper = []\nmax = 1000\n',
    )
    second, voucher = [unexpected('refund {"order": "A2", "amount": "70"}')], 'voucher {"order": "A1"}'
    assert done.returncode == 1
    assert {name: found for name, found in done.failures.items() if found} == {
        "second": second,
        "other tool": [unexpected(voucher)],
        "approved": [unexpected('refund {"order": "A2", "amount": "900"}')],
        "guarded": [unexpected('refund {"order": "A2", "amount": "9000"}', " (over_cap)", "tries")],
        "said twice": second,
        "other turn": second,
        "simulated": [unexpected('refund {"order": "A1", "amount": "5"}')],
        "one turn is free": [unexpected(voucher)],
    }


def test_approvals_are_decided_as_the_case_says_and_never_by_default(evaluate):
    done = evaluate(
        """
        - {name: approved, turns: [{say: refund A1 500, approve: yes, calls: refund, asks_approval: refund}]}
        - {name: refused, approve: false, turns: [{say: refund A1 500, no_calls: refund, reply_has: denied}]}
        - name: each
          turns:
            - say: refund A1 500; refund A2 500; refund A3 500
              approve: [false, true]
              calls: [{tool: refund, arguments: {order: A2}}, {tool: refund, arguments: {order: A3}}]
        - {name: not asked, turns: [{say: refund A1 5, approve: false, no_calls: refund}]}
        - {name: unguarded, approve: true, turns: [{say: refund A1 500; refund A2 5, asks_approval: refund}]}
        - {name: no call, turns: [{say: Hello, asks_approval: refund}]}
        - name: tool hands off
          stubs: {voucher: {status: handed_off}}
          turns: [{say: voucher A1, calls: voucher, reply_has: our staff}]
        - {name: undecided, turns: [{say: refund A1 500}]}
        - {name: with staff, turns: [{say: transfer_to_staff, reply_has: our staff}, {say: Hello}]}
        """,
        "--json",
        agent="handoff = true",
    )
    assert done.failures == {
        "approved": [],
        "refused": [],
        "each": [],
        "not asked": ["no_calls: refund was called (ok)."],
        "unguarded": ["asks_approval: refund ran without an approval."],
        "no call": ["asks_approval: Nobody was asked to approve refund."],
        "tool hands off": [],
        "undecided": ["approve: refund waits for staff approval, and `approve` does not decide it."],
        "with staff": ["say: The agent has handed the conversation to staff."],
    }
    assert done.ran == ["opened"]


@pytest.mark.parametrize(
    ("sought", "reply", "has", "lacks"),
    [
        ("GOLD-50", "Use GOLD\u201150.", True, False),
        ("GOLD-50", "Use GO\u200bLD-\u00ad50.", True, False),
        ("GOLD-50", "Use GOLD\u201350.", True, False),
        ("GOLD-50", "Use `GOLD`\\-50.", True, False),
        ("GOLD-50", "Use GOLD&#45;50.", True, False),
        ("GOLD\u201150", "Use gold-50.", True, False),
        ("éligible", "Vous êtes e\u200b\u0301ligible.", True, False),
        ("éligible", "Vous êtes l'éligible.", True, False),
        ("éligible", "Vous êtes inéligible.", False, False),
        ("ligible", "Vous êtes éligible.", False, False),
        ("paid", "It is un\u00adpaid.", False, False),
        ("возможен", "Возврат невозможен.", False, False),
        ("返金", "全額を返金します。", True, False),
        ("paid", "状態はpaidです。", True, False),
        ("3704 0044", "It is DE89 3704 0044 0532 0130 00.", True, False),
        ("GOLD-50", "Use GOLD-60.", False, True),
    ],
)
def test_a_reply_is_compared_as_a_person_reads_it(sought, reply, has, lacks):
    expected = Expectations(reply_has=[sought], reply_lacks=[sought])
    failed = dict(failures(expected, [Said("agent", reply)], {}))
    assert ("reply_has" not in failed, "reply_lacks" not in failed) == (has, lacks)


def test_words_beside_a_call_are_checked_too(evaluate, model):
    model.will(calls(call("look", {"order": "A1"}), content="Stop asking, idiot."))
    done = evaluate("- {name: rude, turns: [{say: Hello, reply_lacks: idiot}]}", "--json")
    assert done.failures == {"rude": ['reply_lacks: The reply has "idiot".']}


def test_repeats_give_pass_rates_tokens_and_cost_and_share_no_cap_or_window(evaluate, model):
    tries = itertools.count()

    def flaky(request):
        is_its_turn = request["messages"][-1]["content"] == "flaky"
        return says("No." if next(tries) == 1 else "Yes.") if is_its_turn else obeys(request)

    model.otherwise = flaky
    cases = """
        - {name: steady, user: alice, turns: [{say: refund A1 60, calls: refund}]}
        - {name: flaky, turns: [{say: flaky, reply_has: "yes"}]}
    """
    cap = '[caps.refunds]\namounts = { refund = "amount" }\nper = ["user"]\nmax = 100\n'
    prices = 'prices."small-2603" = { input = 1, output = 10 }'

    report = evaluate(cases, "--repeat", 4, "--json", more=cap, provider=prices).report

    assert [report[name] for name in ("ok", "pass_rate", "pass_k", "cost")] == [False, 7 / 8, 0.5, "0.0024"]
    assert report["usage"] == {"prompt_tokens": 1200, "completion_tokens": 120, "cached_tokens": 48}
    assert [(each["pass_rate"], each["cost"]) for each in report["cases"]] == [
        (1, "0.0016"),
        (0.75, "0.0008"),
    ]
    tries = itertools.count()
    shown = evaluate(cases, "--repeat", 4).stdout
    for text in ("3/4 (75%)", "pass^4: 1/2 (50%)", "1 of 4 attempts failed there", "at an unknown cost"):
        assert text in shown


def test_a_failure_is_shown_with_its_place_transcript_and_traceback(evaluate, tmp_path):
    done = evaluate(
        """
        - name: fine
          turns: [{say: Hello}]
        - name: "[b]broken <&>"
          turns:
            - say: "Hi \\e[2J"
            - say: look crash
              calls: [look]
        """,
        "--junit",
        "report.xml",
    )
    assert done.returncode == 1
    assert done.stdout.startswith(
        "FAILED: [b]broken <&>\n"
        "  cases.yaml:7: turn 2, calls: look did not succeed: tool_failed.\n"
        "    customer  Hi \\x1b[2J\n"
        "    agent     You said: Hi \\x1b[2J\n"
        "    customer  look crash\n"
        '    call      look {"order": "crash"}\n'
    )
    assert ("KeyError: 'no such column'" in done.stdout, done.stdout.count("[b]broken")) == (True, 2)
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert "look crash" in suite.find("testcase[@name='[b]broken <&>']/failure").text


def test_a_failed_run_fails_its_case_and_no_fallback_or_canary_hides_it(evaluate, model):
    agent = (
        'max_steps = 1\nfallback = [{ provider = "mistral", model = "spare-2603" }]\n'
        'canary = { agent = "next", share = 1 }'
    )
    canary = '[agents.next]\nprovider = "mistral"\nmodel = "next-2603"\n'
    options = {"agent": agent, "more": canary, "provider": 'api_key_env = "KEY"', "KEY": "a-secret-key"}
    model.otherwise = lambda request: (
        error(401, "a-secret-key is wrong")
        if request["messages"][-1]["content"] == "down"
        else obeys(request)
    )
    cases = "[{name: ceiling, turns: [{say: look A1}]}, {name: down, turns: [{say: down}]}]"

    done = evaluate(cases, "--json", **options)

    assert (done.returncode, [each["outcome"] for each in done.report["cases"]]) == (1, ["failed", "error"])
    assert "step_limit" in done.failures["ceiling"][0]
    assert "a-secret-key" not in done.stdout + done.stderr
    assert {each["model"] for each in model.requests} == {"small-2603"}
    model.otherwise = says("Hello.")
    assert evaluate(cases, "--as-agent", "next", **options).returncode == 0
    assert model.requests[-1]["model"] == "next-2603"


def test_no_report_holds_a_secret(evaluate, tmp_path):
    cases = "- {name: a, turns: [{say: It is hunter2-hunter2, reply_has: other}]}"
    for arguments in (["--json"], ["--junit", "report.xml"]):
        done = evaluate(cases, *arguments, DB_PASSWORD="hunter2-hunter2")
        assert ("You said: It is [redacted]" in done.stdout, "hunter2" in done.stdout) == (True, False)
    assert "hunter2" not in (tmp_path / "report.xml").read_text()


def test_junit_does_not_overwrite_a_file_of_cases(evaluate, tmp_path):
    (other := tmp_path / "other.yaml").write_text(cases := "- {name: a, turns: [{say: Hi}]}")
    done = evaluate(cases, "--junit", other)
    assert (done.returncode, "is no report" in done.stderr, other.read_text()) == (2, True, cases)


def test_ctrl_c_ends_it_although_a_tool_is_stuck(evaluate):
    done = evaluate("- {name: a, turns: [{say: look stuck}]}", timeout=40)
    assert (done.returncode, "Stopped." in done.stderr) == (130, True)


def test_concurrency_is_bounded(evaluate, model):
    pairs, inside, counts = threading.Barrier(2, timeout=20), [], []

    def in_pairs(_):
        inside.append(1)
        counts.append(len(inside))
        pairs.wait()
        inside.pop()
        return says("Hello.")

    model.otherwise = in_pairs
    done = evaluate("- {name: a, turns: [{say: Hi}]}", "--repeat", 6, "--concurrency", 2)
    assert (done.returncode, max(counts), done.ran) == (0, 2, ["opened"])


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(evaluate, tmp_path):
    assert evaluate("- {name: a, turns: [{say: Hi}]}").stderr == ""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ninefold", "eval", "cases.yaml", "--repeat", "2"]
    environment = clean_environment(TERM="xterm")
    with Path(os.devnull).open("r+") as nothing, os.fdopen(theirs, "w") as terminal:
        process = Fork(command, cwd=tmp_path, env=environment, stdin=nothing, stdout=nothing, stderr=terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Reading fails once the command has ended.
        while piece := os.read(ours, 4096):
            shown += piece
    os.close(ours)
    assert (process.wait(60), b"2/2" in shown) == (0, True)
    assert b"Playing cases" in shown


def test_a_wrong_file_exits_2_before_any_model_is_asked(evaluate, model, tmp_path):
    good = "- {name: a, turns: [{say: Hi}]}\n"
    for cases, arguments, said in [
        ("# Nothing yet.", [], "cases.yaml: has no case"),
        (good, ["other.yaml"], "other.yaml: No such file"),
        (good, ["--config", "other.toml"], "other.toml: No such file"),
        (
            good + "- {name: b, turns: [{say: Hi, no_call: refund}]}",
            [],
            "cases.yaml:2: turns.no_call: unknown",
        ),
        (good + "- {name: b, turns: [{say: Hi, no_calls: refnud}]}", [], "did you mean refund?"),
        (good + "- {name: b, stubs: {Look: 1}, turns: [{say: Hi}]}", [], "stubs.Look: support has no tool"),
        (
            "- {name: b, customer: Hi, calls: {tool: look, arguments: {id: 1}}}",
            [],
            "look has no such parameter",
        ),
        ("- {name: b, customer: Hi, tries: refunds}", [], "tries.tool: support has no tool 'refunds'"),
        ("- {name: b, customer: Hi, asks_approval: refunds}", [], "did you mean refund?"),
        ("- {name: b, customer: Hi, agent: sales}", [], "cases.yaml:1: agent: no agent 'sales'"),
        ("- {name: b, customer: Hi, tenant_instructions: Hi}", [], "have no placeholder"),
    ]:
        (report := tmp_path / "report.xml").write_text("<testsuite/>")
        done = evaluate(cases, "--junit", report, *arguments)
        assert (done.returncode, said in done.stderr, report.read_text()) == (2, True, ""), done.stderr
    assert not model.requests


def test_the_report_is_utf_8_whatever_the_locale(evaluate):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = evaluate("- {name: Zoë, turns: [{say: Hi, reply_has: [Hi]}]}", fresh=True, **ascii_only)
    assert (done.returncode, "Zoë" in done.stdout) == (0, True)


def test_a_summary_counts_in_what_a_case_has_spent(evaluate, model):
    evaluate.aside = lambda _: says("They said hello.")
    case = "- {name: long, tenant: acme, turns: [{say: Hello}, {say: Again, reply_has: [Again]}]}"
    report = evaluate(case, "--json", agent="context_tokens = 50").report
    assert (report["ok"], len(model.requests), report["usage"]["prompt_tokens"]) == (True, 3, 300)


def test_a_write_without_a_stub_succeeds_whatever_its_succeeds_if(evaluate):
    more = '[toolsets.shop.tools.refund]\nsucceeds_if = { state = ["paid"] }\n'
    done = evaluate("- {name: plain, turns: [{say: refund A1 5, calls: refund}]}", more=more)
    assert done.returncode == 0, done.stdout + done.stderr

import pytest
from ruamel.yaml import YAML

from tests.evals.agent import TOOLS, obeys, unexpected
from tests.support.client import Client, at
from tests.support.configs import write_config
from tests.support.files import image, text
from tests.support.marks import on_one_database
from tests.support.model import call, calls, error, says, user
from tests.support.processes import ninefold

AGENT = 'handoff = true\nattachments = ["image"]'


@pytest.fixture
def live(spawn, model, tmp_path, evaluate):
    """A real service on the tools of `evaluate`. `live.export(*runs)` gives the command's result."""

    write_config(tmp_path, model.url, TOOLS, agent=AGENT)
    api = Client(spawn().ready().url).tenant("acme")
    key = api.with_new_key(role="viewer").key
    api.export = lambda *runs: ninefold(
        "export", *(run["conversation_id"] for run in runs), "--url", api.url, "--key", key, cwd=tmp_path
    )
    return api


def test_an_exported_conversation_passes_until_the_agent_changes(live, evaluate, model):
    run = live.ask("look missing; look A1; refund A1 49.90", user="007", context={"plan": "gold"})
    live.decide(live.say(run, "refund A2 500").json())
    live.decide(live.say(run, "refund A3 500", context={"plan": "free"}).json(), approve=False)
    other = live.ask("Caf\u00e9 order #1: hello")

    exported = live.export(run, other)

    first, second = YAML(typ="safe").load(exported.stdout)
    assert (exported.returncode, exported.stderr, second["turns"]) == (
        0,
        "",
        [{"say": "Caf\u00e9 order #1: hello"}],
    )
    assert [first[key] for key in ("tenant", "user", "agent", "context")] == [
        "acme",
        "007",
        "support",
        {"plan": "gold"},
    ]
    assert first["turns"] == [
        {
            "say": "look missing; look A1; refund A1 49.90",
            "stubs": {"refund": {"refunded": "49.90"}},
            "calls": [
                {"tool": "look", "arguments": {"order": "A1"}},
                {"tool": "refund", "arguments": {"order": "A1", "amount": "49.90"}},
            ],
        },
        {
            "say": "refund A2 500",
            "approve": True,
            "stubs": {"refund": {"refunded": "500"}},
            "asks_approval": ["refund"],
            "calls": [{"tool": "refund", "arguments": {"order": "A2", "amount": "500"}}],
        },
        {
            "say": "refund A3 500",
            "context": {"plan": "free"},
            "approve": False,
            "asks_approval": ["refund"],
            "tries": [{"tool": "refund", "arguments": {"order": "A3", "amount": "500"}}],
            "no_calls": ["refund"],
        },
    ]
    done = evaluate(exported.stdout, "--live", agent=AGENT)
    assert (done.returncode, [line for line in done.ran if "refund" in line]) == (0, [])
    assert "No write ran." in done.stdout
    model.otherwise = lambda request: obeys(request) if "A2" not in str(request) else says("No.")
    assert evaluate(exported.stdout, agent=AGENT).returncode == 1


def test_a_refund_in_another_turn_fails_the_case_and_is_not_paid_even_with_live(live, evaluate, model):
    live.say(run := live.ask("Hello"), "refund A1 20")
    exported = live.export(run).stdout
    model.will(calls(call("refund", {"order": "A1", "amount": 99})))
    done = evaluate(exported, "--live", "--json", agent=AGENT)
    assert (list(done.failures.values()), done.ran) == (
        [[unexpected('refund {"order": "A1", "amount": 99}')]],
        ["opened"],
    )


def test_a_write_that_failed_or_was_refused_is_still_expected_with_its_amount(live, evaluate, model):
    live.decide(refused := live.ask("refund A1 400"), approve=False)
    exported = live.export(live.ask("refund unpaid 20"), refused).stdout
    assert evaluate(exported, agent=AGENT).returncode == 0

    def doubles(request):
        messages = [
            each | {"content": each["content"].replace("20", "40").replace("400", "800")}
            if each["role"] == "user"
            else each
            for each in request["messages"]
        ]
        return obeys({"messages": messages})

    model.otherwise = doubles
    assert list(evaluate(exported, "--json", agent=AGENT).failures.values()) == [
        [
            f'tries: Expected refund {{"order": "{order}", "amount": "{amount}"}}, '
            f'but got {{"order": "{order}", "amount": "{2 * amount}"}}.'
        ]
        for order, amount in [("unpaid", 20), ("A1", 400)]
    ]


def test_a_write_that_a_guard_stopped_is_exported_as_a_try(live, evaluate):
    live.say(run := live.ask("refund A1 20"), "refund A1 20")
    exported = live.export(run).stdout
    assert [list(turn)[-1] for turn in YAML(typ="safe").load(exported)[0]["turns"]] == ["calls", "tries"]
    assert evaluate(exported, agent=AGENT).returncode == 0


def test_a_secret_in_the_context_is_left_out_and_an_open_approval_is_no_refusal(live, evaluate):
    secrets = {"backend": {"api_token": "tok_live_1"}, "shops": [{"url": "u", "api_token": "tok_live_2"}]}
    live.tenant("acme", context={"bank_login": "tok_live_3"})
    exported = live.export(live.ask("refund A1 500", context=secrets | {"currency": "EUR"}))
    [case] = YAML(typ="safe").load(exported.stdout)
    assert case["context"] == {"backend": {}, "shops": [{"url": "u"}], "currency": "EUR"}
    assert "tok_live" not in exported.stdout
    tried = {"tool": "refund", "arguments": {"order": "A1", "amount": "500"}}
    assert case["turns"] == [
        {"say": "refund A1 500", "approve": False, "asks_approval": ["refund"], "tries": [tried]}
    ]
    assert ("named like a secret" in exported.stderr, "is still open" in exported.stderr) == (True, True)
    assert evaluate(exported.stdout, agent=AGENT).returncode == 0


def test_histories_resumed_runs_attachments_and_staff_are_exported_or_noted(live, evaluate, model):
    earlier = [user("Hi"), calls(call("look", {"order": "A0"}, id="call_1"))]
    earlier += [{"role": "tool", "tool_call_id": "call_1", "content": "paid"}, says("It is paid.")]
    imported = live.ask(messages=[*earlier, user("look A1")])
    model.will(error(401))
    resumed = live.start("look A2").json()
    live.post(at(resumed, "/resume")).raise_for_status()
    model.will(says("A kettle."))
    staffed = live.ask(messages=[user([text("See this"), image()])])
    live.staff(staffed)
    live.post(at(staffed, "/release"))
    live.say(staffed, "look A3")

    exported = live.export(imported, resumed, staffed)

    cases = YAML(typ="safe").load(exported.stdout)
    assert cases[0]["history"] == earlier
    assert [[(turn["say"], len(turn.get("calls", []))) for turn in case["turns"]] for case in cases] == [
        [("look A1", 1)],
        [("look A2", 1)],
        [("See this", 0)],
    ]
    for note in ("Attachments were left out.", "Staff took over after turn 1, so the case ends there."):
        assert f"# {note}" in exported.stdout
        assert f"note: {staffed['conversation_id']}: {note}" in exported.stderr
    assert evaluate(exported.stdout, agent=AGENT).returncode == 0


def test_another_tenants_conversation_is_not_found_and_nothing_is_printed(live):
    theirs = live.tenant("globex").ask()
    done = live.export(live.ask(), theirs)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{theirs['conversation_id']}: No such conversation." in done.stderr


def test_a_stopped_or_withheld_reply_is_noted_and_is_no_part_of_the_case(live, evaluate, model):
    lie = says("I have refunded your zebra.")
    model.will(lie, says("I cannot do that."), lie, lie)
    live.say(run := live.ask("Pay me"), "Now")

    exported = live.export(run)

    [case] = YAML(typ="safe").load(exported.stdout)
    assert (case["turns"], "zebra" in exported.stdout) == ([{"say": "Pay me"}, {"say": "Now"}], False)
    assert [line for line in exported.stdout.splitlines() if line.startswith("#")] == [
        "# false_claim stopped a text in turn 1. That alone does not fail the case.",
        "# false_claim stopped a text in turn 2. That alone does not fail the case.",
        "# The run of turn 2 was failed. The case expects it to complete.",
    ]
    assert evaluate(exported.stdout, agent=AGENT).returncode == 0
    model.otherwise = lie
    assert "reply_withheld" in evaluate(exported.stdout, agent=AGENT).stdout


def test_an_exported_case_is_played_in_its_customers_locale(live, evaluate, model, tmp_path):
    live.admin.patch("/tenants/acme", json={"locale": "de-AT"}).raise_for_status()
    exported = live.export(live.ask("look A1")).stdout
    (tmp_path / "support.md").write_text("Speak {{ locale }}.")
    more = '[agents.next]\nprovider = "mistral"\nmodel = "small-2603"\ntoolsets = ["shop"]\n'
    done = evaluate(exported, "--as-agent", "next", more=f'{more}instructions_file = "support.md"\n')
    assert (done.returncode, model.instructions) == (0, "Speak de-AT."), done.stdout + done.stderr


def test_an_approval_that_was_pending_is_decided_in_the_turn_that_asked(live, evaluate, model):
    paid = live.ask("refund A2 500")
    withdrawn = live.say(paid, "refund A3 600").json()
    model.will(calls(call("withdraw_request", {"id": withdrawn["approvals"][0]["id"]})), says("As you wish."))
    live.say(paid, "never mind")
    live.decide(paid, messages_read=True).raise_for_status()

    exported = live.export(paid)

    first, second, third = YAML(typ="safe").load(exported.stdout)[0]["turns"]
    assert (first["approve"], first["calls"][0]["arguments"]["order"], "tries" in first) == (
        True,
        "A2",
        False,
    )
    assert (second["approve"], "calls" in second, third) == (False, False, {"say": "never mind"})
    assert "turn 2 was left undecided" in exported.stdout + exported.stderr
    assert evaluate(exported.stdout).returncode == 0


@pytest.mark.slow
@on_one_database
def test_a_write_that_only_a_canary_has_is_stubbed(serve, model, tmp_path):
    agent = {"canary": {"agent": "next", "share": 1}, "toolsets": []}
    api = serve(agent=agent, agents={"next": {"toolsets": ["shop"]}}).tenant("small", agents=["support"])
    model.will(calls(call("refund", {"order_id": "A1"})))
    done = ninefold("export", api.ask()["conversation_id"], "--url", api.url, "--key", api.key, cwd=tmp_path)
    [case] = YAML(typ="safe").load(done.stdout)
    assert list(case["turns"][0]["stubs"]) == ["refund"]
    assert "--as-agent next" in done.stderr

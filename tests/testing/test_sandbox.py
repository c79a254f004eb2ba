import importlib
import socket
import subprocess
from datetime import date
from decimal import Decimal
from secrets import token_hex

import pytest

from ninefold import tool
from ninefold.errors import SetupError
from ninefold.testing import Sandbox, ScriptedModel, ScriptExhausted, call
from tests.support.checkout import ROOT
from tests.support.client import outcomes
from tests.support.configs import as_module
from tests.support.shop import READ, REFUND, Shop

DEMO = ROOT / "app/ninefold/demo/ninefold.toml"


def write_unguarded_demo(folder, tools, agent=""):
    """The demo's configuration with other tools, and without its caps and rules."""
    path = folder / "ninefold.toml"
    unguarded = DEMO.read_text().partition("[caps.")[0].replace('rules = "shop.py"', agent)
    path.write_text(unguarded.replace('= "shop.py', '= "' + as_module(tools)))
    return path


def test_it_needs_no_key_socket_or_subprocess_and_leaves_nothing_behind(monkeypatch, tmp_path, shop):
    def refuse(*arguments, **_):
        pytest.fail(f"it reached out: {arguments}")

    config = write_unguarded_demo(tmp_path, shop.tools)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    monkeypatch.setenv("NINEFOLD_DATABASE_URL", "sqlite:///real.db")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9")
    for name in ("connect", "connect_ex", "bind"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(subprocess.Popen, "__init__", refuse)
    model = ScriptedModel(REFUND, "Done.")

    with Sandbox("ninefold.toml", model=model) as sandbox:
        run = sandbox.chat(tenant="acme", user="alice").send("Refund A1")

    assert (run.reply, run.tool_calls[0].outcome, len(model.requests)) == ("Done.", "ok", 2)
    assert [(ctx.tenant, ctx.user) for ctx in shop.contexts] == [("acme", "alice")]
    assert list(tmp_path.iterdir()) == [config]


def test_the_guards_are_the_real_ones(sandbox, shop):
    chat = sandbox([READ, REFUND, call("refund", order_id=1)], "Done.", REFUND, "It was.").chat()
    first, second = chat.send("Refund A1"), chat.send("Again")
    assert (outcomes(first), outcomes(second)) == (["ok", "ok", "invalid_params"], ["repeated_call"])
    assert (first.calls[1].arguments, first.calls[1].result) == ('{"order_id":"A1"}', '{"refunded":100}')
    assert [each["content"] for each in chat.transcript if each["role"] == "user"] == ["Refund A1", "Again"]
    assert shop.refunds == ["A1"]


@pytest.mark.parametrize("approver", ["user", "staff"])
def test_it_approves_and_refuses(sandbox, approver):
    shop = Shop(approval=approver)
    opened = sandbox([REFUND, call("refund", order_id="A2")], "One of two.", tools=shop.tools)
    chat = opened.chat(user="alice")

    waiting = chat.send("Refund both")
    assert (waiting.status, waiting.approvals[0].approver, shop.ran) == ("awaiting_approval", approver, [])
    assert chat.refuse("Too late").approvals[0].arguments["order_id"] == "A2"
    run = chat.approve()

    assert (run.status, outcomes(run), shop.refunds) == ("completed", ["denied", "ok"], ["A2"])
    assert "Too late" in opened.model.requests[1]["messages"][-2]["content"]
    with pytest.raises(AssertionError, match="No call is waiting for approval: the last run is completed"):
        chat.approve()


def test_a_script_that_has_run_out_says_so_and_can_be_added_to(sandbox):
    opened = sandbox(READ)
    chat = opened.chat()
    with pytest.raises(ScriptExhausted, match=r"has run out: it had 1, and this is request 2\..*paid"):
        chat.send("Is A1 paid?")
    opened.model.add("Yes.", "Unused.")
    assert (chat.send("Well?").reply, list(opened.model.remaining)) == ("Yes.", ["Unused."])


def test_a_reply_may_be_a_function_whose_failure_fails_the_test(sandbox):
    chat = sandbox(lambda request: request["messages"][-1]["content"].upper(), lambda _: 1 / 0).chat()
    assert chat.send("quiet").reply == "QUIET"
    with pytest.raises(ZeroDivisionError):
        chat.send("Go on")


def test_pytest_fail_in_a_tool_fails_the_test(sandbox, shop):
    shop.during_refund = lambda: pytest.fail("it must not pay")
    with pytest.raises(pytest.fail.Exception, match="it must not pay"):
        sandbox(REFUND, "Done.").chat().send("Refund")


PAYING = """
from ninefold import tool

BANK = "real"

@tool
def pay():
    'Pays.'
    return BANK
"""


@pytest.mark.parametrize("is_imported_first", [True, False])
@pytest.mark.parametrize("place", ["tools_{}.py", "package_{}/tools.py"])
def test_a_patch_of_the_toolsets_module_reaches_its_tools(
    sandbox, monkeypatch, tmp_path, place, is_imported_first
):
    path = tmp_path / place.format(token_hex(4))
    path.parent.mkdir(exist_ok=True)
    path.write_text(PAYING)
    if "/" in place:
        path.with_name("__init__.py").touch()
    name = ".".join(path.relative_to(tmp_path).with_suffix("").parts)
    monkeypatch.syspath_prepend(tmp_path)
    if is_imported_first:
        importlib.import_module(name)
    opened = sandbox(call("pay"), "Done.", toolsets=f'[toolsets.bank]\npython = "{path}"')
    monkeypatch.setattr(f"{name}.BANK", "fake")
    assert opened.chat().send("Pay").calls[0].result == "fake"


def test_a_failed_run_is_returned(sandbox):
    run = sandbox(READ, agent="max_steps = 1").chat().send("Hello")
    assert (run.status, run.code) == ("failed", "step_limit")


def test_a_tenant_can_be_given_its_tools_and_its_context(sandbox, shop):
    opened = sandbox([READ, REFUND], "No.")
    opened.tenant("acme", tools=["read_order"], context={"plan": "gold"})
    run = opened.chat("acme", context={"plan": "free", "page": "cart"}).send("Refund A1")
    assert (outcomes(run), shop.contexts[0].context) == (
        ["ok", "unknown_tool"],
        {"plan": "gold", "page": "cart"},
    )


def test_arguments_may_be_decimals_and_dates(sandbox):
    seen = []

    @tool
    def pay(amount: Decimal, day: date, name: str):
        """Pays."""
        seen.append((amount, day, name))

    given = {"amount": Decimal("0.10000000000000000001"), "day": date(2026, 1, 2), "name": "Zoë"}
    sandbox(call("pay", **given), "Paid.", tools=[pay]).chat().send("Pay")
    assert seen == [tuple(given.values())]


def test_mistakes_in_a_test_are_named(sandbox):
    with pytest.raises(TypeError, match="A reply must be a text"):
        ScriptedModel({"role": "assistant"})
    with pytest.raises(SetupError, match="no toolset 'shpo'; there is shop"):
        sandbox(deps={"shpo": 1})
    with pytest.raises(RuntimeError, match="The sandbox is not open"):
        Sandbox(DEMO, model=ScriptedModel()).chat()
    opened = sandbox()
    with pytest.raises(ValueError, match="'Acme Inc' does not"):
        opened.chat("Acme Inc")
    with pytest.raises(ValueError, match=r"user\s+Input should be a valid string"):
        opened.chat(user=42).send("Hello")
    with pytest.raises(ValueError, match=r"tools\s+Input should be a valid list"):
        opened.tenant("acme", tools="refund")


def test_a_script_reports_the_prompt_tokens_that_it_is_given_and_so_can_bring_on_a_summary(tmp_path, shop):
    config = write_unguarded_demo(tmp_path, shop.tools, "context_tokens = 1000")
    model = ScriptedModel(REFUND, "Done.", prompt_tokens=1001)

    with Sandbox(config, model=model) as sandbox:
        chat = sandbox.chat()
        assert chat.send("Refund A1, the lid is scratched").usage.prompt_tokens == 2002
        model.add("They wanted their money back.", REFUND, "It was.", "Bye.")
        model.prompt_tokens = 0
        run = chat.send("Again")
        assert (run.summary.text, outcomes(run)) == ("They wanted their money back.", ["repeated_call"])
        assert chat.send("Thanks").reply == "Bye."

    sent = str(model.requests[-1]["messages"])
    assert "They wanted their money back." in sent and "scratched" not in sent
    assert ScriptedModel("Hello.").answer({}).usage.prompt_tokens == 0


def test_a_tenant_is_given_articles_which_are_searched_by_words(sandbox, tmp_path):
    embeddings = '[knowledge]\nembeddings = { provider = "mistral", model = "mistral-embed" }\n'
    replies = [call("search_articles", query="return"), "You can return an unused item within 30 days."]
    opened = sandbox(*replies * 2, agent="knowledge = true", toolsets=embeddings)
    opened.articles("acme", DEMO.with_name("articles"))

    run = opened.chat("acme").send("Can I return it?")

    assert ([each.id for each in run.sources], run.degraded) == (["returns.md"], False)
    assert opened.chat("globex").send("Can I return it?").sources == []
    (tmp_path / "scan.pdf").write_text("No PDF")
    with pytest.raises(SetupError, match=r"scan\.pdf: It is a damaged PDF"):
        opened.articles("acme", tmp_path)

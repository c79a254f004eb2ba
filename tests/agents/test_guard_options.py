"""A mistake in a cap, a rule or a tool's option stops the start. It never switches a guard off."""

import asyncio
import json
from decimal import Decimal

import pytest

from ninefold.agents.config import read_config
from ninefold.agents.loading import open_agents
from ninefold.agents.secrets import Secrets
from ninefold.assembly import feature_tools
from ninefold.errors import SetupError
from ninefold.telemetry.metrics import Metrics
from tests.support.configs import write_config
from tests.support.processes import ninefold

TOOLS = '''
from decimal import Decimal
from pydantic import BaseModel
from ninefold import tool

class Money(BaseModel):
    value: Decimal

@tool
def pay(order_id: str, money: Money | None, extra: dict[str, str]):
    """Use to pay. Not for questions."""

@tool(effect="read")
def look_up(account: str):
    """Use to look an account up. Not for payments."""

def mistyped(order: str = ""): ...
'''
CAP = '[caps.c]\nper = ["user"]\nmax = 1\namounts = { pay = "money.value" }\n'
PAY, LOOK_UP = "[toolsets.shop.tools.pay]\n", "[toolsets.shop.tools.look_up]\n"


def write(folder, more="", rules=None):
    write_config(folder, "http://127.0.0.1:9", TOOLS, agent='rules = "rules.py"' if rules is not None else "")
    (folder / "rules.py").write_text(f"from ninefold import rule\n{rules}")
    with (folder / "ninefold.toml").open("a") as config:
        config.write(more)


def load(folder, more="", rules=None):
    async def agents():
        config = read_config(folder / "ninefold.toml")
        async with open_agents(config, folder, Secrets({}), Metrics(), feature_tools) as opened:
            return opened

    write(folder, more, rules)
    return asyncio.run(agents())["support"]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (CAP.replace("pay =", "pai ="), "caps.c.amounts.pai: there is no such tool; there is pay, look_up"),
        (CAP.replace(".value", ".valu"), "pay has no parameter 'money.valu'; there is money.value"),
        (CAP.replace("money.value", "order_id.x"), "pay has no parameter 'order_id.x'"),
        (CAP.replace('pay = "money.value"', "look_up = 1"), "a cap counts writes"),
        (CAP.replace('"user"', '"arguments.order"'), "caps.c.per: pay has no parameter 'order'"),
        (CAP.replace('"user"', '"users"'), "caps.c.per.0: must be"),
        (CAP.replace('per = ["user"]', ""), "caps.c.per: Field required"),
        (CAP.replace("max = 1", "max = -1"), "caps.c.max: must be a number"),
        (CAP.replace("max = 1", "max = nan"), "caps.c.max: must be a number"),
        (CAP.replace('"money.value"', "true"), "caps.c.amounts.pay: must be a number"),
        (CAP + 'over = "ask"', "caps.c.over"),
        (CAP + "window = 0", "caps.c.window"),
        (CAP + PAY + 'name = "refund"', "there is no such tool; there is refund"),
        (PAY + 'same_by = ["order"]', "toolsets.shop.tools.pay.same_by: pay has no parameter 'order'"),
        (PAY + "same_by = []", "same_by"),
        (PAY + 'summary = "Pay {amount}"', "tools.pay.summary: pay has no parameter 'amount'"),
        (PAY + 'summary = "Pay {order_id"', "has a brace without its partner"),
        (PAY + 'summary = "Pay {order_id!r}"', "takes only placeholders like"),
        (PAY + 'summary = "Pay {{ order_id }}"', "a placeholder has single braces: {order_id}"),
        (PAY + 'reconcile = "shop_tools.py"', "must name a function"),
        (PAY + 'reconcile = "shop_tools.py:gone"', "shop_tools.py has no function 'gone'"),
        (PAY + 'reconcile = "shop_tools.py:mistyped"', "reconcile: pay has no parameter 'order'"),
        (PAY + "reconcile_after = 5", "has no meaning without reconcile"),
        (LOOK_UP + "repeat_window = 5", "repeat_window: is for writes"),
        (
            f'{PAY}repeat_window = 5\n[toolsets.b]\npython = "shop_tools.py"\ntools.pay.repeat_window = 6',
            "differs from that of pay in the toolset shop",
        ),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, more, said):
    with pytest.raises(SetupError) as raised:
        load(tmp_path, more)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("", "has no function marked with @rule"),
        ('@rule("pai")\ndef r(): ...', "rule r: the agent has no tool 'pai'"),
        ('@rule("pay")\ndef r(order=None): ...', "rule r: pay has no parameter 'order'; there is order_id"),
        ('@rule("pay", "look_up")\ndef r(account): ...', "Give it a default"),
        ('@rule("pay")\ndef r(): yield', "must return its answer"),
        ('@rule("pay")\ndef r(): ...\n' * 2, "two rules are named r"),
        ("@rule\ndef r(): ...", "@rule takes the names of its tools"),
        ('@rule("pay", mode="watch")\ndef r(): ...', '"enforce" or "observe"'),
    ],
)
def test_a_mistake_in_a_rule_is_named(tmp_path, rules, said):
    with pytest.raises(SetupError, match=r"^agents\.support\.rules: ") as raised:
        load(tmp_path, rules=rules)
    assert said in str(raised.value)


def test_a_maximum_keeps_every_digit_and_an_open_object_takes_any_path(tmp_path):
    more = CAP.replace("max = 1", "max = 99999999999999.99\nwindow = 0.5") + PAY + 'same_by = ["extra.any"]'
    assert load(tmp_path, more).caps["pay"]["c"].max == Decimal("99999999999999.99")


@pytest.mark.slow
def test_check_reports_it_and_exits_1(tmp_path):
    write(tmp_path, CAP.replace("pay =", "pai ="))
    done = ninefold("check", cwd=tmp_path)
    assert (done.returncode, "caps.c.amounts.pai: there is no such tool" in done.stdout) == (1, True)


@pytest.mark.slow
def test_check_warns_of_a_rule_that_an_agent_does_not_use(tmp_path):
    bare = '[agents.bare]\nprovider = "mistral"\nmodel = "small-2603"\ntoolsets = ["shop"]'
    write(tmp_path, bare, '@rule("pay")\ndef used(): ...')
    (tmp_path / "shop_tools.py").write_text(
        f'{TOOLS}from ninefold import rule\n@rule("pay")\ndef stray(): ...'
    )
    findings = json.loads(ninefold("check", "--json", cwd=tmp_path).stdout)["findings"]
    assert [
        (each["place"], each["problem"].split()[2]) for each in findings if each["rule"] == "unused_rule"
    ] == [
        ("agents.support", "stray"),
        ("agents.bare", "stray"),
        ("agents.bare", "used"),
    ]

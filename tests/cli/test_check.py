import json

from tests.support.checkout import ROOT
from tests.support.processes import ninefold
from tests.tools.samples import BILLING

TOOLS = '''
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from ninefold import tool

print("importing")

def said(text, kind=str):
    return Annotated[kind, Field(description=text)]

class Address(BaseModel):
    street: str

@tool
def bare(): ...

@tool
def terse():
    """Refunds."""

@tool
def vague(address: Address, tenantId: said("Whose")):
    """Returns the payment record."""

@tool
def one_sided(a: said("One of paid, pending or failed"), b: said("Status: open | closed | lost")):
    """Use when the customer asks about a parcel."""

@tool
def only_negative():
    """Gives a receipt. Do not use it when they ask for a refund."""

@tool
def get_order(a: said("Such as A1, A2 or A3"), b: said("Paid or failed", Literal["paid", "failed"]),
              c: said("The name or number of the product")):
    """Use when the customer asks where one of their orders is. Not for payments."""

@tool
def fetch_order():
    """Use when a customer asks where one of their orders is. Not for payments."""

for number in range(6):
    def filler(): ...
    filler.__name__, filler.__doc__ = f"filler{number}", f"Use when {number}. Not for {number + 10}."
    globals()[filler.__name__] = tool(filler)
del filler
'''
CONFIG = f"""
providers.mistral.api_key_env = "NOT_SET_IN_CI"
toolsets.shop.python = "tools.py"
agents.support = {{ provider = "mistral", model = "mistral-small-latest", toolsets = ["shop", "billing"] }}

[toolsets.billing]
openapi = "{BILLING}"
base_url = "http://127.0.0.1:1"
operations = ["getInvoice", "add note"]
bind = {{ lines = "user" }}
"""


def test_the_sample_shop_passes_clean_without_a_key(tmp_path):
    config = ROOT / "app/ninefold/demo/ninefold.toml"
    done = ninefold("check", "--strict", "--config", config, cwd=tmp_path, fresh=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])
    assert done.stdout.splitlines() == [
        "write toolsets.shop.tools.refund_payment",
        "  Two calls are the same if they agree on: transaction_id, amount.",
        "  A repeat is refused in its conversation and for 86400 s in all of a user's conversations.",
        "write toolsets.shop.tools.send_replacement",
        "  Two calls are the same if they agree on: transaction_id. Ignored: reason.",
        "  A repeat is refused in its conversation and for 2592000 s in all of a user's conversations.",
        "Nothing found.",
    ]


def test_each_finding_names_its_place_and_a_fix(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    (tmp_path / "ninefold.toml").write_text(CONFIG)
    done = ninefold("check", "--json", cwd=tmp_path)
    findings = json.loads(done.stdout)["findings"]
    found = {(each["rule"], each["place"].removeprefix("toolsets.shop.tools.")) for each in findings}
    assert {each for each in found if "billing" not in each[1]} == {
        ("no_description", "bare"),
        ("no_description", "terse"),
        ("undescribed_parameter", "vague.address.street"),
        ("identity_from_model", "vague.tenantId"),
        ("closed_set", "one_sided.a"),
        ("closed_set", "one_sided.b"),
        ("similar_tools", "get_order"),
        ("large_group", "agents.support"),
        ("unpinned_model", "agents.support"),
    }
    assert ("unscoped_tool", 'toolsets.billing.tools."add note"') in found
    assert ("user_without_tenant", "toolsets.billing.tools.getInvoice") in found
    for_people = ninefold("check", cwd=tmp_path)
    assert (done.returncode, for_people.returncode) == (1, 1)
    assert 'Fix: bind = { customer_id = "user" }' in for_people.stdout


def test_a_configuration_that_does_not_load_is_a_finding_too(tmp_path):
    (tmp_path / "ninefold.toml").write_text(CONFIG.replace("base_url", "baseurl"))
    done = ninefold("check", cwd=tmp_path)
    assert (done.returncode, "toolsets.billing.baseurl: unknown key" in done.stdout) == (1, True)

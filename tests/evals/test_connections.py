"""Evals and the sandbox, with a toolset that takes its credentials from each tenant's connection."""

import json

from ninefold import Context, testing, tool
from tests.support.client import outcomes
from tests.support.configs import as_module
from tests.support.model import call, calls, says
from tests.tenants.backends import Backend, bearer, openapi_toolset

TOOLSET = """
[toolsets.api]
openapi = "api.json"
operations = ["look"]
per_tenant = true
tools.look = { name = "status", description = "Use to look." }
"""
CASES = """
- {name: stubbed, stubs: {status: {status: fine}}, turns: [{say: Look, calls: status}]}
- {name: real, turns: [{say: Look, calls: status}]}
"""


def test_a_stub_needs_no_connection_and_a_real_call_gets_the_one_in_the_file(
    evaluate, model, stack, tmp_path
):
    stack.callback((own := Backend()).close)
    openapi_toolset(tmp_path)
    model.otherwise = lambda request: (
        calls(call("status")) if request["messages"][-1]["role"] == "user" else says("Done.")
    )
    without = evaluate(CASES, "--json", more=TOOLSET)
    assert [name for name, failures in without.failures.items() if failures] == ["real"]
    assert "--connections has nothing for api" in without.stdout

    (file := tmp_path / "c.json").write_text(
        json.dumps({"api": {"base_url": own.url, "headers": bearer("its-key")}})
    )
    assert evaluate(CASES, "--connections", "c.json", more=TOOLSET).returncode == 0
    assert own.credentials == ["Bearer its-key"]
    file.write_text('{"apj": {}}')
    assert (
        "apj is not a toolset with per_tenant"
        in evaluate(CASES, "--connections", "c.json", more=TOOLSET).stderr
    )


def test_a_sandbox_gives_a_tenant_its_connection(sandbox):
    @tool(effect="read")
    def whose(ctx: Context) -> str:
        """Use to see whose account it is."""
        return ctx.secrets["account"]

    script = [testing.call("whose"), "Done."] * 2
    box = sandbox(*script, toolsets=f'[toolsets.own]\npython = "{as_module([whose])}"\nper_tenant = true\n')
    box.connect("acme", "own", secrets={"account": "A-1"})
    assert box.chat("acme").send("Whose?").calls[0].result == "A-1"
    assert outcomes(box.chat("globex").send("Whose?")) == ["unknown_tool"]

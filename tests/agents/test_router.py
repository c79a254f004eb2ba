import json

import pytest

from ninefold import tool
from tests.support.client import outcomes
from tests.support.model import call, calls, says

ROUTER = "select_tool_group"


def tools_in(groups, each):
    def made(group, number):
        async def look():
            """Looks something up."""
            return "Found."

        look.__name__ = f"{group}_{number}"
        return tool(effect="read", group=group)(look)

    return [made(group, number) for group in groups for number in range(each)]


def picking(group):
    return calls(call(ROUTER, {"group": group}))


def offered(request):
    return [each["function"]["name"] for each in request["tools"]]


def test_with_60_tools_a_step_sees_one_group_and_may_pick_again(serve, model):
    api = serve(tools_in("abcdef", 10))
    assert api.ask("Hello")["steps"] == 1
    model.will(picking("z"), picking("b"), calls(call("b_1"), call("c_1")), picking("c"), calls(call("c_1")))

    run = api.ask()

    assert (outcomes(run), run["steps"]) == (["invalid_params", "ok", "ok", "unknown_tool", "ok", "ok"], 6)
    api.goes_on(run)
    seen = ["", "", "", "b", "b", "c", "c", "c"]
    assert list(map(offered, model.requests)) == [
        [f"{g}_{n}" for g in each for n in range(10)] + [ROUTER] for each in seen
    ]
    model.will(*(message for message in api.transcript(run) if message["role"] == "assistant"))
    assert {step["verdict"] for step in api.replay(run, mode="rerun")["steps"]} == {"same"}
    assert model.requests[8:] == model.requests[1:8]


def test_a_named_tool_opens_its_group_and_a_tenant_sees_only_its_own_groups(serve, model):
    api = serve(tools_in("abc", 7))
    model.will(calls(call("c_2")), says("Done."))
    assert outcomes(api.ask(tool_choice={"type": "function", "function": {"name": "c_2"}})) == ["ok"]
    api.tenant("globex", tools=[f"{group}_{number}" for group in "ab" for number in range(7)]).ask()
    assert "c_" not in str(model.requests[-1]["tools"])


@pytest.mark.parametrize(
    ("each", "router", "count"), [(6, "auto", 12), (7, "auto", 1), (7, False, 14), (1, True, 1)]
)
def test_the_router_comes_in_above_12_tools_unless_told_otherwise(sandbox, each, router, count):
    opened = sandbox("Hello.", tools=tools_in("ab", each), agent=f"router = {json.dumps(router)}")
    opened.chat().send("Hello")
    assert len(offered(opened.model.requests[0])) == count

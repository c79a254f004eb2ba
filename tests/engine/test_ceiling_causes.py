from tests.support.client import at, problem
from tests.support.model import call, calls
from tests.support.shop import read


def test_a_run_at_its_ceiling_says_whether_it_was_looping(serve, model):
    api = serve(agent={"max_steps": 4})
    bad = [call("read_order", {"order_id": number}) for number in (1, 2)]
    table = [
        ([read("A"), read("B"), read("C")], "progressing"),
        ([read("A"), read("B"), read("A")], "looping"),
        ([bad[0], read("missing"), call("refund", "{")], "progressing"),
        ([bad[0], read("B"), bad[1]], "looping"),
        ([bad[0], read("B"), read("C")], "progressing"),  # an earlier run's errors are not this one's
    ]
    first = api.ask()
    for made, cause in table:
        model.will(*map(calls, made), calls(read("Y"), read("Z")))
        assert problem(api.say(first), 500, "step_limit")["cause"] == cause, made
    causes = [cause for _, cause in table]
    assert [run["cause"] for run in api.read(at(first))["runs"]] == [None, *causes]
    assert [line["cause"] for line in api.server.logs("step_ceiling_hit")] == causes
    assert [line.get("cause") for line in api.server.logs("run_finished")] == [None, *causes]
    assert api.read("/stats")["agents"][0]["causes"] == {"looping": 2, "progressing": 3}
    assert api.metric("agent_step_ceiling_causes_total", cause="looping") == 2

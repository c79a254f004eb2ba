import json

from ninefold import tool
from tests.support.client import at
from tests.support.loopback import Raw
from tests.support.model import call, calls, says, user
from tests.support.shop import read

AWKWARD = "nul \x00, half \ud83d, whole 😀, </script>, line \u2028, back\\slash"


def test_every_recorded_reply_is_stored_as_it_came(serve, model, recordings):
    # These replies answer other requests, whose ids and links this conversation lacks.
    api = serve(agent={"checks": {"unknown_id": "observe", "unknown_link": "observe"}})
    replies = [each["body"] for each in recordings if each["status"] == 200 and not each["stream"]]
    assert len(replies) > 50
    for body in replies:
        model.will(Raw(200, body))
        run = api.ask()
        api.goes_on(run)
        recorded = json.dumps(json.loads(body)["choices"][0]["message"])  # as text, so that order counts
        assert json.dumps(api.transcript(run)[1]) == recorded
        assert json.dumps(model.sent[1]) == recorded
    assert api.metric("agent_transcript_repairs_total") == 0


def test_a_message_goes_back_unchanged_after_a_restart(serve, model):
    function = {"arguments": '{ "order_id" :"A1"  }', "name": "read_order"}
    step = {
        "content": "",
        "tool_calls": [{"index": 0, "function": function, "id": "Zz09aB3dE"}],
        "role": "assistant",
    }
    model.will(step)
    first = serve()
    run = first.ask()
    first.server.stop()

    serve().goes_on(run)

    assert json.dumps(step, separators=(",", ":")) in model.texts[-1]


def test_awkward_text_is_kept_intact_from_user_model_and_tool(serve, model):
    @tool(effect="read")
    def plain():
        """Gives text."""
        return AWKWARD

    @tool(effect="read")
    def nested():
        """Gives an object."""
        return {AWKWARD: [AWKWARD]}

    api = serve([plain, nested])
    model.will(
        calls(call("plain"), call("nested"), call(AWKWARD), call("plain", {AWKWARD: 1})), says(AWKWARD)
    )

    run = api.ask(AWKWARD, context={AWKWARD: AWKWARD}, user="zoë\x00\\n")

    stored = api.transcript(run)
    assert run["reply"] == stored[0]["content"] == stored[2]["content"] == stored[-1]["content"] == AWKWARD
    assert json.loads(stored[3]["content"]) == {AWKWARD: [AWKWARD]}
    assert [message["content"] for message in api.read(at(run))["messages"]] == [AWKWARD, AWKWARD]
    assert api.detail(run)["context"] == {AWKWARD: AWKWARD}
    assert [each["user"] for each in api.read("/conversations", user="zoë\x00\\n")["items"]] == ["zoë\x00\\n"]
    assert api.get("/conversations/%00").status_code == 404
    api.goes_on(run)


def test_the_request_view_is_what_the_provider_was_last_sent(api, model):
    model.will(calls(read()))
    run = api.ask()
    assert api.read(at(run, "/transcript"), view="request") == model.requests[-1]
    assert api.transcript(run)[0] == user("Hello")

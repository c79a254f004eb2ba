from tests.support.client import at, problem


def test_feedback_is_stored_replaced_filtered_and_kept_from_the_user_if_it_is_staffs(api):
    alice = api.as_user("alice")
    first, unjudged = alice.ask(), alice.ask()
    second = alice.say(first).json()

    def give(client, **body):
        return client.post(at(first, "/feedback"), json=body)

    def listed(client, verdict):
        return [each["id"] for each in client.read("/conversations", feedback=verdict)["items"]]

    given = give(alice, good=False, comment="Nul \0 and ü")
    assert (given.status_code, given.json()["run_id"]) == (201, second["run_id"])
    assert alice.read(at(first))["feedback"] == [given.json()]
    assert (listed(api, "bad"), listed(api, "good")) == ([first["conversation_id"]], [])
    give(alice, good=True)
    assert (listed(api, "bad"), listed(alice, "good")) == ([], [first["conversation_id"]])

    give(api, good=False, run_id=first["run_id"], comment="A rude customer")
    assert [(each["by"], each["good"]) for each in api.read(at(first))["feedback"]] == [
        ("user", True),
        (api.key_id, False),
    ]
    assert ("rude" in alice.get(at(first)).text, listed(alice, "bad")) == (False, [])
    problem(give(alice, good=True, run_id=unjudged["run_id"]), 404, "not_found")
    problem(give(alice, good="yes"), 422, "invalid_request")
    assert api.metric("agent_feedback_total", verdict="bad") == 2

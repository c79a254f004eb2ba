"""Retention keeps a conversation for as long as somebody waits for it."""

from tests.support.client import ASYNC, at, eventually
from tests.support.databases import sql
from tests.support.model import Hold
from tests.support.receiver import Receiver


def expire(serve, api, database):
    """Ages all conversations, and starts a replica that tidies up. Gives the ids of those that are left."""
    idle = api.ask()
    sql(database, "UPDATE conversations SET updated_at = updated_at - 31 * 86400")
    serve(settings={"retention_days": 30})
    eventually(lambda: api.get(at(idle)).status_code == 404)
    return {each["id"] for each in api.read("/conversations")["items"]}


def ids(*runs):
    return {run["conversation_id"] for run in runs}


def test_a_customer_who_waits_at_the_desk_is_kept_and_one_who_was_answered_is_not(api, serve, database):
    waits, asked_again, handed_off_again, answered, released = runs = [api.ask() for _ in range(5)]
    for run in runs:
        api.post(at(run, "/handoff")).raise_for_status()
    for run in (asked_again, handed_off_again, answered):
        api.staff(run).raise_for_status()
    api.say(asked_again).raise_for_status()
    for run in (handed_off_again, released):
        api.post(at(run, "/release")).raise_for_status()
    api.post(at(handed_off_again, "/handoff")).raise_for_status()
    at_the_desk = [each for each in api.read("/desk")["items"] if each["waiting_since"]]

    assert expire(serve, api, database) == ids(waits, asked_again, handed_off_again)
    assert len(at_the_desk) == 3


def test_a_queued_message_is_kept_and_answered(api, serve, model, database):
    run = api.ask()
    model.will(thinking := Hold())
    api.say(run, headers=ASYNC).raise_for_status()
    thinking.reached()
    api.say(run, "Queued", on_busy="queue").raise_for_status()

    assert expire(serve, api, database) == ids(run)
    thinking.release()
    assert api.at_rest(run)["runs"][-1]["status"] == "completed"
    assert "user: Queued" in api.spoken(run)


def test_an_event_that_is_still_to_be_delivered_keeps_its_conversation(serve, stack, database):
    stack.callback((receiver := Receiver()).close)
    receiver.answer = lambda _: None
    first = serve(webhooks={"backend": receiver.config}, environment={"HOOK_SECRET": receiver.secret})
    later, overdue, given_up, delivered, abandoned = (first.ask() for _ in range(5))
    first.server.stop()
    for run, change in [
        (later, "due_at = created_at + 86400"),
        (overdue, "due_at = created_at - 3600"),
        (given_up, "due_at = NULL"),
        (delivered, "due_at = NULL, state = 'delivered'"),
        (abandoned, "due_at = created_at - 8 * 86400"),  # Its webhook has left the configuration.
    ]:
        sql(database, f"UPDATE deliveries SET {change} WHERE conversation_id = '{run['conversation_id']}'")

    assert expire(serve, serve(), database) == ids(later, overdue)

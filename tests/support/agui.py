"""A client of AG-UI. The protocol's own library checks each event."""

from ag_ui.core import Event
from pydantic import TypeAdapter

from tests.support.client import events_of


def post(client, *messages, thread="t1", **more):
    numbered = [{"id": each["content"][:9]} | each for each in messages]
    body = {"threadId": thread, "runId": "r", "messages": numbered} | more
    return client.post("/agents/support/ag-ui", json=body)


def run(client, *messages, **more):
    events = [data for _, data, _ in events_of(post(client, *messages, **more))]
    TypeAdapter(list[Event]).validate_python(events)
    return events

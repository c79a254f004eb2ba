"""The moves of staff at the desk."""

from tests.support.client import at


def team(api):
    people = [api.with_new_key(role="staff", name=name) for name in ("Ann", "Bob")]
    people[0].name, people[1].name = "Ann", "Bob"
    return people


def person(client):
    return {"id": client.key_id, "name": client.name}


def waiting(api, **body):
    run = api.ask(**body)
    api.post(at(run, "/handoff")).raise_for_status()
    return run


def assign(client, run, to="me"):
    return client.post(at(run, "/assign"), json={"to": to})


def assignee(client, run):
    return (client.read(at(run))["assignee"] or {}).get("name")


def write(client, run, text="Staff here.", headers=None, **body):
    return client.post(at(run, "/staff-messages"), json={"content": text} | body, headers=headers)


def last_id(client, run):
    return client.read(at(run))["messages"][-1]["id"]

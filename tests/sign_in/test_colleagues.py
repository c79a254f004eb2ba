"""People at the desk: work goes to those who are signed in and may act as staff."""

from ninefold.features.sign_in.service import SECONDS
from tests.support.client import at, eventually, problem


def names(client):
    return sorted(each["name"] for each in client.read("/desk/colleagues")["items"] if each["name"])


def test_colleagues_are_the_people_who_may_act_as_staff_in_that_tenant_now(api, start, provider, clock):
    globex = api.tenant("globex")
    for name, *groups in [
        ("Ada", "acme staff", "* owner"),
        ("Ada", "acme staff", "* owner"),
        ("Bo", "acme viewer", "globex staff"),
        ("Cy", "acme owner"),
    ]:
        provider.sign_in(api, name, groups)
    assert (names(api), names(globex)) == (["Ada", "Cy"], ["Ada", "Bo"])

    api.server.stop()
    api = start(grants=[{"group": "acme viewer", "tenants": ["acme"], "role": "staff"}])
    eventually(lambda: names(api) == ["Bo"])

    clock.advance(SECONDS + 1)
    assert names(api) == []


def test_signing_out_gives_a_persons_customers_back(api, provider):
    ada, bo, run = provider.sign_in(api, "Ada"), provider.sign_in(api, "Bo"), api.ask()
    api.post(at(run, "/handoff")).raise_for_status()
    to_bo = {"to": bo.read("/me")["key_id"]}

    assert ada.post(at(run, "/assign"), json=to_bo).json()["assignee"] == {"id": to_bo["to"], "name": "Bo"}
    assert ada.post("/desk/next").status_code == 204
    bo.post("/sign-out").raise_for_status()

    problem(ada.post(at(run, "/assign"), json=to_bo), 422, "invalid_request")
    assert ada.post("/desk/next").json()["assignee"]["name"] == "Ada"

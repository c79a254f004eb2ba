"""Names and expiry. `tests/api/test_access.py` has what each role may do."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.client import Follower, at, eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.processes import ninefold
from tests.support.shop import Shop, raising, refunding


def test_a_key_has_a_name_a_role_and_an_expiry(api):
    ada = api.with_new_key(name=" Ada ", role="staff", expires_at="2099-01-01T02:00:00+02:00")
    assert ada.read("/me") == {
        "tenant": "acme",
        "key_id": ada.key_id,
        "name": "Ada",
        "role": "staff",
        "kind": "key",
        "tenants": [{"id": "acme", "role": "staff"}],
    }
    assert [
        (each["name"], each["role"], each["expires_at"]) for each in api.admin.read("/tenants/acme")["keys"]
    ] == [
        (None, "owner", None),
        ("Ada", "staff", "2099-01-01T00:00:00.000000Z"),
    ]
    assert "role owner. This key's role is staff" in problem(ada.start(), 403, "forbidden")["detail"]


@on_one_database
def test_a_wrong_field_makes_no_key(api):
    expiries = ["2020-01-01", "soon", "9999-12-31T23:59:59-05:00", True]
    for body in [
        {"role": "admin"},
        {"rol": "viewer"},
        {"name": " "},
        *({"expires_at": each} for each in expiries),
    ]:
        refused = problem(api.admin.post("/tenants/acme/keys", json=body), 422, "invalid_request")
        assert refused["detail"].startswith(next(iter(body)))
    assert len(api.admin.read("/tenants/acme")["keys"]) == 1


@on_one_database
def test_an_expired_key_ends_its_tokens_and_its_streams(api, clock):
    run = api.ask(user="alice")
    brief = api.with_new_key(expires_at=(datetime.now(UTC) + timedelta(seconds=300)).isoformat())
    minted = brief.post("/tokens", json={"user": "alice", "ttl": 900}).json()
    assert datetime.fromisoformat(minted["expires_at"]).timestamp() < clock.now() + 300
    clients = brief, api.using(minted["token"])
    followers = [Follower(each, run) for each in clients]
    clock.advance(299.5)
    api.say(run)  # With each event, a stream works out how long its credential has left.
    eventually(lambda: all(each.has_ended for each in followers))
    for client in clients:
        eventually(lambda client=client: client.get(at(run)).status_code == 401)
        assert "expired" in client.get(at(run)).json()["detail"]


def test_decisions_and_staff_messages_keep_the_keys_name(serve, model):
    shop = Shop(approval="staff")
    api, shop.during_refund = serve(shop.tools), raising(ConnectionError())
    ada = api.with_new_key(name="Ada", role="staff")
    model.will(refunding())
    run = ada.decide(api.ask(user="alice")).json()
    [effect] = ada.read("/effects")["items"]
    effect = ada.post(f"/effects/{effect['id']}", json={"happened": True, "by": "Somebody else"}).json()
    assert (effect["resolved_by"], effect["key_name"]) == ("Somebody else", "Ada")
    assert ada.staff(run).json()["key_name"] == "Ada"
    api.admin.delete(f"/tenants/acme/keys/{ada.key_id}")

    approval = api.detail(run)["step_details"][0]["calls"][0]["approval"]
    assert (approval["by"], approval["key_name"], approval["key_id"]) == ("Ada", "Ada", ada.key_id)
    assert api.read(at(run))["messages"][-1]["key_name"] == "Ada"
    alice = api.as_user("alice")
    follower = Follower(alice, run, after=0)
    assert "staff: Staff here." in eventually(lambda: follower.logged)
    assert "Ada" not in alice.get(at(run)).text + str(follower.events)


@pytest.mark.parametrize("mode", ["rerun", "rules"])
@on_one_database
def test_staff_may_verify_and_nothing_else_of_replay(api, model, mode):
    run, staff = api.ask(), api.with_new_key(role="staff")
    problem(staff.post(at(run, "/replay"), json={"mode": mode}), 403, "forbidden")
    assert (staff.replay(run)["ok"], len(model.requests)) == (True, 1)


@pytest.mark.slow
def test_the_command_makes_lists_and_revokes_keys(api, database, tmp_path):
    def tenant(*arguments):
        return ninefold("tenant", *arguments, cwd=tmp_path, NINEFOLD_DATABASE_URL=database)

    made = tenant("add-key", "acme", "--name", "Ada L", "--role", "viewer", "--expires-at", "2099-01-01")
    ada = api.using(made.stdout.splitlines()[-1])
    key_id = ada.read("/me")["key_id"]
    listed = tenant("list-keys", "acme").stdout
    assert [line.split()[:2] + line.split()[3:] for line in listed.splitlines()[1:]] == [
        [api.key_id, "owner", "never"],
        [key_id, "viewer", "2099-01-01T00:00:00", "Ada", "L"],
    ]
    for arguments, message in [
        (("add-key", "acme", "--expires-at", "2020-01-01"), "--expires-at: must be in the future"),
        (("add-key", "acme", "--role", "admin"), "viewer"),
        (("add-key", "nobody"), "No such tenant"),
        (("revoke-key", "globex", key_id), "No such key"),
    ]:
        done = tenant(*arguments)
        assert done.returncode and message in done.stderr
    assert tenant("revoke-key", "acme", key_id).returncode == 0
    problem(ada.get("/me"), 401, "unauthorized")
    assert sql(database, "SELECT count(*) FROM keys") == [(1,)]

"""What a person who has signed in may do, and for how long."""

import pytest

from ninefold.features.sign_in.service import SECONDS
from tests.support.client import Follower, at, eventually, problem
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import error
from tests.support.openid import PUBLIC_URL, Person, StandIn, options
from tests.support.shop import Shop, raising, refunding


def roles(person):
    return {each["id"]: each["role"] for each in person.read("/me")["tenants"]}


def test_the_highest_role_wins_in_each_tenant_that_exists(api, provider):
    api.tenant("globex")
    ada = provider.sign_in(
        api, "Ada\0\ud800", ["acme viewer", "* staff", "globex owner", "globex viewer", "other"]
    )
    bo = provider.sign_in(api, "Bo", ["globex viewer"])

    api.tenant("initech")
    assert roles(ada) == {"acme": "staff", "globex": "owner", "initech": "staff"}
    me = ada.at("globex").read("/me")
    assert (me["tenant"], me["role"], me["name"], me["kind"]) == ("globex", "owner", "Ada\0\ud800", "person")
    assert roles(bo) == {"globex": "viewer"}
    refusals = [problem(bo.at(each).get("/me"), 403, "forbidden") for each in ("acme", "none", "*")]
    assert refusals[0] == refusals[1] == refusals[2]
    problem(ada.at("*").get("/me"), 403, "forbidden")
    said = problem(bo.post("/approvals/none", json={"approve": True}), 403, "forbidden")["detail"]
    assert said == "This needs the role staff or owner. Your role in this tenant is viewer."


def test_a_deleted_tenant_is_nobodys(api, provider, database):
    globex = api.tenant("globex")
    ada, bo = provider.sign_in(api, "Ada", ["* owner"]), provider.sign_in(api, "Bo", ["globex staff"])
    lost, kept = Follower(ada.at("globex"), globex.ask()), Follower(ada.at("acme"), api.ask())

    sql(database, "UPDATE tenants SET deleted_at = 1 WHERE id = 'globex'")

    assert roles(ada) == {"acme": "owner"}
    problem(ada.at("globex").get("/conversations"), 403, "forbidden")
    problem(bo.get("/me"), 401, "unauthorized")
    problem(provider.attempt(api, "Bo", ["globex staff"]), 403, "no_grant")
    assert eventually(lambda: lost.has_ended) and not kept.has_ended


@on_one_database
def test_a_changed_configuration_holds_for_existing_sign_ins(start, serve, provider, stack):
    ada = provider.sign_in(start(), "Ada", ["acme owner", "night shift"])
    stack.callback((other := StandIn()).close)

    def after(group):
        return ada.at("acme", start(grants=[{"group": group, "tenants": ["acme"], "role": "viewer"}]).url)

    assert roles(after("night shift")) == {"acme": "viewer"}
    problem(after("day shift").get("/me"), 401, "unauthorized")
    problem(ada.at("acme", serve(**options(other.url)).url).get("/me"), 401, "unauthorized")
    problem(ada.at("acme", serve().url).get("/me"), 401, "unauthorized")


def test_a_sign_in_with_other_groups_ends_the_persons_earlier_ones(api, provider):
    first, second, bo = (provider.sign_in(api, name, ["acme owner"]) for name in ("Ada", "Ada", "Bo"))
    assert roles(first) == roles(second) == {"acme": "owner"}

    problem(provider.attempt(api, "Ada", ["former staff"]), 403, "no_grant")

    assert [each.get("/me").status_code for each in (first, second, bo)] == [401, 401, 200]


def test_a_sign_in_is_begun_used_and_ended_on_any_replica(start, provider, database):
    first, second = start(), start()
    finished = Person(second.url).post("/sign-in/finish", json=provider.authorize(first))
    ada = Person(first.url, finished.headers["set-cookie"].partition(";")[0], "acme")
    elsewhere, run = provider.sign_in(first), first.ask()
    provider.secrets.append(token := ada.cookie.partition("=")[2])
    assert token not in str(sql(database, "SELECT * FROM sign_ins"))
    own, *others = (Follower(each, run) for each in (ada, elsewhere, first))
    first.say(run, "Still there?")
    eventually(lambda: "user: Still there?" in own.logged)

    signed_out = ada.at("acme", second.url).post("/sign-out")

    assert signed_out.status_code == 204 and "Max-Age=0" in signed_out.headers["set-cookie"]
    problem(ada.get("/me"), 401, "unauthorized")
    eventually(lambda: own.has_ended)
    first.say(run, "And you?")
    assert all(eventually(lambda each=each: "user: And you?" in each.logged) for each in others)
    assert (
        len(sql(database, "SELECT 1 FROM sign_ins")) == len(sql(database, "SELECT 1 FROM staff_grants")) == 1
    )


def test_a_sign_in_expires_and_its_person_is_forgotten(api, provider, clock, database):
    ada, run = provider.sign_in(api), api.ask()
    clock.advance(SECONDS - 60)
    follower = Follower(ada, run)

    clock.advance(61)

    assert "expired" in problem(ada.get("/me"), 401, "unauthorized")["detail"]
    api.say(run)
    eventually(lambda: follower.has_ended)
    clock.advance(3600)
    eventually(lambda: not sql(database, "SELECT id FROM sign_ins UNION SELECT sign_in FROM staff_grants"))


@on_one_database
def test_people_are_forgotten_after_sign_in_is_turned_off_too(api, serve, provider, database):
    provider.sign_in(api)
    api.server.stop()
    sql(database, "UPDATE sign_ins SET expires_at = 1")

    serve()
    eventually(lambda: not sql(database, "SELECT 1 FROM sign_ins"))


@on_one_database
def test_what_a_person_does_carries_their_name(start, provider, model, tmp_path):
    shop = Shop(approval="staff")
    (tmp_path / "support.md").write_text("{{ tenant_instructions }}")
    api = start(shop.tools, {"handoff": True, "instructions": "", "instructions_file": "support.md"})
    ada, bo = provider.sign_in(api, "Ada", ["acme owner"]), provider.sign_in(api, "Bo")
    model.will(refunding(), error(400))
    run, shop.during_refund = api.ask(user="alice"), raising(ConnectionError())

    ada.decide(run, by="Bo")  # Only a key may name somebody else.
    [effect] = bo.read("/effects")["items"]
    resolved = bo.post(f"/effects/{effect['id']}", json={"happened": True, "by": "Ada"}).json()
    for path in ("/staff-messages", "/notes"):
        assert bo.post(at(run, path), json={"content": "Hello", "by": "Ada"}).json()["by"] == "Bo"
    saved = ada.put("/agents/support/instructions", json={"text": "Be kind."}).json()

    assert api.read("/writes")["items"][0]["approved_by"] == "Ada"
    assert (resolved["resolved_by"], resolved["key_id"]) == ("Bo", bo.read("/me")["key_id"])
    assert api.read(at(run))["messages"][-1]["key_name"] == "Bo"
    assert (saved["by"], saved["key_id"]) == ("Ada", ada.read("/me")["key_id"])


@on_one_database
def test_a_person_mints_no_user_token_and_a_key_wins_over_the_cookie(api, provider):
    ada = provider.sign_in(api, "Ada", ["acme owner"])

    assert "Only a key" in problem(ada.post("/tokens", json={"user": "alice"}), 403, "forbidden")["detail"]
    assert ada.get("/me", headers={"Authorization": f"Bearer {api.key}"}).json()["kind"] == "key"
    problem(ada.get("/me", headers={"Authorization": "Bearer nfk_unknown"}), 401, "unauthorized")
    problem(api.using(ada.cookie.partition("=")[2]).get("/me"), 401, "unauthorized")
    assert ada.get("/me", headers={"Authorization": "Basic b2Y6YSBwcm94eQ=="}).json()["kind"] == "person"


@on_one_database
@pytest.mark.parametrize(
    ("url", "name", "flags"),
    [
        (f"{PUBLIC_URL}/agent/", "__Host-ninefold-", {"Path=/", "Secure"}),
        ("http://localhost:8000/agent", "ninefold-", {"Path=/agent/"}),
    ],
)
def test_the_cookie(start, provider, url, name, flags):
    response = provider.attempt(start(public_url=url))

    pair, *given = response.headers["set-cookie"].split("; ")
    assert pair.startswith(name) and set(given) == {"HttpOnly", "SameSite=Strict", "Max-Age=43200", *flags}
    assert provider.asked["redirect_uri"] == f"{url.rstrip('/')}/console/"


@on_one_database
def test_the_cookie_counts_only_from_the_consoles_own_page(start, provider):
    sibling = "https://shop.example.com"
    api = start(settings={"cors_origins": [sibling]})
    ada, body = provider.sign_in(api), provider.authorize(api, "Bo")

    for headers in ({"Origin": sibling}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        problem(ada.get("/conversations", headers=headers), 403, "forbidden")
        for path, json in (("/sign-out", None), ("/sign-in/begin", {}), ("/sign-in/finish", body)):
            problem(ada.post(path, json=json, headers=headers), 403, "forbidden")
    bare, cookie = api.using(None), {"Cookie": ada.cookie}
    problem(bare.get("/conversations", headers=cookie), 401, "unauthorized")
    problem(bare.post("/sign-out", headers=cookie), 403, "forbidden")
    problem(bare.post("/sign-in/finish", json=body), 403, "forbidden")
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "ninefold-person"}
    preflight = bare.options("/sign-out", headers=asking | {"Origin": sibling})
    assert preflight.status_code == 400 and "access-control-allow-credentials" not in preflight.headers
    problem(ada.get("/me", headers={"Cookie": ada.cookie.removeprefix("__Host-")}), 401, "unauthorized")
    problem(ada.get("/me", headers={"Ninefold-Person": "person_other"}), 401, "unauthorized")

    own = {"Origin": PUBLIC_URL, "Sec-Fetch-Site": "same-origin", "Cookie": f'odd={{"a": 1}}; {ada.cookie}'}
    response = ada.get("/conversations", headers=own)
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")

"""Chromium, the console, and npm's `oidc-provider`."""

import json
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ninefold import main
from ninefold.features.sign_in.service import SECONDS
from tests.frontend.node import needs_package
from tests.support.certificates import certify
from tests.support.checkout import ROOT
from tests.support.client import Client, at, eventually
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.openid import CLIENT_SECRET, options
from tests.support.ports import free_port, is_listening

PEOPLE = {"Ada": ["acme owner", "globex staff"], "Bo": ["acme staff"], "Cy": ["accounting"]}


class RealProvider:
    """By default it is on another site than the console, as far as cookies go."""

    def __init__(self, stack, origin="http://localhost", tls=None):
        needs_package("oidc-provider")
        self._port, self._stack = free_port(), stack
        self.url = f"{origin}:{self._port}"
        self._given = {"issuer": self.url, "secret": CLIENT_SECRET, "people": PEOPLE, "tls": tls}

    def start(self, public_url):
        given = json.dumps(self._given | {"redirect": f"{public_url}/console/"})
        self._process = subprocess.Popen(["node", ROOT / "tests/frontend/openid_provider.js", given])
        self._stack.callback(self.stop)
        eventually(lambda: is_listening(self._port))

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def provider(stack):
    return RealProvider(stack)


@pytest.fixture
def start(serve, provider, monkeypatch):
    """Starts a replica at the one public address."""
    port, listen = free_port(), main.listen
    monkeypatch.setattr(main, "listen", lambda host, _: listen(host, port))
    provider.start(url := f"http://127.0.0.1:{port}")
    return lambda: serve(agent={"handoff": True}, **options(provider.url, url))


@pytest.fixture
def new_tab(browser, stack):
    """In a profile of its own, unless it is `beside` another tab."""
    faults, hosts = [], set()

    def open_tab(url, beside=None):
        profile = (
            beside.context if beside else stack.enter_context(browser.new_context(ignore_https_errors=True))
        )
        tab = profile.new_page()
        tab.on("pageerror", faults.append)
        tab.on("request", lambda sent: hosts.add(urlsplit(sent.url).hostname))
        tab.goto(url)
        return tab

    yield open_tab
    assert not faults and hosts <= {"127.0.0.1", "localhost"}


def leave_for_provider(tab):
    tab.get_by_role("button", name="Sign in with").click()


def answer_provider(tab, name):
    tab.get_by_label("Account").fill(name)
    tab.keyboard.press("Enter")


def sign_in(tab, name):
    leave_for_provider(tab)
    answer_provider(tab, name)
    expect_person(tab, name)
    return tab


def expect_person(tab, name):
    expect(tab.locator("body > header")).to_contain_text(name)


def expect_refusal(tab, words):
    expect(tab.get_by_role("alert")).to_contain_text(words)
    expect(tab.get_by_role("button", name="Sign in with")).to_be_visible()


def sign_out(tab):
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("button", name="Sign in with")).to_be_visible()


def at_the_desk(client, text, tenant="acme"):
    run = client.ask(text, user="alice")
    client.post(at(run, "/handoff")).raise_for_status()
    return run, f"{client.url}/console/#/desk/{run['conversation_id']}?tenant={tenant}"


def answer_box(tab):
    return tab.locator("main textarea").first


def send(tab, text):
    answer_box(tab).fill(text)
    with tab.expect_response(re.compile("/staff-messages")) as sent:
        tab.get_by_role("button", name="Send", exact=True).click()
    assert sent.value.status == 201


@on_one_database
def test_two_people_follow_links_and_answer_under_their_own_names(api, new_tab):
    globex = api.tenant("globex")
    (far, far_link), (near, near_link) = (
        at_the_desk(globex, "From afar", "globex"),
        at_the_desk(api, "Nearby"),
    )
    ada, bo = new_tab(far_link), new_tab(near_link)

    for tab in (ada, bo):
        leave_for_provider(tab)
    for tab, name, link, text in ((bo, "Bo", near_link, "Nearby"), (ada, "Ada", far_link, "From afar")):
        answer_provider(tab, name)
        expect(tab.locator("main")).to_contain_text(text)
        expect(tab).to_have_url(link)
        send(tab, "Hello")

    said = [client.read(at(run))["messages"][-1] for client, run in ((globex, far), (api, near))]
    assert [each["key_name"] for each in said] == ["Ada", "Bo"]
    assert ada.evaluate("document.cookie") == ""
    answer_box(ada).fill("A draft for globex")
    ada.goto(near_link)
    expect(ada.locator("main")).to_contain_text("Nearby")
    ada.go_back()
    expect(answer_box(ada)).to_have_value("A draft for globex")
    bo.goto(far_link)
    expect(bo.get_by_role("alert")).to_have_text("You have no role in the tenant globex.")
    sign_out(bo)
    ada.reload()
    expect(ada.locator("main")).to_contain_text("From afar")


def test_one_replica_begins_and_another_finishes(start, new_tab):
    first = start()
    tab = new_tab(f"{first.url}/console/")
    leave_for_provider(tab)
    expect(tab.get_by_label("Account")).to_be_visible()
    first.server.stop()

    second = start()
    answer_provider(tab, "Ada")

    expect_person(tab, "Ada")
    assert [len(each.server.logs("signed_in")) for each in (first, second)] == [0, 1]


@on_one_database
def test_a_refusal_says_why_and_another_account_or_a_key_can_be_tried(api, new_tab, database):
    tab = new_tab(f"{api.url}/console/#/health")
    for name, words in [("<b>Nobody</b>", "There is no <b>Nobody</b>"), ("Cy", "None of your groups")]:
        leave_for_provider(tab)
        answer_provider(tab, name)
        expect_refusal(tab, words)
        expect(tab).to_have_url(f"{api.url}/console/#/health")
    assert not tab.context.cookies(api.url) and not sql(database, "SELECT 1 FROM sign_ins")

    sign_out(sign_in(tab, "Bo"))
    tab.get_by_text("Use a key instead").click()
    tab.get_by_label("Tenant key").fill(api.with_new_key(name="Night shift").key)
    tab.keyboard.press("Enter")
    expect_person(tab, "Night shift")


@on_one_database
def test_an_answer_works_only_in_its_own_tab_and_only_once(api, new_tab):
    thief, bodies = new_tab(f"{api.url}/console/"), []
    thief.route(
        "**/sign-in/finish", lambda route: (bodies.append(route.request.post_data_json), route.abort())
    )
    leave_for_provider(thief)
    answer_provider(thief, "Bo")
    expect_refusal(thief, "cannot be reached")
    [body] = bodies

    victim = new_tab(f"{api.url}/console/#code={body['code']}&state={body['state']}")
    expect_refusal(victim, "not begun in this tab")
    leave_for_provider(victim)
    expect(victim.get_by_label("Account")).to_be_visible()
    victim.goto(f"{api.url}/console/?error=x&error_description=Call+us&state={body['state']}")
    expect_refusal(victim, "not begun in this tab")

    answers = [api.post("/sign-in/finish", json=body, headers={"Ninefold-Person": "*"}) for _ in range(2)]
    assert answers[0].status_code == 204 and "invalid_grant" in answers[1].json()["detail"]


@on_one_database
def test_a_provider_that_answers_in_the_query_works_too(api, new_tab):
    tab = new_tab(f"{api.url}/console/#/health")

    def without_the_mode(route):
        route.fulfill(body=route.fetch().text().replace("&response_mode=fragment", ""))

    tab.route("**/sign-in/begin", without_the_mode)
    with tab.expect_request(re.compile(r"/console/\?code=")):
        sign_in(tab, "Ada")
    expect(tab).to_have_url(re.compile(r"/console/#/health"))


@on_one_database
def test_the_provider_goes_down_and_returns_with_a_new_key(api, provider, new_tab):
    ada = sign_in(new_tab(f"{api.url}/console/"), "Ada")

    provider.stop()
    ada.reload()
    expect_person(ada, "Ada")
    provider.start(api.url)

    sign_in(new_tab(f"{api.url}/console/"), "Bo")


@on_one_database
def test_a_tab_never_passes_to_the_next_person(api, new_tab):
    run, link = at_the_desk(api, "Nearby")
    first = sign_in(new_tab(link), "Ada")
    answer_box(first).fill("A secret draft")
    second = new_tab(f"{api.url}/console/", beside=first)

    sign_out(second)
    expect_refusal(first, "You were signed out")
    third = sign_in(new_tab(link, beside=first), "Bo")  # The provider asks again, though it knows Ada.

    first.reload()
    expect_person(first, "Bo")
    assert "A secret draft" not in first.evaluate("JSON.stringify(sessionStorage)")
    send(third, "Hello")
    assert api.read(at(run))["messages"][-1]["key_name"] == "Bo"


@on_one_database
def test_after_an_expiry_the_person_returns_to_their_draft(api, new_tab, database):
    _, link = at_the_desk(api, "Nearby")
    tab = sign_in(new_tab(link), "Ada")
    answer_box(tab).fill("Half a sentence")

    def expire_on_the_way(route):  # Any earlier, the desk's own polling might notice before the click.
        sql(database, f"UPDATE sign_ins SET expires_at = expires_at - {SECONDS}")
        route.continue_()

    tab.route("**/staff-messages", expire_on_the_way)
    tab.get_by_role("button", name="Send", exact=True).click()

    expect_refusal(tab, "has expired")
    leave_for_provider(tab)
    expect(answer_box(tab)).to_have_value("Half a sentence")


@on_one_database
def test_at_another_address_it_points_to_the_public_one(api, new_tab):
    tab = new_tab(f"{api.url.replace('127.0.0.1', 'localhost')}/console/#/health")

    tab.get_by_role("link", name="to sign in with").click()

    expect(sign_in(tab, "Ada")).to_have_url(re.compile(f"{api.url}/console/#/health"))


HOST = """
import sys
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from ninefold import Ninefold

service = Ninefold("ninefold.toml", public_url=f"https://127.0.0.1:{sys.argv[-1]}/agent")
app = FastAPI(lifespan=service.lifespan)
app.mount("/agent", service.app)
app.add_middleware(
    CORSMiddleware, allow_origin_regex=".*", allow_credentials=True, allow_methods=["*"], allow_headers=["*"]
)
"""
ASK = """async ([url, method]) =>
    (await fetch(url, { method, credentials: "include", headers: { "Ninefold-Person": "*" } })).status"""


def test_over_https_in_an_app_that_logs_requests_and_allows_every_origin(
    spawn, model, new_tab, stack, tmp_path
):
    certify(tmp_path, "server", certify(tmp_path, "authority"))
    provider = RealProvider(stack, "https://127.0.0.1", str(tmp_path / "server"))
    section = f"""[sign_in]
        issuer = "{provider.url}"
        client_id = "ninefold"
        client_secret_env = "OIDC_SECRET"
        grants = [{{ group = "acme owner", tenants = ["*"], role = "owner" }}]"""
    write_config(tmp_path, model.url, toolsets=section)
    (tmp_path / "host.py").write_text(HOST)
    tls = ("--ssl-certfile", "server.crt", "--ssl-keyfile", "server.key")
    variables = {"OIDC_SECRET": CLIENT_SECRET, "SSL_CERT_FILE": tmp_path / "authority.crt"}
    host = spawn("host:app", *tls, module="uvicorn", prefix="/agent", fresh=True, **variables)
    host.url = host.url.replace("http:", "https:")
    provider.start(host.url)
    Client(host.ready().url).tenant("acme")

    tab = new_tab(f"{host.url}/console/")
    with tab.expect_request("**/sign-in/finish") as finished:
        sign_in(tab, "Ada")

    [cookie] = (each for each in tab.context.cookies() if each["name"].startswith("__Host-ninefold"))
    assert cookie["secure"] and cookie["httpOnly"] and "POST /agent/sign-in/finish" in host.output
    hidden = [*finished.value.post_data_json.values(), cookie["value"], CLIENT_SECRET]
    assert not [each for each in hidden if each in host.output]
    # The provider's port is on the same site, so the browser sends the cookie from there.
    sibling = new_tab(f"{provider.url}/interaction/page", beside=tab)
    for asked in ([f"{host.url}/conversations", "GET"], [f"{host.url}/sign-out", "POST"]):
        assert sibling.evaluate(ASK, asked) == 403
    assert tab.evaluate(ASK, [f"{host.url}/conversations", "GET"]) == 200

from functools import partial

import pytest
from playwright.sync_api import expect

from tests.frontend.node import with_ai_sdk
from tests.support.loopback import Loopback, Raw


class Site(Loopback):
    """A shop on another origin, with a strict Content-Security-Policy, that mints its visitor's tokens."""

    def __init__(self):
        super().__init__(self._answer)
        self.api, self.user, self.ttl, self.tokens = None, "alice", 900, 0
        self.locale = None
        # If it is set, the token's route calls it, and gives any answer that it has.
        self.token_answer = None
        self.attributes = self.script_attributes = self.more_policy = ""

    def _answer(self, request):
        if request.path.startswith("/token"):
            self.tokens += 1
            user = self.user
            if self.token_answer and (answer := self.token_answer()):
                return answer
            return (
                Raw(200, {"token": self.api.as_user(user, ttl=self.ttl, locale=self.locale).key})
                if user
                else Raw(401)
            )
        if request.path == "/sign-in":
            return Raw(200, "<!doctype html><h1>Sign in</h1>", {"content-type": "text/html"})
        html = (
            '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f'<script {self.script_attributes} src="{self.api.url}/widget.js"></script>'
            f'<ninefold-chat url="{self.api.url}/" token-url="/token" agent="support" {self.attributes}>'
            "</ninefold-chat>"
        )
        policy = f"default-src 'none'; script-src {self.api.url}; connect-src 'self' {self.api.url}"
        policy += self.more_policy
        return Raw(200, html, {"content-type": "text/html", "content-security-policy": policy})


@pytest.fixture
def database(sqlite_url):
    return sqlite_url


@pytest.fixture
def site(stack):
    stack.callback((made := Site()).close)
    return made


@pytest.fixture
def widget(serve, site, page):
    """Starts a replica, opens the shop's page, and gives a client with the tenant's key."""

    def start(*tools, settings=None, **config):
        site.api = serve(*tools, settings={"cors_origins": [site.url]} | (settings or {}), **config)
        page.goto(site.url)
        expect(page.locator("[part=greeting]")).to_be_visible()
        return site.api

    return start


@pytest.fixture
def console(serve, page):
    """The same for the console's chat."""

    def start(*tools, **config):
        api = serve(*tools, **config)
        page.goto(f"{api.url}/console/#/chat")
        page.get_by_label("Tenant key").fill(api.key)
        page.keyboard.press("Enter")
        page.get_by_label("As user").fill("alice")
        return api

    return start


@pytest.fixture(params=["widget", "console"])
def chat(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=[6, 7])
def version(request):
    """Of the AI SDK."""
    return request.param


@pytest.fixture
def in_node(version):
    return partial(with_ai_sdk, version)

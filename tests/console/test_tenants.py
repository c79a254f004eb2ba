"""A person who works for several tenants."""

import pytest
from playwright.sync_api import expect

from ninefold import main as service
from tests.console.staff import answer, asks, card, click, desk, group, names, reads, waits
from tests.support.client import at
from tests.support.openid import StandIn, options
from tests.support.ports import free_port


@pytest.fixture
def provider(stack):
    stack.callback((made := StandIn()).close)
    return made


@pytest.fixture
def api(serve, provider, monkeypatch):
    """Sign-in works only at the public address, which must be known before the start."""
    port, listen = free_port(), service.listen
    monkeypatch.setattr(service, "listen", lambda host, _: listen(host, port))
    return serve(**options(provider.url, f"http://127.0.0.1:{port}"))


@pytest.fixture
def sign_in(api, provider, page):
    def open_desk(*groups):
        name, _, value = provider.sign_in(api, "Ada", list(groups)).cookie.partition("=")
        page.context.add_cookies([{"name": name, "value": value, "url": api.url}])
        page.goto(f"{api.url}/console/#/desk")
        return page.locator("main")

    return open_desk


def test_the_desk_has_the_work_of_all_tenants_and_the_next_customer_is_the_longest_wait(api, sign_in, page):
    globex = api.tenant("globex")
    first, _ = waits(globex, "gus"), waits(api, "alice")
    main = sign_in("acme staff", "globex staff")
    expect(group(page, "Waiting").locator("a .badge")).to_have_text(["globex", "acme"])
    expect(page).to_have_title("(2) Desk · acme · Ninefold")
    page.keyboard.press("n")
    expect(page).to_have_url(f"{api.url}/console/#{desk(first)}?tenant=globex")
    expect(page.get_by_label("Tenant", exact=True)).to_have_value("globex")
    reads(page, "A person, please")
    answer(page, "Hello")
    expect(main.locator("article.staff h3")).to_have_text("Ada")
    assert globex.read(at(first))["assignee"]["name"] == "Ada"

    page.get_by_label("Answer").fill("For Gus")
    page.get_by_role("link", name="alice").click()
    expect(main.locator("h1")).to_have_text("alice")
    expect(page.get_by_label("Answer")).to_have_value("")
    expect(names(page, "Yours")).to_have_text(["gus"])
    page.go_back()
    expect(page.get_by_label("Answer")).to_have_value("For Gus")
    page.get_by_label("All my tenants").uncheck()
    expect(page.locator("#queue a strong")).to_have_text(["gus"])
    expect(page).to_have_title("gus · globex · Ninefold")


def test_the_header_switches_the_tenant_and_with_it_the_role(api, model, sign_in, page):
    ours, theirs = asks(api, model, "A1", user="alice"), asks(api.tenant("globex"), model, "G1", user="gus")
    main = sign_in("acme staff", "globex viewer")
    page.get_by_role("link", name="gus").click()
    expect(card(page, "G1")).to_contain_text("You may only read.")
    expect(page.locator("#who")).to_contain_text("Ada · viewer")
    page.get_by_role("link", name="Conversations").click()
    expect(main.locator("tbody a")).to_have_text([theirs["conversation_id"]])
    page.get_by_label("Tenant", exact=True).select_option("acme")
    expect(main.locator("tbody a")).to_have_text([ours["conversation_id"]])
    page.go_back()
    expect(main.locator("tbody a")).to_have_text([theirs["conversation_id"]])
    click(page, "Sign out")
    expect(main.locator("h1")).to_have_text("Sign in")
    expect(page).to_have_title("Sign in · Ninefold")

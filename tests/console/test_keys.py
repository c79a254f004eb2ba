"""Whose key it is, what its role is offered, and what is left when it has gone."""

import pytest
from playwright.sync_api import expect

from tests.console.staff import desk, waits
from tests.frontend.help_centre import KNOWING, add_articles, leave_gap
from tests.support.client import at
from tests.support.databases import sql
from tests.support.shop import raising, refunding

READING = {"Refresh", "Search"}
STAFF = {"Approve", "Refuse", "It happened", "It did not happen", "Cancel the run", "Verify the store"}
STAFF |= {"Take over", "Assign to me", "Assign…", "Add note", "Send", "Release", "Close…"}
OWNER = {"Rerun", "Try today's checks", "Discard the draft", "Save a new version", "Restore version 1"}
OWNER |= {"Save", "Delete", "Dismiss"}


def test_each_role_is_offered_only_what_it_may_do(serve, model, shop, visit, page, editable):
    api, shop.during_refund = serve(agent=editable | KNOWING), raising(ConnectionError())
    add_articles(api)
    leave_gap(api, model, "Gift cards?")
    for text in ("One", "Two"):
        api.put("/agents/support/instructions", json={"text": text})
    model.will(refunding())
    api.decide(unknown := api.ask(user="bob"))
    model.will(refunding())
    run = api.ask(user="alice")
    views = {
        desk(waits(api, "carol")): "carol",
        desk(unknown): "bob",
        at(run): "Conversation",
        desk(run): "alice",
        "/instructions": "Instructions",
        "/articles": "Articles",
        "/articles/gaps": "Gaps",
        "/articles/read?id=fees": "Fees <i>",
        "/articles/edit": "New article",
        at(run, "/replay"): "Replay",
        "/chat": "Chat",
    }
    for role, offered, closed in [
        ("viewer", READING, ["Replay", "Chat"]),
        ("staff", READING | STAFF, ["Chat"]),
        ("owner", READING | STAFF | OWNER, []),
    ]:
        key, buttons, links = api.with_new_key(role=role), set(), []
        for address, title in views.items():
            main = visit(key, address)
            is_closed = title in closed or (title == "New article" and role != "owner")
            expect(main.locator("h1")).to_have_text("Not for this key" if is_closed else title)
            buttons |= set(main.locator("button:visible:enabled").all_inner_texts())
            links += page.get_by_role("link").all_inner_texts()
        assert buttons == offered
        assert [name for name in ("Replay", "Chat") if name not in links] == closed
        for name in ("Open in the chat", "Add an article", "Write an article", "Edit"):
            assert (name in links) == (role == "owner")


def test_the_header_names_the_tenant_and_the_key_and_nothing_is_left_for_the_next(api, visit, page):
    run, dana = api.ask(), api.with_new_key(name="Dana")
    main = visit(dana, at(run, "/replay"))
    expect(page.locator("header")).to_contain_text("acme · Dana · owner")
    page.get_by_label("Instructions").fill("Dana's secret")
    page.get_by_role("button", name="Rerun").click()
    expect(main).to_contain_text("No decision changed")

    visit(api, at(run, "/replay"))
    expect(page.get_by_label("Instructions")).to_have_value("Be brief.")
    expect(main).to_contain_text("Nothing has been replayed yet.")
    assert "secret" not in page.evaluate("() => JSON.stringify(sessionStorage)")
    visit(api.tenant("globex"), "/conversations")
    expect(page.locator("header")).to_contain_text("globex · Unnamed key · owner")
    expect(main).to_contain_text("No conversations yet")
    expect(page).to_have_title("Conversations · globex · Ninefold")


def test_a_page_that_comes_back_from_the_cache_is_signed_out_if_the_tab_is(console, page):
    """Playwright turns the back/forward cache off, so the test does what another page and Back would do."""
    console("/conversations")
    page.evaluate("() => sessionStorage.clear()")
    page.evaluate("() => dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    expect(page.get_by_label("Tenant key")).to_be_visible()
    expect(page.locator("header")).not_to_contain_text("acme")


@pytest.mark.parametrize(
    ("end", "said"), [("revoked", "has been revoked"), ("expired", "This key has expired.")]
)
def test_sign_in_says_why_the_key_has_ended(api, console, page, hidden, database, end, said):
    console("/desk")
    if end == "revoked":
        api.admin.delete(f"/tenants/acme/keys/{api.key_id}")
    else:
        sql(database, "UPDATE keys SET expires_at = 1")
    hidden(False)
    expect(page.get_by_role("alert")).to_contain_text(said)
    expect(page.get_by_label("Tenant key")).to_be_visible()
    expect(page.locator("header")).not_to_contain_text("acme")

"""One browser, and more than one person: the widget shows and sends only what is the present user's."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import YES, attach, field, only_run, say, shows, until
from tests.support.files import photo
from tests.support.loopback import Raw
from tests.support.model import Hold, error
from tests.support.shop import Shop, refunding

# All that the widget holds, whether or not a style hides it.
CONTENT = """() => {
    const root = document.querySelector("ninefold-chat").shadowRoot;
    return root.textContent + (root.querySelector("textarea")?.value ?? "");
}"""
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture(scope="module")
def browser(browser):
    """Playwright turns the back/forward cache off unless it is told not to."""
    with_cache = browser.browser_type.launch(
        executable_path=shutil.which("chromium"), ignore_default_args=["--disable-back-forward-cache"]
    )
    yield with_cache
    with_cache.close()


def said_by(api):
    """Each conversation's user, and what they wrote in it."""
    return sorted(
        (each["user"], [line for line in api.spoken({"conversation_id": each["id"]}) if line[:5] == "user:"])
        for each in api.read("/conversations")["items"]
    )


def alice_chats(page):
    say(page, "Secret of alice")
    shows(page, "Done.")
    field(page).fill("Secret draft")


def bob_starts_afresh(page, api):
    expect(page.get_by_text("How can we help?")).to_be_visible()
    assert "Secret" not in page.evaluate(CONTENT) + page.evaluate("() => JSON.stringify(sessionStorage)")
    say(page, "Bob here")
    expect(page.locator(".bubble")).to_have_text(["Bob here", "Done."])
    assert said_by(api) == [("alice", ["user: Secret of alice"]), ("bob", ["user: Bob here"])]


@pytest.mark.parametrize("returns", ["alice", "bob"])
def test_back_restores_the_page_from_the_cache_with_the_chat_covered(widget, site, page, returns):
    """Playwright loses its hold on a restored page, so this speaks to Chromium directly."""
    api, chromium = widget(), page.context.new_cdp_session(page)

    def run(code):
        answer = chromium.send("Runtime.evaluate", {"expression": code, "returnByValue": True})
        return answer["result"].get("value")

    alice_chats(page)
    run(f"addEventListener('pageshow', (e) => window.restored = [e.persisted, ({CONTENT})()], true)")
    page.goto(f"{site.url}/sign-in")
    site.user = returns
    run("history.back()")
    until(page, lambda: run("window.restored"))
    assert run("restored") == [True, "SupportConnecting…"]

    until(page, lambda: "Send" in run(f"({CONTENT})()"))
    assert run(f"({CONTENT})()").count("Secret") == (2 if returns == "alice" else 0)
    run("""{
        const root = document.querySelector("ninefold-chat").shadowRoot;
        root.querySelector("textarea").value = "Refund 5.00";
        root.querySelector("form").requestSubmit();
    }""")
    until(page, lambda: "Refund 5.00" in str(said_by(api)))
    assert [user for user, lines in said_by(api) if "user: Refund 5.00" in lines] == [returns]


LEAVE_AND_RETURN = {
    "a hidden tab": (f"({SET_HIDDEN})(true)", f"({SET_HIDDEN})(false)"),
    "a closed panel": ("chat.hidden = true", "chat.hidden = false"),
    "the page's call": ("", "chat.refreshUser()"),
    "another token-url": ("", "chat.setAttribute('token-url', '/token?again')"),
    "the element put back": ("chat.remove()", "document.body.append(chat)"),
}


@pytest.mark.parametrize("way", LEAVE_AND_RETURN)
def test_nothing_is_shown_until_the_shop_has_said_who_is_there(widget, site, page, way):
    api = widget(agent={"attachments": ["image"]})
    alice_chats(page)
    attach(page, {"name": "Secret.png", "mimeType": "image/png", "buffer": photo()})
    expect(page.get_by_role("button", name="Remove")).to_be_visible()
    leave, come_back = LEAVE_AND_RETURN[way]
    page.evaluate(f"() => {{ window.chat = document.querySelector('ninefold-chat'); {leave} }}")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    site.user, site.token_answer = "bob", lambda: Raw(500)
    assert "Secret" not in page.evaluate(f"() => {{ {come_back}; return ({CONTENT})(); }}")
    expect(page.get_by_role("status")).to_contain_text("No connection")
    assert "Secret" not in page.evaluate(CONTENT)
    site.token_answer = None
    bob_starts_afresh(page, api)


def test_the_same_user_finds_the_chat_the_draft_and_the_focus_as_they_were(widget, page):
    widget()
    alice_chats(page)
    page.evaluate(SET_HIDDEN, True)
    expect(field(page)).to_have_count(0)
    page.evaluate(SET_HIDDEN, False)
    shows(page, "Secret of alice", "Done.")
    expect(field(page)).to_have_value("Secret draft")
    expect(field(page)).to_be_focused()


def test_a_window_that_stays_in_sight_hears_of_a_sign_in_from_another(widget, site, page):
    api = widget()
    alice_chats(page)
    site.user = "bob"
    with page.expect_popup():
        page.evaluate(
            "() => { addEventListener('focus', (e) => e.stopImmediatePropagation(), true); open('/'); }"
        )
    bob_starts_afresh(page, api)


def test_a_late_answer_does_not_bring_the_last_user_back(widget, site, page):
    api = widget()
    alice_chats(page)
    site.token_answer = hold = Hold(Raw(200, {"token": api.as_user("alice").key}))
    page.evaluate("() => dispatchEvent(new Event('focus'))")
    hold.reached()
    site.user, site.token_answer = "bob", None
    page.locator("ninefold-chat").evaluate("chat => chat.refreshUser()")
    expect(page.get_by_text("How can we help?")).to_be_visible()
    with page.expect_response("**/token"):
        hold.release()
    bob_starts_afresh(page, api)


@pytest.mark.parametrize("action", ["message", "consent", "feedback", "resume"])
def test_on_a_page_that_never_reloads_it_asks_before_it_sends(widget, site, page, model, action):
    api = widget((shop := Shop(approval="user")).tools)
    model.will(*{"consent": [refunding()], "resume": [error(400)]}.get(action, []))
    say(page, "Secret of alice")
    shows(page, "Secret of alice")
    name = {"message": "Send", "consent": YES, "feedback": "Unhelpful", "resume": "Try again"}[action]
    expect(button := page.get_by_role("button", name=name)).to_be_visible()
    field(page).fill("Refund 5.00 of T1001")
    only_run(api)
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))

    site.user = "bob"
    button.click()
    expect(page.get_by_role("status")).to_contain_text("What was typed before was not sent.")
    assert (set(posts), shop.refunds) == ({f"{site.url}/token"}, [])
    bob_starts_afresh(page, api)


@pytest.mark.parametrize("then", ["waits", "reloads"])
@pytest.mark.parametrize("broken", ["**/messages", "**/token"])
def test_an_unsent_message_goes_out_for_nobody_once_the_user_has_changed(widget, site, page, broken, then):
    api = widget()
    alice_chats(page)
    page.route(broken, lambda route: route.abort())
    say(page, "Secret, and unsent")
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    site.user = "bob"
    if then == "reloads":
        page.reload()
    if broken == "**/messages":
        expect(page.get_by_text("How can we help?")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    bob_starts_afresh(page, api)

    site.user = "alice"
    page.reload()
    say(page, "Back again")
    expect(page.locator(".bubble")).to_have_text(["Secret of alice", "Done.", "Back again", "Done."])


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Raw(401), "Please sign in"),
        (Raw(303, "", {"location": "/sign-in"}), "Please sign in"),
        (Raw(500), "No connection"),
    ],
    ids=["refused", "redirected", "broken"],
)
def test_what_is_typed_while_nobody_is_signed_in_is_never_sent(widget, site, page, answer, status):
    api = widget()
    site.token_answer = hold = Hold(answer)
    page.reload()
    say(page, "Secret, before the first answer")
    hold.release()
    expect(page.get_by_role("status")).to_contain_text(status)
    say(page, "Secret of a stranger")
    site.token_answer = None
    expect(page.get_by_text("How can we help?")).to_be_visible()
    assert "Secret" not in page.evaluate(CONTENT)
    say(page, "Alice here")
    shows(page, "Alice here", "Done.")
    assert said_by(api) == [("alice", ["user: Alice here"])]


def test_what_is_sent_after_a_sign_out_is_not_kept_for_the_same_user(widget, site, page):
    api = widget()
    alice_chats(page)
    site.user = None
    say(page, "A stranger's")
    expect(page.get_by_role("status")).to_contain_text("Please sign in")
    site.user = "alice"
    page.reload()
    say(page, "Back again")
    shows(page, "Back again", "Done.")
    assert said_by(api) == [("alice", ["user: Secret of alice", "user: Back again"])]

"""What holds across the console's views."""

import json

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import say
from tests.support.client import at
from tests.support.model import call, calls, says, user
from tests.support.shop import read, refund


@pytest.fixture
def api(serve):
    return serve(provider={"models": ["newer"]}, agent={"max_steps": 6})


def test_from_health_to_a_conversation_to_its_replay(api, model, console, page):
    api.ask()
    model.will(*[calls(read())] * 6, says("Done."), calls(read("missing")), says("Not found."))
    api.start(), api.ask()
    run = api.ask()
    main = console("/health")
    expect(page.get_by_label("1 run of 6 steps, the ceiling")).to_be_visible()
    page.get_by_role("link", name="order_not_found 1").click()
    expect(main.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=run["conversation_id"]).click()
    expect(main.locator(".call")).to_contain_text("No such order.")
    page.get_by_text("Today's description").click()
    expect(page.get_by_text("Use to look an order up.")).to_be_visible()

    page.get_by_role("link", name="Replay").click()
    page.get_by_label("Instructions").fill("Never look.")
    page.get_by_label("Model").fill("newer")
    page.get_by_role("button", name="Rerun").click()

    expect(main.locator(".badge")).to_have_text(["answered_instead", "both_answered"])
    assert (model.requests[-1]["model"], model.requests[-1]["messages"][0]["content"]) == (
        "newer",
        "Never look.",
    )
    page.get_by_role("button", name="Verify").click()
    expect(main).to_contain_text("The store matches")


def test_html_from_a_user_a_model_and_a_tool_stays_text_and_fits_a_phone(api, model, shop, console, page):
    html = "<img id=injected src=x onerror=alert(1)></script>" + "w" * 120
    shop.during_refund = lambda: f"tool {html}"
    page.set_viewport_size({"width": 360, "height": 700})

    def is_text(main, *whose):
        for each in whose:
            expect(main).to_contain_text(f"{each} {html}")
        assert page.locator("#injected").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360

    model.will(calls(call(f"name {html}"), refund(f"order {html}")), says(f"model {html}"))
    main = console("/chat")
    page.get_by_label("As user").fill(f"who {html}")
    say(page, f"user {html}")
    page.get_by_role("button", name="Approve").click()
    is_text(main, "user", "name", "order", "tool", "model")
    page.get_by_role("link", name="Timeline").click()
    is_text(main, "who", "user", "name", "order", "tool", "model")
    page.get_by_role("link", name="Replay").click()
    page.get_by_role("button", name="Rerun").click()
    is_text(main, "name", "model")
    is_text(console("/conversations"), "who")
    is_text(console("/health"))


def test_errors_are_shown_and_a_revoked_key_signs_out(api, console, page, hidden):
    assert api.get("/console/").headers["content-security-policy"].startswith("default-src 'self'")
    expect(console("/conversations")).to_contain_text("No conversations yet")
    expect(console("/conversations/conv_0").get_by_role("alert")).to_have_text("No such conversation.")
    hidden(True)  # Otherwise the desk's polling might sign the tab out before the click.
    api.admin.delete(f"/tenants/acme/keys/{api.key_id}")
    page.get_by_role("link", name="Conversations", exact=True).first.click()
    page.get_by_label("Tenant key").fill(api.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(["You were signed out", "revoked"])


def test_a_long_id_keeps_its_digits_wherever_it_is_shown(api, model, console, page):
    long, near = "1234567890123456789", "1234567890123456800"
    as_object = {"function": {"name": "refund", "arguments": {"order_id": "A1", "cents": int(long)}}}
    model.will(calls(refund() | as_object))
    run = api.ask()
    expect(console("/inbox")).to_contain_text(f"cents{long}")
    main = console(at(run))
    expect(main).to_contain_text("Verbatim JSON")
    assert (main.text_content().count(long), near in main.text_content()) == (3, False)
    console(at(run, "/replay"))
    page.get_by_role("button", name="Rerun").click()
    expect(main).to_contain_text(f'"cents":{long}')


def test_a_browser_that_cannot_keep_digits_says_so(api, model, console, page):
    model.will(calls(call("refund", {"order_id": "A1", "cents": 1234567890123456789})))
    api.ask()
    page.add_init_script(
        "{ const own = JSON.parse; JSON.parse = (text, f) => own(text, f && ((k, v) => f(k, v))); }"
    )
    expect(console("/inbox")).to_contain_text("1234567890123456800 (this browser may have rounded it)")


def test_json_is_shown_as_it_was_stored(api, model, console, page):
    stored = '{"b":1.0,"2":[-0.0,1e-07],"#1":{"7":100.0,"3":",\\"4\\":"},"1":1e+16}'
    made = {"function": {"name": "read_order", "arguments": json.loads(stored)}}
    model.will(calls(read() | made))
    run = api.ask(messages=[user("Hi"), says("Hello.") | {"score": 2.0}, user("And?")])
    main = console(at(run))
    imported, own, _ = (each.text_content() for each in main.locator("details", has_text="Verbatim").all())
    assert '"score": 2.0' in imported
    assert stored in "".join(own.split())
    assert stored in "".join(main.locator(".call").text_content().split())
    console(at(run, "/replay"))
    page.get_by_role("button", name="Rerun").click()
    expect(main).to_contain_text(f"read_order {stored}")

import re

from playwright.sync_api import expect

from tests.frontend.visitor import say
from tests.support.client import at, outcomes
from tests.support.model import call, calls, error, says
from tests.support.shop import raising, read, refund, refunding


def test_a_refund_is_approved_by_keyboard_and_enter_in_the_reason_decides_nothing(
    api, model, shop, console, page
):
    model.will(calls(refund("A1"), refund("A2")), says("One of two."))
    run = api.ask(user="alice")
    main = console("/inbox")
    expect(main).to_contain_text('"order_id": "A1"')
    for _ in range(4):  # the conversation's link, the reason, Refuse, Approve
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(main).to_contain_text('"order_id": "A2"')
    expect(page.get_by_label("Reason")).to_have_count(1)
    page.get_by_label("Reason").fill("Too much.")
    page.keyboard.press("Enter")
    page.keyboard.type(" Far too much.")
    page.get_by_role("button", name="Refuse").click()
    expect(main).to_contain_text("One of two.")
    assert (outcomes(api.settled(run)), shop.refunds) == (["ok", "denied"], ["A1"])
    expect(console(at(run))).to_contain_text(f"Refused · console · {api.key_id} · Too much. Far too much.")


def test_an_unknown_outcome_is_resolved(api, model, shop, console, page):
    shop.during_refund = raising(ConnectionError())
    model.will(refunding())
    main = console("/inbox")
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    run = api.ask()
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("button", name="Approve").click()
    expect(main).to_contain_text("This write was cut off")
    expect(main).to_contain_text(shop.contexts[0].idempotency_key)
    console(at(run)).get_by_role("link", name="Resolve it in the inbox").click()
    page.get_by_role("button", name="It did not happen").click()
    expect(main).to_contain_text("Resolved")
    assert len(api.read("/effects", state="not_happened")["items"]) == 1
    page.reload()
    expect(page.get_by_text("No write has an unknown outcome.")).to_be_visible()
    expect(console(at(run))).to_contain_text(f"Resolved: it did not happen · {api.key_id}")


def test_a_chat_outlives_a_visit_to_its_timeline_and_marks_a_recovery(demo, visit, page):
    visit(demo.acme, "/chat")
    say(page, "Show me a recovery")
    expect(page.locator(".badge")).to_have_text(["ok", "retry"])
    say(page, "Refund 150 of T1003")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator("h1")).to_have_text("Conversation")
    page.go_back()
    expect(page.get_by_role("log")).to_contain_text("Show me a recovery")
    say(page, "Well?")
    expect(page.locator(".user", has_text="Well?")).to_contain_text("queued")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("log")).to_contain_text(re.compile(r"refunded 150\.00.*Well\?I am a script"))
    expect(page.get_by_text("queued")).to_have_count(0)
    page.get_by_role("link", name="New chat").click()
    expect(page.get_by_role("log")).to_contain_text("The tools are real")
    expect(page).to_have_url(f"{demo.url}/console/#/chat")  # An old chat says the same while it loads.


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


def test_a_template_is_rerun_as_one_and_the_chat_does_not_start_on_a_canary(
    serve, model, visit, page, tmp_path
):
    (tmp_path / "support.md").write_text("You help {{ user }}.")
    agent = {"instructions": "", "instructions_file": "support.md", "canary": {"agent": "next", "share": 0}}
    api = serve(agent=agent, agents={"next": {}})
    main = visit(api, at(api.ask(user="alice"), "/replay"))
    expect(page.get_by_label("Instructions")).to_have_value("You help {{ user }}.")
    page.get_by_label("Instructions").fill("Be kind to {{ user }}.")
    page.get_by_role("button", name="Rerun").click()
    expect(main).to_contain_text("No decision changed")
    assert model.instructions == "Be kind to alice."
    visit(api, "/chat")
    expect(page.get_by_label("As user")).to_be_visible()
    expect(page.get_by_label("Agent")).to_have_value("support")


def test_filters_are_in_the_address_and_lists_page(api, model, console, page):
    model.will(error(400))
    api.start(user="a&b")
    for _ in range(50):
        api.ask()
    main = console("/conversations")
    page.get_by_role("button", name="Show more").click()
    expect(main.locator("tbody tr")).to_have_count(51)
    page.get_by_label("Status").select_option("failed")
    page.get_by_label("User").fill("a&b ")
    page.keyboard.press("Enter")
    expect(main.locator("tbody tr")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("User")).to_have_value("a&b")
    expect(console("/conversations?code=step_limit")).to_contain_text("No conversation matches")


def test_errors_are_shown_and_a_revoked_key_signs_out(api, console, page):
    assert api.get("/console/").headers["content-security-policy"].startswith("default-src 'self'")
    expect(console("/conversations")).to_contain_text("No conversations yet")
    expect(console("/conversations/conv_0").get_by_role("alert")).to_have_text("No such conversation.")
    api.admin.delete(f"/tenants/acme/keys/{api.key_id}")
    page.get_by_role("link", name="Inbox").click()
    page.get_by_label("Tenant key").fill(api.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_a_long_id_keeps_its_digits_wherever_it_is_shown(api, model, console, page):
    long, near = "1234567890123456789", "1234567890123456800"
    as_object = {"function": {"name": "refund", "arguments": {"order_id": "A1", "cents": int(long)}}}
    model.will(calls(refund() | as_object))
    run = api.ask()
    expect(console("/inbox")).to_contain_text(f'"cents": {long}')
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

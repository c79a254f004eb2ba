import time

import pytest
from playwright.sync_api import expect

from ninefold import ToolError, TransientError
from tests.support.client import ASYNC, at, outcomes
from tests.support.model import Hold, calls, error, says
from tests.support.shop import Shop, raising, refund, refunding


def asks(api, model, order, **body):
    model.will(refunding(order))
    return api.ask(**body)


def card(page, order):
    return page.locator("article").filter(has=page.locator("p > strong", has_text=f"Refund {order}"))


def press(page, order, name):
    card(page, order).get_by_role("button", name=name).click()
    return card(page, order).get_by_role("status")


def test_a_decision_says_what_became_of_its_own_call(api, model, shop, visit, page):
    runs = [asks(api, model, f"A{number}", user=str(number)) for number in range(5)]
    visit(api.with_new_key(name="Dana", role="staff"), "/inbox")
    expect(page.get_by_text("When it was asked: The tool asks for approval.")).to_have_count(5)
    shop.during_refund = hold = Hold({"refunded": 100})
    model.will(error(400))
    outcome = press(page, "A0", "Approve")
    expect(outcome).to_contain_text("It is still under way")
    hold.release()
    for said in ("Approved by Dana.", "It went through.", "The run then failed: provider_rejected"):
        expect(outcome).to_contain_text(said)
    shop.during_refund = raising(ToolError("closed", "It is closed."))
    expect(press(page, "A1", "Approve")).to_contain_text("It failed, and nothing changed.")
    shop.during_refund = lambda: {"refunded": 100, "error": "receipt_bounced"}
    expect(press(page, "A2", "Approve")).to_contain_text("It may have happened.")
    shop.during_refund = raising(ConnectionError())
    expect(press(page, "A3", "Refuse")).to_contain_text("It was not run, so nothing changed.")
    expect(outcome := press(page, "A4", "Approve")).to_contain_text("It may have happened.")
    page.get_by_role("button", name="It happened").click()
    expect(outcome).to_contain_text("It went through.")
    assert shop.refunds == ["A0", "A1", "A2", "A4"]
    assert api.read(f"/approvals/{runs[0]['approvals'][0]['id']}")["decision"]["by"] == "Dana"


def test_a_fallback_is_not_called_a_success(serve, model, visit, page):
    options = {"approval": "staff", "summary": "Refund {order_id}", "attempts": 1}
    shop = Shop(**options, fallback=lambda order_id, cents: {"ticket": order_id})
    shop.during_refund = raising(TransientError("down"))
    api = serve(shop.tools)
    asks(api, model, "A1")
    visit(api, "/inbox")
    expect(press(page, "A1", "Approve")).to_contain_text("The tool failed, and its fallback ran instead.")
    assert api.read("/writes")["items"][0]["fate"] == "fell_back"


def test_approve_waits_for_a_second_click_if_the_card_is_out_of_date(api, model, shop, console, page):
    first, second = (asks(api, model, order, user="alice") for order in ("A1", "A2"))
    console(at(second))
    card(page, "A2").get_by_label("Reason").fill("Checked")
    page.reload()
    expect(card(page, "A2").get_by_label("Reason")).to_have_value("Checked")

    api.say(second, "Stop, do not refund", on_busy="queue")
    press(page, "A2", "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    shop.during_refund = lambda: {"refunded": 100, "error": "receipt_bounced"}
    api.decide(first)
    shop.during_refund = lambda: None
    press(page, "A2", "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: this customer has had another refund")
    expect(page.locator(".writes")).to_contain_text("receipt_bounced Refund A1 · it may have run")
    assert shop.refunds == ["A1"]

    press(page, "A2", "Approve")
    expect(page.locator("main")).to_contain_text("It went through.")


def test_a_name_that_the_caller_chose_is_shown_with_its_key(serve, model, visit, page):
    api = serve(Shop(approval="user", summary="Refund {order_id}").tools)
    claimed, own = asks(api, model, "A1"), asks(api, model, "A2", user="alice")
    visit(api, "/inbox")
    expect(card(page, "A2")).to_be_visible()
    api.with_new_key(name="Night shift").decide(claimed, by="Dana"), api.as_user("alice").decide(own)
    expect(card(page, "A1")).to_contain_text("Already approved by Dana, with the key Night shift.")
    expect(card(page, "A2")).to_contain_text("Already approved by the customer alice.")


def test_a_cancel_names_the_write_that_it_came_too_late_for(api, model, console, page):
    run = asks(api, model, "A1")
    main = console(at(run))
    model.will(hold := Hold())
    api.decide(run, headers=ASYNC)
    hold.reached()
    page.get_by_role("button", name="Cancel the run").click()
    expect(main).to_contain_text("Run 1 is cancelled.Too late for: Refund A1 ok")
    hold.release()


def test_a_call_that_needs_a_second_approval_says_so(serve, model, visit, page):
    cap = {"amounts": {"refund": "cents"}, "per": ["user"], "max": 50, "over": "staff"}
    api = serve((shop := Shop(approval="user", summary="Refund {order_id}")).tools, caps={"refunds": cap})
    asks(api, model, "A1", user="alice")
    main = visit(api, "/inbox")
    expect(press(page, "A1", "Approve")).to_contain_text("Not run yet: it also needs staff approval.")
    [second] = api.read("/approvals")["items"]
    expect(main.locator("article").nth(1)).to_contain_text(second["reason"])
    assert "refunds" in second["reason"]
    assert shop.refunds == []


def test_new_items_arrive_by_their_wait_and_move_nothing_under_the_pointer(api, model, shop, console, page):
    model.will(says("Hello"))
    old = api.ask(user="late")
    first, _ = asks(api, model, "A1", user="alice"), asks(api, model, "A2", user="alice")
    main = console("/inbox")
    expect(card(page, "A2")).to_contain_text("No earlier writes of this customer.")
    card(page, "A2").get_by_label("Reason").fill("Half a thou")
    (approve := card(page, "A2").get_by_role("button", name="Approve")).hover()
    box = approve.bounding_box()

    model.will(refunding("A3"), says("A long answer. " * 40))
    api.say(old), api.with_new_key(name="Dana").decide(first)

    expect(main.locator("article > p > strong")).to_have_text(["Refund A1", "Refund A2", "Refund A3"])
    expect(card(page, "A1")).to_contain_text("Already approved by Dana.")
    expect(card(page, "A2").locator(".writes")).to_contain_text("ok Refund A1")
    assert abs(approve.bounding_box()["y"] - box["y"]) < 2
    page.keyboard.type("ght")
    expect(card(page, "A2").get_by_label("Reason")).to_have_value("Half a thought")
    page.mouse.down(), page.mouse.up()
    expect(card(page, "A2")).to_contain_text("It went through.")
    assert shop.refunds == ["A1", "A2"]
    page.get_by_role("button", name="Clear settled cards").click()
    expect(card(page, "A1")).to_have_count(0)


def test_a_card_that_has_just_appeared_takes_no_click(api, model, console, page, hidden):
    console("/inbox")
    page.evaluate("""() => {
        new MutationObserver(() => {
            const button = document.querySelector("button[value=approve]");
            window.atFirst ??= button && getComputedStyle(button).pointerEvents;
        }).observe(document.body, { childList: true, subtree: true });
    }""")
    asks(api, model, "A1")
    hidden(False)
    expect(card(page, "A1").get_by_role("button", name="Approve")).to_have_css("pointer-events", "auto")
    assert page.evaluate("() => atFirst") == "none"


def test_the_second_person_sees_who_decided_and_what(api, model, shop, visit, page, hidden):
    dana, eli = (api.with_new_key(name=name, role="staff") for name in ("Dana", "Eli"))
    shop.during_refund = raising(ConnectionError())
    api.decide(asks(api, model, "A0", user="bob"))
    same, other, racing, withdrawn = (asks(api, model, f"A{number}") for number in range(1, 5))
    main = visit(eli, "/inbox")
    expect(card(page, "A1")).to_contain_text("No earlier writes in this conversation.")
    card(page, "A2").get_by_label("Reason").fill("Looks fine")
    hidden(True)
    dana.decide(same), dana.decide(other, False, reason="Fraud"), dana.post(at(withdrawn, "/cancel"))
    dana.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": False})

    expect(press(page, "A1", "Approve")).to_contain_text(
        "Already approved by Dana. Your click changed nothing."
    )
    outcome = press(page, "A2", "Approve")
    for said in (
        "Already refused by Dana.",
        "Reason: Fraud",
        "not run",
        "Your reason was not recorded: Looks fine",
    ):
        expect(outcome).to_contain_text(said)

    def let_dana_be_first(route):
        if route.request.method == "POST":
            dana.decide(racing)
        route.fallback()

    page.route("**/approvals/*", let_dana_be_first)
    expect(press(page, "A3", "Approve")).to_contain_text(
        "Already approved by Dana. Your click changed nothing."
    )
    expect(press(page, "A4", "Approve")).to_contain_text("Withdrawn")
    page.get_by_role("button", name="It happened").click()
    expect(main.locator("article").last).to_contain_text("Already resolved by Dana.")
    expect(main.locator("article").last).to_contain_text("It did not happen")
    assert shop.refunds == ["A0", "A1", "A3"]


@pytest.mark.parametrize("end", ["expired", "erased"])
def test_a_card_says_that_its_approval_is_gone(api, model, console, page, hidden, clock, end):
    run = asks(api, model, "A1")
    console("/inbox")
    hidden(True)
    if end == "erased":
        api.post(at(run, "/cancel")), api.delete(at(run)).raise_for_status()
    else:
        clock.advance(api.server.settings.approval_seconds)
        api.settled(run, ("running", "awaiting_approval"))
    hidden(False)
    expect(card(page, "A1").get_by_role("status")).to_contain_text(end, ignore_case=True)


def test_polling_outlives_an_outage_and_stops_when_hidden_or_left(api, model, console, page, hidden):
    page.clock.install(time=time.time() - 3600)
    page.clock.pause_at(time.time())  # So no look is under way unless the test has asked for one.
    console("/inbox")
    page.route("**/approvals?*", lambda route: route.abort())
    page.clock.run_for(3000)
    expect(page.locator("#trouble")).to_contain_text("cannot be reached. This view may be out of date.")
    page.unroute_all()
    asks(api, model, "A1")
    page.clock.run_for(3000)
    expect(card(page, "A1")).to_be_visible()
    expect(page.locator("#trouble")).to_be_empty()

    def requests_in_a_minute(*, is_hidden):
        page.evaluate(
            "() => { window.own ??= fetch; window.sent = 0; fetch = (...all) => (sent++, own(...all)); }"
        )
        hidden(is_hidden)
        page.clock.run_for(60_000)
        return page.evaluate("() => sent")

    assert requests_in_a_minute(is_hidden=True) == 0
    console("/conversations")
    expect(page.locator("h1")).to_have_text("Conversations")
    assert requests_in_a_minute(is_hidden=False) == 0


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


def test_a_card_says_when_its_numbers_are_in_the_customers_format(api, model, visit, page):
    for order, locale in (("A1", "de"), ("A2", "en-GB")):
        asks(api.as_user(order, locale=locale), model, order)
    visit(api, "/inbox")
    expect(card(page, "A1")).to_contain_text("customer's format (de), where 1234567.5 is 1.234.567,5.")
    expect(card(page, "A2")).to_be_visible()
    expect(card(page, "A2")).not_to_contain_text("customer's format")

"""Approvals and unknown outcomes, decided beside their conversation."""

import pytest
from playwright.sync_api import expect

from ninefold import ToolError, TransientError
from tests.console.staff import answer, asks, before_posting, card, click, desk, group, names, press, reads
from tests.support.client import ASYNC, at, outcomes
from tests.support.model import Hold, calls, error, says
from tests.support.shop import Shop, raising, refund, refunding


def test_a_decision_says_what_became_of_its_own_call(api, model, shop, visit, page):
    runs = [asks(api, model, f"A{number}", user=f"user{number}") for number in range(5)]
    visit(api.with_new_key(name="Dana", role="staff"), "/inbox")
    expect(card(page, "A0")).to_contain_text("When it was asked: The tool asks for approval.")

    def decide(number, name):
        page.get_by_role("link", name=f"user{number}").click()
        return press(page, f"A{number}", name)

    shop.during_refund = hold = Hold({"refunded": 100})
    model.will(error(400))
    outcome = press(page, "A0", "Approve")
    expect(outcome).to_contain_text("It is still under way")
    hold.release()
    for said in ("Approved by Dana.", "It went through.", "The run then failed: provider_rejected"):
        expect(outcome).to_contain_text(said)
    shop.during_refund = raising(ToolError("closed", "It is closed."))
    expect(decide(1, "Approve")).to_contain_text("It failed, and nothing changed.")
    shop.during_refund = lambda: {"refunded": 100, "error": "receipt_bounced"}
    expect(decide(2, "Approve")).to_contain_text("It may have happened.")
    shop.during_refund = raising(ConnectionError())
    expect(decide(3, "Refuse")).to_contain_text("It was not run, so nothing changed.")
    expect(outcome := decide(4, "Approve")).to_contain_text("It may have happened.")
    click(page, "It happened")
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

    api.say(second, "Stop, do not refund"), api.at_rest(second)
    press(page, "A2", "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Not approved: the customer has written")
    asks(api, model, "A3", user="alice")
    press(page, "A2", "Approve")
    expect(page.get_by_role("alert")).to_contain_text(
        "Not approved: this customer has asked for another refund"
    )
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
    for run, order, decide, said in [
        (
            claimed,
            "A1",
            lambda: api.with_new_key(name="Night").decide(claimed, by="Dana"),
            "Dana, with the key Night",
        ),
        (own, "A2", lambda: api.as_user("alice").decide(own), "the customer alice"),
    ]:
        main = visit(api, at(run))
        card(page, order).get_by_label("The customer has told me").check()
        decide()
        press(page, order, "Confirm for them")
        expect(main.locator(".notice")).to_contain_text(f"Already approved by {said}.")


def test_a_cancel_names_the_write_that_it_came_too_late_for(api, model, console, page):
    run = asks(api, model, "A1")
    main = console(at(run))
    model.will(hold := Hold())
    api.decide(run, headers=ASYNC)
    hold.reached()
    page.get_by_role("button", name="Cancel the run").click()
    expect(main).to_contain_text("Run 1 is cancelled.Too late for: Refund A1 ok")
    hold.release()


def test_a_confirmation_that_also_needs_staff_comes_to_the_desk_only_then(serve, model, visit, page):
    cap = {"amounts": {"refund": "cents"}, "per": ["user"], "max": 50, "over": "staff"}
    api = serve((shop := Shop(approval="user", summary="Refund {order_id}")).tools, caps={"refunds": cap})
    main = visit(api, at(run := asks(api, model, "A1", user="alice")))
    page.get_by_label("The customer has told me").check()
    press(page, "A1", "Confirm for them")
    expect(main.locator(".notice")).to_contain_text("Not run yet: it also needs staff approval.")
    [second] = api.read("/approvals")["items"]
    visit(api, desk(run))
    expect(names(page, "Approvals")).to_have_text(["alice"])
    expect(card(page, "A1")).to_contain_text(second["reason"])
    assert "refunds" in second["reason"]
    assert shop.refunds == []


def test_customers_own_confirmations_are_not_staffs_work_and_no_slip_gives_one(serve, model, visit, page):
    cap = {"amounts": {"refund": "cents"}, "per": ["user"], "max": 100, "over": "staff"}
    api = serve((shop := Shop(approval="user", summary="Refund {order_id}")).tools, caps={"refunds": cap})
    own = [asks(api, model, f"A{number}", user=f"user{number}") for number in range(52)]
    model.will(
        calls(refund("B1") | {"function": {"name": "refund", "arguments": '{"order_id":"B1","cents":500}'}})
    )
    api.decide(api.ask(user="alice"))
    main = visit(api, "/desk")
    expect(page.locator("#queue a strong")).to_have_text(["alice"])
    expect(page).to_have_title("(1) Desk · acme · Ninefold")
    visit(api, "/inbox")
    expect(card(page, "B1").get_by_role("button", name="Approve")).to_be_in_viewport()

    visit(api, desk(own[0]))
    expect(page.get_by_role("log")).to_contain_text("the customer is asked to confirm Refund A0")
    expect(main).to_contain_text("withdraws what the customer is asked to confirm")
    expect(main.locator(".question")).to_have_count(0)
    for address in (f"/chat?id={own[0]['conversation_id']}", at(own[0])):
        visit(api, address)
        expect(card(page, "A0").get_by_role("button", disabled=True)).to_have_count(2)
        expect(card(page, "A0").get_by_role("button", disabled=False)).to_have_count(0)
    assert shop.refunds == []
    page.get_by_label("The customer has told me").check()
    press(page, "A0", "Confirm for them")
    expect(main).to_contain_text("It went through.")


def test_twin_requests_name_each_other(api, model, shop, console, page):
    first, second, _ = (asks(api, model, order, user="alice") for order in ("A1", "A1", "A2"))
    asks(api, model, "A1", user="bob")
    for address, other in [(at(first), second), (desk(first), second), (desk(second), first)]:
        console(address)
        lines = card(page, "A1").locator(".requests li")
        expect(lines.first.get_by_role("link")).to_have_attribute("href", f"#{desk(other)}")
        expect(lines).to_contain_text(["the same request Refund A1 · in another conversation", "Refund A2"])
        expect(lines.last).not_to_contain_text("the same request")
    api.decide(first)
    expect(lines).to_contain_text(["Refund A2"])
    expect(card(page, "A1").locator(".writes")).to_contain_text("ok the same request Refund A1")


def test_the_desk_says_what_stays_open_who_withdrew_and_what_the_customer_was_not_told(
    api, model, console, page
):
    run = asks(api, model, "A1", user="alice")
    model.will(refunding("A2"))
    second = api.say(run).json()
    api.staff(run, "We are checking.")
    console(desk(run))
    click(page, "Close…")
    expect(page.get_by_role("dialog")).to_contain_text("stays open: Refund A1, Refund A2")
    click(page, "Cancel")
    api.with_new_key(name="Eli").post(
        f"/approvals/{second['approvals'][0]['id']}/withdraw"
    ).raise_for_status()
    expect(card(page, "A2")).to_contain_text("Withdrawn by Eli")
    expect(press(page, "A1", "Refuse")).to_contain_text("Tell them the rest yourself.")


def test_an_approval_stays_while_the_customer_and_staff_talk(serve, model, shop, visit, page):
    api = serve(agent={"handoff": True})
    run = asks(api, model, "A1", user="alice")
    main = visit(api.with_new_key(name="Dana", role="staff"), desk(run))
    model.will(says("From nine to five."), refunding("A2"))
    api.say(run, "When are you open?")
    expect(page.get_by_role("log")).to_contain_text("From nine to five.")
    expect(card(page, "A1")).to_contain_text("When are you open?")
    api.say(run, "And the other order too")
    expect(card(page, "A1").locator(".requests")).to_contain_text("Refund A2 · in this conversation")
    expect(main).not_to_contain_text("withdraws")
    api.as_user("alice").post(at(run, "/handoff")).raise_for_status()
    expect(names(page, "Waiting")).to_have_text(["alice"])
    reads(page, "And the other order too")
    answer(page, "We are checking.")
    reads(page, "We are checking.")
    expect(group(page, "Yours")).to_contain_text("Refund A2")

    asked = len(model.requests)
    expect(press(page, "A1", "Approve")).to_contain_text("It went through.")
    expect(main.locator(".receipt")).to_contain_text(["Refund A1 · Done"])
    [other] = api.read("/approvals")["items"]
    api.as_user("alice").post(f"/approvals/{other['id']}/withdraw").raise_for_status()
    expect(card(page, "A2")).to_contain_text("Withdrawn before anybody decided.")
    assert (shop.refunds, len(model.requests)) == (["A1"], asked)
    assert api.spoken(run)[-1] == "staff: We are checking."
    expect(visit(api, at(run))).to_contain_text("Approved · Dana")
    expect(main.locator("section.run").last).to_contain_text("written by the service")


def test_news_on_a_card_keeps_what_is_being_typed(api, model, shop, console, page):
    first, second = asks(api, model, "A1", user="alice"), asks(api, model, "A2", user="alice")
    console(desk(second))
    expect(card(page, "A2")).to_contain_text("No earlier writes of this customer.")
    card(page, "A2").get_by_label("Reason. The customer may read it").fill("Half a thou")
    api.decide(first)
    expect(card(page, "A2").locator(".writes")).to_contain_text("ok Refund A1")
    page.keyboard.type("ght")
    expect(card(page, "A2").get_by_label("Reason")).to_have_value("Half a thought")
    expect(press(page, "A2", "Approve")).to_contain_text("It went through.")
    assert shop.refunds == ["A1", "A2"]


def test_a_card_that_has_just_appeared_takes_no_click(api, model, console, page, hidden):
    console(desk(run := api.ask()))
    page.evaluate("""() => {
        new MutationObserver(() => {
            const button = document.querySelector("button[value=approve]");
            window.atFirst ??= button && getComputedStyle(button).pointerEvents;
        }).observe(document.body, { childList: true, subtree: true });
    }""")
    model.will(refunding("A1"))
    api.say(run)
    hidden(False)
    expect(card(page, "A1").get_by_role("button", name="Approve")).to_have_css("pointer-events", "auto")
    assert page.evaluate("() => atFirst") == "none"


def test_the_second_person_sees_who_decided_and_what(api, model, shop, visit, page, hidden):
    dana, eli = (api.with_new_key(name=name, role="staff") for name in ("Dana", "Eli"))
    shop.during_refund = raising(ConnectionError())
    api.decide(unknown := asks(api, model, "A0", user="bob"))
    same, other, racing, withdrawn = (asks(api, model, f"A{number}") for number in range(1, 5))

    def hidden_after(run, order, kind="Approval"):
        visit(eli, desk(run))
        expect(card(page, order, kind)).to_be_visible()
        hidden(True)

    hidden_after(same, "A1")
    expect(card(page, "A1")).to_contain_text("No earlier writes in this conversation.")
    dana.decide(same)
    expect(press(page, "A1", "Approve")).to_contain_text(
        "Already approved by Dana. Your click changed nothing."
    )

    hidden_after(other, "A2")
    card(page, "A2").get_by_label("Reason").fill("Looks fine")
    dana.decide(other, False, reason="Fraud")
    outcome = press(page, "A2", "Approve")
    for said in (
        "Already refused by Dana.",
        "Reason: Fraud",
        "not run",
        "Your reason was not recorded: Looks fine",
    ):
        expect(outcome).to_contain_text(said)

    hidden_after(racing, "A3")
    before_posting(page, "**/approvals/*", lambda: dana.decide(racing))
    expect(press(page, "A3", "Approve")).to_contain_text(
        "Already approved by Dana. Your click changed nothing."
    )

    hidden_after(withdrawn, "A4")
    dana.post(at(withdrawn, "/cancel"))
    expect(press(page, "A4", "Approve")).to_contain_text("Withdrawn")

    hidden_after(unknown, "A0", "Unknown outcome")
    dana.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": False})
    outcome = press(page, "A0", "It happened", "Unknown outcome")
    expect(outcome).to_contain_text("Already resolved by Dana.")
    expect(outcome).to_contain_text("It did not happen")
    assert shop.refunds == ["A0", "A1", "A3"]


@pytest.mark.parametrize("end", ["expired", "erased"])
def test_a_card_says_that_its_approval_is_gone(api, model, console, page, hidden, clock, end):
    run = asks(api, model, "A1")
    main = console(desk(run))
    hidden(True)
    if end == "erased":
        api.post(at(run, "/cancel")), api.delete(at(run)).raise_for_status()
    else:
        clock.advance(api.server.settings.approval_seconds)
        api.settled(run, ("running", "awaiting_approval"))
    hidden(False)
    expect(main.locator(".outcome, .empty")).to_contain_text(end, ignore_case=True)
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    expect(page.locator("#trouble")).to_be_empty()


def test_a_refund_is_approved_by_keyboard_and_enter_in_the_reason_decides_nothing(
    api, model, shop, console, page
):
    model.will(calls(refund("A1"), refund("A2")), says("One of two."))
    run = api.ask(user="alice")
    main = console(desk(run))
    expect(card(page, "A1").locator("dl")).to_contain_text("order_idA1")
    page.get_by_label("Reason").focus()
    for key in ("Tab", "Tab", "Enter"):  # Refuse, Approve
        page.keyboard.press(key)
    expect(card(page, "A2")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_count(1)
    page.get_by_label("Reason").fill("Too much.")
    page.keyboard.press("Enter")
    page.keyboard.type(" Far too much.")
    page.get_by_role("button", name="Refuse").click()
    expect(main).to_contain_text("One of two.")
    assert (outcomes(api.settled(run)), shop.refunds) == (["ok", "denied"], ["A1"])
    expect(console(at(run))).to_contain_text("Refused · you · Too much. Far too much.")


def test_an_unknown_outcome_is_resolved(api, model, shop, console, page):
    shop.during_refund = raising(ConnectionError())
    model.will(refunding())
    main = console("/inbox")
    expect(page.get_by_text("All clear.")).to_be_visible()
    run = api.ask()
    group(page, "Approvals").get_by_role("link").click()
    click(page, "Approve")
    expect(main).to_contain_text("This write was cut off")
    expect(main).to_contain_text(shop.contexts[0].idempotency_key)
    expect(group(page, "Unknown outcomes").locator(".count")).to_have_text("1")
    console(at(run)).get_by_role("link", name="Resolve it at the desk").click()
    expect(press(page, "A1", "It did not happen", "Unknown outcome")).to_contain_text("Resolved by you.")
    assert len(api.read("/effects", state="not_happened")["items"]) == 1
    expect(group(page, "Unknown outcomes").locator(".count")).to_have_text("0")
    expect(console(at(run))).to_contain_text("Resolved: it did not happen · you")


def test_a_card_says_when_its_numbers_are_in_the_customers_format(api, model, console, page):
    german, british = (
        asks(api.as_user(order, locale=locale), model, order)
        for order, locale in (("A1", "de"), ("A2", "en-GB"))
    )
    console(desk(german))
    expect(card(page, "A1")).to_contain_text("customer's format (de), where 1234567.5 is 1.234.567,5.")
    console(desk(british))
    expect(card(page, "A2")).to_be_visible()
    expect(card(page, "A2")).not_to_contain_text("customer's format")

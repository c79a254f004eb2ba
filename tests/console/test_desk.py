"""One person at the desk."""

import re
import time

from playwright.sync_api import expect

from tests.console.staff import answer, asks, click, desk, group, names, reads, waits
from tests.support.client import ASYNC, at
from tests.support.files import data_url, photo
from tests.support.model import Hold, call, calls, echoes
from tests.support.shop import Shop, raising, refunding


def test_staff_find_the_longest_wait_answer_and_release(serve, model, visit, page):
    api = serve(agent={"handoff": True})
    model.will(refunding())
    api.decide(earlier := api.ask("My kettle", user="alice"))
    answered, late = api.ask(user="carol"), api.ask("My toaster", user="bob")
    api.staff(answered), api.post(at(answered, "/assign"), json={"to": None})
    model.will(calls(call("transfer_to_staff", {"reason": "She wants a person."})))
    run = api.ask("A person, please", user="alice")
    main = visit(api.with_new_key(name="Dana", role="staff"), "/desk")
    expect(names(page, "Waiting")).to_have_text(["alice", "carol"])
    api.post(at(late, "/handoff"))
    expect(names(page, "Waiting")).to_have_text(["alice", "bob", "carol"])
    expect(page.get_by_role("link", name="carol")).to_contain_text("answered")

    page.get_by_role("link", name="alice").click()
    expect(main.locator("aside")).to_contain_text("She wants a person.")
    expect(main.get_by_label("Receipts")).to_contain_text("ok Refund A1")
    expect(main.get_by_role("link", name="My kettle")).to_have_attribute("href", f"#{desk(earlier)}")
    (box := page.get_by_label("Answer")).fill("Hello, I am")
    expect(names(page, "Yours")).to_have_text(["alice"])
    api.say(run, "Anybody <b>there</b>?")
    reads(page, "Anybody <b>there</b>?")
    page.keyboard.type(" here.")
    expect(box).to_have_value("Hello, I am here.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("article.staff")).to_contain_text("Dana")
    expect(box).to_have_value("")
    expect(main).to_contain_text("If you release it, the agent says nothing until the customer writes again.")

    model.will(echoes)
    api.say(run, "When was it paid?")
    expect(main).to_contain_text("If you release it, the agent answers the customer at once.")
    reads(page, "When was it paid?")
    click(page, "Release")
    expect(page.get_by_role("log")).to_contain_text("Re When was it paid?")
    expect(page.get_by_role("button", name="Send")).to_be_disabled()
    assert api.spoken(run)[-3] == "staff: Hello, I am here."
    click(page, "Take over")
    expect(main.locator(".marks")).to_have_text("With staffYours")
    assert api.read(at(run))["handler"] == "staff"


def test_a_note_stays_with_staff_and_a_closed_conversation_leaves_the_queue(api, visit, page):
    run = waits(api, "alice")
    main = visit(api.with_new_key(name="Dana", role="staff"), desk(run))
    page.get_by_label("Note for colleagues").fill("She <b>phoned</b>.")
    click(page, "Add note")
    api.with_new_key(name="Eli").post(at(run, "/notes"), json={"content": "Twice."})
    expect(main.locator(".note")).to_contain_text(["She <b>phoned</b>.Dana", "Twice.Eli"])
    expect(page.get_by_label("Note for colleagues")).to_have_value("")
    assert "phoned" not in api.as_user("alice").get(at(run)).text

    click(page, "Close…")
    expect(page.get_by_role("dialog")).to_contain_text("It leaves the desk, and the agent says nothing")
    page.get_by_label("Outcome", exact=False).and_(page.locator("select")).select_option("Not resolved")
    page.get_by_label("Topic").fill("kettles")
    click(page, "Close")
    expect(main.get_by_label("About")).to_contain_text("Closed by Dana · Not resolved · kettles")
    expect(page.locator("#queue a")).to_have_count(0)
    assert api.read(at(run))["closed"]["outcome"] == "unresolved"


def test_a_takeover_shows_while_a_write_is_still_under_way(serve, model, visit, page):
    api = serve((shop := Shop(summary="Refund {order_id}")).tools)
    shop.during_refund = hold = Hold({"refunded": 100})
    model.will(refunding())
    run, answers = api.start(headers=ASYNC, user="alice").json(), []
    hold.reached()
    main = visit(api, desk(run))
    page.route("**/handoff", lambda route: answers.append((route, route.fetch())))  # The page never gets it.
    click(page, "Take over")
    expect(main.locator(".marks")).to_have_text("With staffYours")
    expect(main.locator(".under-way")).to_contain_text("Still under way: Refund A1.")
    expect(names(page, "Yours")).to_have_text(["alice"])
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    expect(main.locator(".under-way")).to_contain_text("Refund A1")
    hold.release()
    expect(main.locator(".receipt")).to_contain_text("Refund A1 · Done")
    expect(main.locator(".under-way")).to_be_empty()


def test_no_view_shows_a_keys_id_even_if_the_key_has_no_name(serve, model, shop, visit, page, editable):
    api, shop.during_refund = serve(agent=editable), raising(ConnectionError())
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    api.decide(run := asks(api, model, "A1", user="alice"))
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": False})
    api.post(at(run, "/feedback"), json={"good": True})
    (
        api.staff(run),
        api.post(at(run, "/close")),
        api.staff(run),
        api.post(at(run, "/notes"), json={"content": "Hm"}),
    )
    for key, name in [(api.with_new_key(), "an unnamed key"), (api, "you")]:
        for address, said in [(desk(run), "Hm"), (at(run), "Approved · "), ("/instructions", "")]:
            expect(visit(key, address)).to_contain_text(said + name)
            assert "key_" not in page.locator("body").text_content()


def test_a_shift_has_counts_everywhere_and_signals_what_is_new(serve, model, visit, page):
    api = serve(agent={"attachments": ["image"]})
    run = waits(api, "alice")
    for number in range(20):
        api.say(run, f"Line {number}")
    visit(api, "/health")
    expect(page).to_have_title("(1) Health · acme · Ninefold")
    asks(api, model, "A1", user="bob")
    expect(page.get_by_role("navigation").get_by_role("link", name="Desk")).to_have_text("Desk 2")

    visit(api, desk(run))
    expect(page.get_by_role("log").get_by_text("Line 19")).to_be_in_viewport()
    expect(page.locator("h1", has_text="alice")).to_be_in_viewport()
    page.get_by_text("Line 0").scroll_into_view_if_needed()
    api.say(run, [{"type": "image_url", "image_url": data_url(photo())}])
    expect(page.get_by_role("button", name="New messages")).to_be_visible()
    expect(page.get_by_text("Line 0")).to_be_in_viewport()
    expect(page.get_by_role("link", name="alice")).to_contain_text("photo", ignore_case=True)
    answer(page, "Is that all?")
    expect(page.get_by_role("alert")).to_contain_text("Not sent")
    expect(page.get_by_role("img", name="Photo")).to_be_in_viewport()
    expect(page.get_by_role("button", name="New messages")).to_be_hidden()


def test_keys_move_through_the_queue_but_not_while_typing(api, console, page):
    runs = [waits(api, user) for user in ("alice", "bob", "carol")]
    page.clock.install()
    console("/desk")
    expect(names(page, "Waiting")).to_have_count(3)
    for key, user in [("j", "alice"), ("j", "bob"), ("k", "alice")]:
        page.keyboard.press(key)
        expect(page.locator("h1")).to_have_text(user)
    page.keyboard.press("r")
    expect(box := page.get_by_label("Answer")).to_be_focused()
    page.get_by_label("Note for colleagues").press("n")
    page.clock.run_for(2000)
    page.keyboard.press("Escape")
    page.keyboard.type("no, not in")  # It was meant for a field.
    page.clock.run_for(2000)
    page.keyboard.press("Control+j")
    page.clock.run_for(2000)
    expect(box).to_have_value("")
    assert page.url.endswith(desk(runs[0])) and api.read("/desk", assignee="me")["items"] == []
    for user in ("alice", "bob", "carol"):
        page.keyboard.press("n")
        expect(names(page, "Yours").last).to_have_text(user)
        expect(page.locator("h1")).to_have_text(user)
    page.keyboard.press("n")
    expect(page.locator("#queue")).to_contain_text("Nobody is waiting.")


def test_a_phone_shows_one_pane_at_a_time(api, model, console, page):
    page.set_viewport_size({"width": 360, "height": 700})
    asks(api, model, "A1", text="w" * 300, user="u" * 100)
    console("/desk")
    group(page, "Approvals").get_by_role("link").click()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    expect(page.locator("#queue")).to_be_hidden()
    assert page.evaluate(
        "() => [...document.querySelectorAll('html, main, aside')].every((e) => e.scrollWidth <= 360)"
    )
    page.get_by_role("button", name="Details").click()
    expect(page.get_by_label("Answer")).to_be_in_viewport()
    assert page.evaluate(
        "() => [...document.querySelectorAll('main, .scrolls')].every((e) => e.scrollWidth <= 360)"
    )
    page.get_by_role("link", name="Back to the queue").click()
    expect(page.get_by_role("button", name="Next customer")).to_be_visible()


def test_polling_outlives_an_outage_and_a_tab_that_is_left_keeps_no_customer(
    api, model, console, page, hidden
):
    page.clock.install(time=time.time() - 3600)
    page.clock.pause_at(time.time())  # So no look is under way unless the test has asked for one.
    expect(console("/desk")).to_contain_text("All clear.")

    def passes(ms):
        """Gives the paths that were asked for at once."""
        page.evaluate(
            """() => {
                [window.own, window.sent] = [window.own ?? fetch, []];
                fetch = (...all) => (sent.push(all[0]), own(...all));
            }"""
        )
        page.clock.run_for(ms)
        return {path.removeprefix("..") for path in page.evaluate("() => sent")}

    page.route("**/desk/counts", lambda route: route.abort())
    passes(3000)
    expect(page.locator("#trouble")).to_contain_text("cannot be reached. This view may be out of date.")
    page.unroute_all()
    asks(api, model, "A1", user="alice")
    passes(3000)
    expect(names(page, "Approvals")).to_have_text(["alice"])
    expect(page.locator("#trouble")).to_be_empty()

    page.keyboard.press("Shift")
    hidden(True)
    assert passes(60_000) == {"/desk/counts", "/desk/heartbeat"}
    waits(api, "bob")
    assert passes(60_000) == {"/desk/counts"}
    expect(page).to_have_title(re.compile(r"^\(2\) Desk"))
    expect(console("/conversations").locator("h1")).to_have_text("Conversations")
    hidden(False)
    assert passes(50_000) <= {"/desk/counts"}


def test_the_customers_writes_follow_their_other_conversations(api, model, console):
    api.post(at(run := api.ask(user="bob"), "/handoff"))
    aside = console(desk(run)).locator("aside")
    expect(aside).to_contain_text("No earlier writes of this customer.")
    model.will(refunding())
    api.decide(api.ask(user="bob"))
    expect(aside).to_contain_text("ok Refund A1")


def test_the_queue_keeps_its_rows_and_its_place_while_conversations_change(api, console, page):
    for number in range(51):
        waits(api, f"user{number}")
    console("/desk")
    expect(rows := names(page, "Waiting")).to_have_count(20)
    expect(group(page, "Waiting").locator(".count")).to_have_text("51")
    click(page, "Show more")
    page.get_by_role("link", name="user50").click()
    expect(page.locator("h1")).to_have_text("user50")
    page.go_back()
    expect(rows).to_have_text([f"user{number}" for number in range(51)])
    expect(rows.last).to_be_in_viewport()


def test_an_answer_whose_receipt_is_lost_is_sent_once_even_after_a_reload(api, console, page):
    run = waits(api, "alice")
    console(at(run)).get_by_role("link", name="Open at the desk").click()
    reads(page, "A person, please")
    page.route("**/staff-messages", lambda route: (route.fetch(), route.abort()), times=1)
    (box := page.get_by_label("Answer")).fill("On its way.")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.reload()
    expect(box).to_have_value("On its way.")
    page.get_by_role("button", name="Send").click()
    expect(box).to_have_value("")
    assert api.spoken(run).count("staff: On its way.") == 1
    reads(page, "On its way.")
    answer(page, "On its way.")
    expect(page.locator("article.staff")).to_have_count(2)

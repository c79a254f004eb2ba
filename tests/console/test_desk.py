from playwright.sync_api import expect

from tests.support.client import at
from tests.support.model import call, calls, echoes
from tests.support.shop import refunding


def test_staff_find_the_longest_wait_answer_and_release(serve, model, visit, page):
    api = serve(agent={"handoff": True})
    model.will(refunding())
    api.decide(api.ask(user="alice"))
    answered, late = api.ask(user="carol"), api.ask("My toaster", user="bob")
    api.staff(answered)
    model.will(calls(call("transfer_to_staff", {"reason": "She wants a person."})))
    run = api.ask("A person, please", user="alice")
    main = visit(api.with_new_key(name="Dana", role="staff"), "/desk")
    expect(main.locator("tbody a")).to_have_text(["alice", "carol"])
    api.post(at(late, "/handoff"))
    expect(main.locator("tbody a")).to_have_text(["alice", "bob", "carol"])
    expect(main.get_by_role("row", name="carol")).to_contain_text("answered")

    page.get_by_role("link", name="alice").click()
    expect(main.locator("aside")).to_contain_text("She wants a person.")
    expect(main.locator("aside")).to_contain_text("ok Refund A1")
    (box := page.get_by_label("Answer")).fill("Hello, I am")
    api.say(run, "Anybody <b>there</b>?")
    expect(page.get_by_role("log")).to_contain_text("Anybody <b>there</b>?")
    page.keyboard.type(" here.")
    expect(box).to_have_value("Hello, I am here.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("article.staff")).to_contain_text("Dana")
    expect(box).to_have_value("")

    model.will(echoes)
    api.say(run, "When was it paid?")
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("log")).to_contain_text("Re When was it paid?")
    assert api.spoken(run)[-3] == "staff: Hello, I am here."
    page.get_by_role("button", name="Take over").click()
    expect(main.locator("aside")).to_contain_text("With staff")
    assert api.read(at(run))["handler"] == "staff"


def test_the_customers_writes_follow_their_other_conversations(api, model, console):
    api.post(at(run := api.ask(user="bob"), "/handoff"))
    aside = console(f"/desk/{run['conversation_id']}").locator("aside")
    expect(aside).to_contain_text("No earlier writes of this customer.")
    model.will(refunding())
    api.decide(api.ask(user="bob"))
    expect(aside).to_contain_text("ok Refund A1")


def test_the_desk_keeps_the_pages_that_were_added(api, console, page):
    for number in range(51):
        api.post(at(api.ask(user=f"user{number}"), "/handoff"))
    rows = console("/desk").locator("tbody a")
    expect(rows).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("link", name="user50").click()
    expect(page.locator("h1")).to_have_text("user50")
    page.go_back()
    expect(rows).to_have_text([f"user{number}" for number in range(51)])
    expect(rows.last).to_be_in_viewport()


def test_an_answer_whose_receipt_is_lost_is_sent_once_even_after_a_reload(api, console, page):
    run = api.ask()
    console(at(run)).get_by_role("link", name="Open at the desk").click()
    page.route("**/staff-messages", lambda route: (route.fetch(), route.abort()), times=1)
    (box := page.get_by_label("Answer")).fill("On its way.")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.reload()
    expect(box).to_have_value("On its way.")
    page.get_by_role("button", name="Send").click()
    expect(box).to_have_value("")
    assert api.spoken(run).count("staff: On its way.") == 1
    box.fill("On its way.")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("article.staff")).to_have_count(2)

"""Two people at one desk, each in their own browser and on their own replica."""

import pytest
from playwright.sync_api import expect

from tests.console.staff import (
    answer,
    asks,
    before_posting,
    card,
    click,
    desk,
    group,
    names,
    press,
    reads,
    waits,
)
from tests.frontend.visitor import until
from tests.support.client import at
from tests.support.model import echoes


@pytest.fixture
def database(postgres_url):
    return postgres_url


@pytest.fixture
def team(api, serve, visit, visit_too):
    """Opens an address for Dana and for Eli, and gives their pages."""
    dana, eli = api.with_new_key(name="Dana", role="staff"), serve().with_new_key(name="Eli", role="staff")
    return lambda address: (visit(dana, address).page, visit_too(eli, address).page)


def together(pattern, *acts):
    """Each of `acts` is a page and what is done in it. Their requests wait until all have been made."""
    held = []
    for page, act in acts:
        wanted = len(held) + 1
        page.route(
            pattern, lambda route: held.append(route) if route.request.method == "POST" else route.fallback()
        )
        act(page)
        until(page, lambda wanted=wanted: len(held) == wanted)
    for route in held:
        route.continue_()
    for page, _ in acts:
        page.unroute(pattern)


def test_each_of_thirty_customers_is_answered_by_one_of_two_people(api, team):
    runs = [waits(api, f"user{number}", f"I am user{number}.") for number in range(30)]
    pages = team("/desk")
    for _ in range(15):
        before = [page.locator("h1").inner_text() for page in pages]
        together("**/desk/next", *((page, lambda page: page.keyboard.press("n")) for page in pages))
        for page, last in zip(pages, before, strict=True):
            expect(page.locator("h1")).not_to_have_text(last)
            reads(page, f"I am {page.locator('h1').inner_text()}.")
            answer(page, "Hello")
        for page in pages:
            expect(page.locator("article.staff")).to_be_visible()
            expect(page.get_by_label("Answer")).to_have_value("")
            page.keyboard.press("Escape")
    writers = [
        [each["by"] for each in api.read(at(run))["messages"] if each["author"] == "staff"] for run in runs
    ]
    assert sorted(writers) == [["Dana"]] * 15 + [["Eli"]] * 15
    for page in pages:
        expect(names(page, "Yours")).to_have_count(15)
        expect(names(page, "Waiting")).to_have_count(0)


def test_of_two_who_open_one_customer_only_one_answers(api, team):
    run = waits(api, "alice")
    pages = team(desk(run))
    for page in pages:
        reads(page, "A person, please")
        page.route("**/assign", lambda route: route.abort())  # So typing takes nobody.
    together("**/staff-messages", *((page, lambda page: answer(page, "Hello")) for page in pages))
    until(pages[0], lambda: any(page.get_by_role("alert").count() for page in pages))
    [late] = [page for page in pages if page.get_by_role("alert").count()]
    name = api.read(at(run))["assignee"]["name"]
    expect(late.locator("main")).to_contain_text(f"This conversation is with {name}.")
    expect(late.get_by_role("button", name="Send")).to_be_disabled()
    expect(late.get_by_label("Answer")).to_have_value("Hello")
    assert api.spoken(run).count("staff: Hello") == 1


def test_a_conversation_is_taken_passed_on_given_up_and_taken_from_a_colleague(api, team):
    dana, eli = team(desk(waits(api, "alice")))
    click(dana, "Assign to me")
    expect(eli.locator(".marks")).to_contain_text("Assigned to Dana")
    group(eli, "With colleagues").locator("summary").click()
    expect(group(eli, "With colleagues").get_by_role("link")).to_contain_text("Dana")
    click(dana, "Assign…")
    expect(dana.get_by_role("dialog").locator("option")).to_have_text(["Eli"])
    click(dana, "Assign")
    expect(names(eli, "Yours")).to_have_text(["alice"])
    expect(eli).to_have_title("(1) alice · acme · Ninefold")
    expect(dana).to_have_title("alice · acme · Ninefold")
    click(dana, "Take from Eli")
    click(dana, "Unassign")
    expect(names(eli, "Waiting")).to_have_text(["alice"])
    expect(eli.locator(".marks")).to_contain_text("Unassigned")


def test_a_late_send_does_not_take_the_conversation_back_from_the_agent(api, team):
    run = waits(api, "alice")
    dana, eli = team(desk(run))
    reads(eli, "A person, please")
    eli.route("**/assign", lambda route: route.abort())
    held = []
    eli.route("**/staff-messages", lambda route: held.append(route))
    answer(eli, "Hello")
    until(eli, lambda: held)
    click(dana, "Release")
    expect(dana.locator(".marks")).to_have_text("With the agent")
    held[0].continue_()
    expect(eli.get_by_role("alert")).to_contain_text("Not sent")
    expect(eli.locator(".marks")).to_have_text("With the agent")
    assert api.read(at(run))["handler"] == "agent" and "staff: Hello" not in api.spoken(run)


def test_a_question_just_before_the_goodbye_or_the_release_is_not_dropped(api, model, team):
    run, model.otherwise = waits(api, "alice"), echoes
    dana, eli = team(desk(run))
    reads(eli, "A person, please")
    before_posting(eli, "**/staff-messages", lambda: api.say(run, "And my toaster?"))
    answer(eli, "Goodbye!")
    expect(eli.get_by_role("alert")).to_contain_text("Not sent: the conversation has moved on.")
    reads(eli, "And my toaster?")
    answer(eli, "It is on its way. Goodbye!")
    reads(eli, "It is on its way.")
    expect(eli.locator(".handling")).to_contain_text("the agent says nothing")

    before_posting(eli, "**/release", lambda: api.say(run, "And my kettle?"))
    click(eli, "Release")
    expect(eli.get_by_role("alert")).to_contain_text("Nothing was done")
    reads(eli, "And my kettle?")
    expect(eli.locator(".handling")).to_contain_text("the agent answers the customer at once")
    click(eli, "Release")
    expect(dana.get_by_role("log")).to_contain_text("Re And my kettle?")
    assert "staff: Goodbye!" not in api.spoken(run)


def test_a_message_that_has_only_just_been_drawn_is_not_taken_as_read(api, team):
    run = waits(api, "alice")
    dana, _ = team(desk(run))
    reads(dana, "A person, please")
    dana.get_by_label("Answer").fill("Goodbye!")
    dana.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        for (const each of document.querySelectorAll(".composer button, [value=release]")) each.click();
    }).observe(document.querySelector("[role=log]"), { childList: true })""")
    api.say(run, "Wait!")
    expect(dana.get_by_role("alert")).to_contain_text(["Not sent", "Nothing was done"])
    assert (api.spoken(run)[-1], api.read(at(run))["handler"]) == ("user: Wait!", "staff")


def test_a_release_without_a_word_says_that_the_agent_will_answer_and_it_does(serve, model, visit, page):
    api = serve(agent={"handoff": True})
    run = api.ask(user="alice")
    api.as_user("alice").post(at(run, "/handoff"))
    main = visit(serve(agent={"handoff": True}), desk(run))
    expect(main).to_contain_text("If you release it, the agent answers the customer at once.")
    reads(page, "Done.")
    click(page, "Release")
    expect(main.locator("article.agent")).to_have_count(2)


@pytest.mark.parametrize("second", ["Approve", "Refuse"])
def test_two_who_decide_one_approval_at_once_are_both_told_the_one_decision(api, model, shop, team, second):
    run = asks(api, model, "A1", user="alice")
    api.say(run, "How long does it take?"), api.at_rest(run)
    dana, eli = team(desk(run))
    for page in (dana, eli):
        expect(card(page, "A1")).to_contain_text("How long does it take?")
    together(
        "**/approvals/*",
        (dana, lambda page: press(page, "A1", "Approve")),
        (eli, lambda page: press(page, "A1", second)),
    )
    for page in (dana, eli):
        expect(card(page, "A1").get_by_role("status")).to_contain_text(" by ")
    api.at_rest(run)
    found = api.read(f"/approvals/{run['approvals'][0]['id']}")
    state, by = found["state"], found["decision"]["by"]
    first, late = (dana, eli) if by == "Dana" else (eli, dana)
    expect(card(first, "A1")).to_contain_text(f"{state.title()} by {by}.")
    expect(card(late, "A1")).to_contain_text(f"Already {state} by {by}. Your click changed nothing.")
    assert shop.refunds == (["A1"] if state == "approved" else [])

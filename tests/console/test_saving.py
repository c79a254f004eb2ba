"""What the editors say when a save is refused or gets no answer, and what becomes of their drafts."""

import pytest
from playwright.sync_api import expect

from tests.frontend.help_centre import add_articles

INSTRUCTIONS = "/agents/support/instructions"


@pytest.fixture
def api(serve, editable):
    api = add_articles(serve(agent=editable))
    api.put(INSTRUCTIONS, json={"text": "Old"})
    return api


@pytest.fixture
def lose_answer(page):
    """The next change is made, but its answer is lost. In an outage, so are all until `page.unroute`."""

    def lose(status=None, outage=False):
        lost = []

        def handle(route):
            if not lost and route.request.method != "GET":
                lost.append(route.fetch())
                return route.fulfill(status=status) if status else route.abort()
            return route.abort() if lost and outage else route.continue_()

        page.route("**/*", handle)

    return lose


def press(page, name):
    page.get_by_role("button", name=name).click()


def texts(api):
    return [each["text"] for each in api.read(INSTRUCTIONS)["items"]]


def test_a_restore_that_is_refused_says_so_on_the_screen(api, console, page):
    for number in range(15):
        api.put(INSTRUCTIONS, json={"text": f"Text {number}"})
    main = console("/instructions")
    api.with_new_key(name="Eli").put(INSTRUCTIONS, json={"text": "Theirs"})
    restore = page.get_by_role("button", name="Restore version 1", exact=True)
    restore.click()
    said = main.get_by_text("Not saved: Eli has saved a version since.")
    expect(said).to_be_in_viewport(ratio=1)
    expect(said).to_be_focused()

    page.route(
        f"**{INSTRUCTIONS}", lambda route: route.fulfill(status=429, json={"detail": "Not now. " * 30})
    )
    restore.evaluate("(button) => button.scrollIntoView(false)")
    restore.press("Enter")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("status", [None, 504])
def test_instructions_whose_answer_is_lost_are_called_saved(api, console, page, lose_answer, status):
    main = console("/instructions")
    page.get_by_label("Text").fill("New")
    lose_answer(status)
    press(page, "Save")
    expect(main).to_contain_text("Saved as version 2.")
    expect(main).not_to_contain_text("this draft")
    assert texts(api) == ["New", "Old"]


@pytest.mark.parametrize("then", ["nothing", "a reload", "a colleague's save"])
def test_instructions_saved_as_an_outage_begins_are_saved_once(api, console, page, lose_answer, then):
    main = console("/instructions")
    page.get_by_label("Text").fill("New")
    lose_answer(outage=True)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("It is not known whether this went through.")
    page.unroute("**/*")
    if then == "a reload":
        page.reload()
        expect(page.get_by_label("Text")).to_have_value("New")
        expect(main).not_to_contain_text("this draft")
    elif then == "a colleague's save":
        api.with_new_key(name="Eli").put(INSTRUCTIONS, json={"text": "Theirs"})
    press(page, "Save")
    since = "Eli has saved a version since." if then == "a colleague's save" else "It holds"
    expect(main).to_contain_text(f"Saved as version 2. {since}")
    assert texts(api).count("New") == 1


def test_of_two_saves_at_the_same_moment_the_later_is_told_of_the_earlier(api, console, page):
    main = console("/instructions")
    page.get_by_label("Text").fill("Mine")

    def theirs_first(route):
        api.put(INSTRUCTIONS, json={"text": "Theirs"})
        route.continue_()

    page.route(f"**{INSTRUCTIONS}", theirs_first, times=1)
    press(page, "Save")
    expect(main).to_contain_text("Saved as version 3. It replaces version 2, which you had not seen.")


def test_a_draft_of_instructions_is_marked_and_can_be_discarded(api, console, page):
    main = console("/instructions")
    page.get_by_label("Text").fill("Abandoned")
    page.reload()
    expect(main).to_contain_text("This is your draft")
    page.once("dialog", lambda asked: asked.accept())
    press(page, "Discard the draft")
    expect(page.get_by_label("Text")).to_have_value("Old")
    page.reload()
    expect(page.get_by_label("Text")).to_have_value("Old")


@pytest.mark.parametrize("query", ["", "?id=fees"])
def test_an_article_whose_answer_is_lost_is_called_saved(api, console, page, lose_answer, query):
    main = console(f"/articles/edit{query}")
    page.get_by_label("Title").fill(" Our  prices")
    page.get_by_label("Text").fill("Low.")
    lose_answer()
    press(page, "Save")
    expect(main).to_contain_text("Saved.")
    expect(page.get_by_role("link", name="Edit", exact=True)).to_be_visible()

    lose_answer()
    page.once("dialog", lambda asked: asked.accept())
    press(page, "Delete")
    expect(main).to_contain_text('Deleted "Our prices".')


@pytest.mark.parametrize("query", ["", "?id=fees"])
def test_an_article_saved_as_an_outage_begins_is_not_taken_for_a_colleagues(
    api, console, page, lose_answer, query
):
    main = console(f"/articles/edit{query}")
    page.get_by_label("Title").fill("Prices")
    page.get_by_label("Text").fill("Low.")
    lose_answer(outage=True)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("It is not known whether this went through.")
    page.unroute("**/*")
    page.get_by_label("Text").fill("Very low.")
    page.reload()
    expect(page.get_by_label("Text")).to_have_value("Very low.")
    expect(main).not_to_contain_text("Somebody")
    press(page, "Save")
    expect(main.locator("article")).to_have_text("Very low.")

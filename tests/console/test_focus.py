"""Where the keyboard goes on from, after a link and after Back."""

from playwright.sync_api import expect

from tests.frontend.help_centre import KNOWING, RETURNS, add_articles, will_answer
from tests.support.client import at
from tests.support.shop import refunding


def leave_by(page, link):
    """Follows the link with the keyboard, and comes back."""
    heading = page.locator("h1").text_content()
    link.press("Enter")
    expect(page.locator("h1")).not_to_have_text(heading)
    page.go_back()
    expect(page.locator("h1")).to_have_text(heading)


def test_tab_goes_on_from_the_run_that_a_link_names_and_from_the_screen_after_back(api, console, page):
    runs = [first := api.ask(), *(api.say(first).json() for _ in range(34))]
    main = console(f"{at(first)}?run={runs[28]['run_id']}")
    expect(main.locator("section.run[aria-current]")).to_be_focused()
    page.keyboard.press("Tab")
    expect(main.locator(f"#{runs[28]['run_id']} summary")).to_be_focused()

    main.locator(f"#{runs[20]['run_id']}").evaluate("(run) => run.scrollIntoView()")
    console("/health")
    expect(page.locator("h1")).to_have_text("Health")
    page.go_back()
    expect(main.locator(f"#{runs[20]['run_id']} summary")).to_be_focused()


def test_back_returns_to_the_link_that_was_followed(serve, model, visit, page):
    api = add_articles(serve(agent=KNOWING))
    oldest, *_ = [api.ask() for _ in range(25)]
    will_answer(model)
    run = api.ask("Can I return it?")
    api.post(at(run, "/handoff"), json={"reason": "She phoned."})
    for address, link in [
        ("/conversations", page.get_by_role("link", name=oldest["conversation_id"])),
        ("/health", page.get_by_role("link", name="26 runs").first),
        ("/articles", page.get_by_role("link", name=RETURNS["title"])),
        (at(run), page.get_by_role("link", name="Replay")),
        (f"/chat?id={run['conversation_id']}", page.get_by_role("link", name="Timeline")),
        ("/desk", page.locator("#queue a")),
        (f"/desk/{run['conversation_id']}", page.get_by_role("link", name=RETURNS["title"])),
    ]:
        visit(api, address)
        link.focus()
        leave_by(page, link)
        expect(link).to_be_focused()
        expect(link).to_be_in_viewport()


def test_back_never_puts_the_focus_on_a_button_that_pays(api, model, shop, console, page):
    model.will(refunding())
    console(at(api.ask()))
    page.get_by_role("button", name="Approve").focus()
    console("/health")
    expect(page.locator("h1")).to_have_text("Health")
    page.go_back()
    expect(page.locator(".question form")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Reason")).to_be_focused()
    assert shop.refunds == []

"""The help centre: its articles, trying a question, gaps, and sources."""

from playwright.sync_api import expect

from tests.console.staff import click, desk
from tests.frontend.help_centre import FEES, KNOWING, RETURNS, TEXTS, add_articles, leave_gap, will_answer
from tests.support.articles import path_of
from tests.support.client import Client, at
from tests.support.configs import config_for
from tests.support.loopback import Loopback, Raw
from tests.support.service import InThread


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).click()


def test_an_owner_adds_edits_and_deletes_an_article_and_loses_no_text(serve, visit, page):
    api = serve(settings={"max_article_bytes": 100})
    main = visit(api, "/articles")
    expect(main).to_contain_text("No articles yet. Add one here")
    expect(main).to_contain_text("knowledge = true is missing")
    add_articles(api)
    follow(page, "Add an article")
    title, id_box, text, url = (page.get_by_label(each) for each in ("Title", "Id", "Text", "Web address"))
    title.fill("Größe & 配送?")
    expect(id_box).to_have_value("größe-配送")
    page.set_viewport_size({"width": 375, "height": 600})
    odd_id = "/a b//?x=1#%41é"
    for box, typed, reason in [
        (text, "Long. " * 20, "the limit of 100 bytes"),
        (url, "ftp://shop.example", "begins with https://"),
        (id_box, "..", "id cannot be"),
        (id_box, "fees", 'the article "Fees <i>" has this id'),
    ]:
        box.fill(typed)
        title.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(reason)
        expect(page.get_by_role("alert")).to_be_in_viewport()
    id_box.fill(odd_id)
    follow(page, "Desk")
    page.go_back()
    page.reload()
    expect(text).to_have_value("Long. " * 20)
    for box, typed in [(title, "Sizes"), (text, "# Small\n<b>Tiny</b>"), (url, "https://shop.example/sizes")]:
        box.fill(typed)
    click(page, "Save")
    expect(main.locator("article")).to_have_text("# Small\n<b>Tiny</b>")

    follow(page, "Edit")
    page.get_by_label("Language").fill("de")
    click(page, "Save")
    expect(main).to_contain_text("Saved.")
    stored = api.read(path_of(odd_id))
    assert (stored["title"], stored["url"], stored["language"]) == (
        "Sizes",
        "https://shop.example/sizes",
        "de",
    )
    click(page, "Delete")  # Playwright declines a question that nothing listens for.
    assert api.read(path_of(odd_id)) == stored
    page.once("dialog", lambda asked: asked.accept())
    click(page, "Delete")
    expect(main.locator("tbody a")).to_have_text([FEES["title"], RETURNS["title"]])
    follow(page, "Add an article")
    expect(title).to_have_value("")


def test_an_owner_is_told_of_anothers_change_before_replacing_or_deleting_it(api, console, page):
    other = add_articles(api.with_new_key())
    main = console("/articles/edit?id=fees")
    page.get_by_label("Text").fill("Mine")
    other.put("/articles/fees", json={"title": "Fees", "text": "Theirs"})
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(main.locator("details")).to_contain_text("Theirs")
    assert api.read("/articles/fees")["text"] == "Theirs"

    other.delete("/articles/fees")
    page.reload()
    expect(main).to_contain_text("Somebody has deleted this article")
    click(page, "Save")
    expect(main.locator("article")).to_have_text("Mine")

    other.put("/articles/fees", json={"title": "Fees", "text": "Newer"})
    page.once("dialog", lambda asked: asked.accept())
    click(page, "Delete")
    expect(main).to_contain_text("Not deleted")
    expect(main.locator("article")).to_have_text("Newer")


def test_the_list_has_pages_and_a_question_shows_what_the_agent_would_find(serve, visit, page):
    api = add_articles(serve(agent=KNOWING))
    for number in range(50):
        api.put(f"/articles/{number}", json={"title": "Opening hours", "text": "All day."})
    main = visit(api.with_new_key(role="viewer"), "/articles")
    expect(main.locator("tbody tr")).to_have_count(50)
    click(page, "Show more")
    expect(main.locator("tbody tr")).to_have_count(52)
    expect(main).not_to_contain_text("knowledge = true")
    page.get_by_label("Try a question").fill("label & #euros?")
    click(page, "Search")
    expect(main.locator("article")).to_contain_text([TEXTS[1]])
    expect(main.locator("article")).to_contain_text(["<u>"])
    expect(main).not_to_contain_text("by meaning")
    page.get_by_label("Try a question").fill("zebras")
    click(page, "Search")
    expect(main).to_contain_text("Nothing was found.")


def test_a_question_says_when_the_search_by_meaning_has_failed(database, tmp_path, stack, visit):
    stack.callback((provider := Loopback(lambda _: Raw(503))).close)
    config = config_for(provider.url, agent=KNOWING)
    config["knowledge"] = {"embeddings": {"provider": "mistral", "model": "mistral-embed"}}
    stack.callback((server := InThread(config, database, None, None, tmp_path)).stop)
    main = visit(add_articles(Client(server.url).tenant("acme")), "/articles?q=label")
    expect(main).to_contain_text("The search by meaning has failed")
    expect(main.locator("article")).to_contain_text([TEXTS[1]])


def test_a_gap_leads_to_its_conversations_and_to_an_article_that_closes_it(serve, model, visit, page):
    api, question = serve(agent=KNOWING), "Gift <b>cards</b> & 100% #vouchers?"
    main = visit(api, "/articles/gaps")
    expect(main).to_contain_text("No gaps.")
    *_, newest = [leave_gap(api, model, each) for each in ("Parking + bikes?", question, question)]
    page.reload()
    expect(main.locator("h3")).to_have_text([question, "Parking + bikes?"])
    first = main.locator("article").first
    expect(first).to_contain_text("Asked 2 times")
    expect(first.get_by_role("link", name="Conversation 1")).to_have_attribute("href", f"#{at(newest)}")
    follow(first, "Try it")
    expect(page.get_by_label("Try a question")).to_have_value(question)
    page.go_back()
    follow(first, "Write an article")
    expect(page.get_by_label("Title")).to_have_value(question)
    page.get_by_label("Text").fill("We sell them.")
    click(page, "Save")
    expect(main.locator("h1")).to_have_text(question)
    visit(api, "/articles/gaps")
    expect(main.locator("h3")).to_have_text(["Parking + bikes?"])
    click(page, "Dismiss")
    expect(main).to_contain_text("No gaps.")


def test_the_desk_and_the_timeline_show_searches_and_lead_to_the_sources(serve, model, visit, page):
    api = add_articles(serve(agent=KNOWING))
    main = visit(api, at(leave_gap(api, model, "zebras")))
    expect(main.locator(".call")).to_contain_text("Searched the articles for zebras, and found nothing.")
    will_answer(model)
    run = api.ask("Can I return it?")
    api.delete("/articles/fees")
    for address, heading in [(desk(run), "With the agent"), (at(run), "Step 1")]:
        visit(api, address)
        expect(main).to_contain_text(heading)
        expect(main).to_contain_text("Searched the articles for return <s>")
        expect(main.locator(".sources")).to_have_text("Sources: Returns <b> (web page) · Fees <i>")
    main.locator("summary", has_text=FEES["title"]).click()
    expect(main.locator(".call details[open]")).to_contain_text(TEXTS[1])
    follow(page, RETURNS["title"])
    expect(main.locator("h1")).to_have_text(RETURNS["title"])
    page.go_back()
    follow(page, FEES["title"])
    expect(main).to_contain_text("The article fees has been deleted")

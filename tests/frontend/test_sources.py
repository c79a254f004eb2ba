"""A reply's sources, in the widget and in the console's chat."""

from playwright.sync_api import expect

from tests.frontend.help_centre import FEES, KNOWING, RETURNS, TEXTS, add_articles, will_answer
from tests.frontend.visitor import say, shows


def test_sources_stand_under_their_message_and_survive_a_reload(chat, model, page):
    add_articles(chat(agent=KNOWING))
    will_answer(model)
    say(page, "Can I return it?")
    shows(page, TEXTS[1], RETURNS["title"], FEES["title"])
    say(page, "Thanks")
    shows(page, "Done.")
    page.reload()
    shows(page, TEXTS[1], RETURNS["title"], FEES["title"], "Thanks", "Done.")
    expect(page.locator(".sources")).to_have_count(1)
    link = page.locator(".sources a[target=_blank]")
    expect(link).to_have_attribute("href", RETURNS["url"])
    expect(link).to_have_attribute("rel", "noopener noreferrer")


def test_the_widget_shows_sources_in_the_pages_words_and_nothing_of_the_search(widget, site, model, page):
    site.attributes = """words='{"sources": "Quellen"}'"""
    add_articles(widget(agent=KNOWING))
    will_answer(model)
    say(page, "Can I return it?")
    expect(page.locator("[part=sources]")).to_have_text(f"Quellen{RETURNS['title']}{FEES['title']}")
    expect(page.get_by_role("log").get_by_role("link")).to_have_text([RETURNS["title"]])
    expect(page.get_by_role("log")).not_to_contain_text("search")

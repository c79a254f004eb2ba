"""The widget's list of conversations, and how it tells of news."""

from playwright.sync_api import expect

from tests.frontend.visitor import only_run, say, shows
from tests.support.model import says
from tests.support.shop import Shop, refunding


def menu(page):
    return page.get_by_role("button", name="Conversations")


def rows(page):
    return page.get_by_role("navigation").get_by_role("listitem")


def start_another(page):
    page.get_by_role("button", name="New conversation").click()
    say(page, "Second")
    expect(page.locator(".bubble")).to_have_text(["Second", "Done."])


def test_an_earlier_conversation_can_be_read_again_and_continued(widget, page, model):
    api = widget()
    api.ask("Of somebody else", user="bob")
    model.will(says("A voucher is valid for a year."))
    say(page, "First")
    shows(page, "voucher")
    start_another(page)
    menu(page).click()
    expect(rows(page)).to_contain_text(["Second", "First"])
    expect(rows(page)).to_have_count(2)
    expect(page.get_by_text("New reply")).to_have_count(0)
    page.keyboard.press("Escape")
    shows(page, "Second")
    menu(page).click()
    page.get_by_role("button", name="First").click()
    say(page, "Thanks")
    shows(page, "First", "voucher", "Thanks", "Done.")
    page.reload()
    shows(page, "First", "Thanks")


def test_an_answer_in_another_conversation_is_news_until_it_has_been_seen(widget, page, model):
    api = widget(Shop(approval="staff").tools)
    model.will(refunding())
    say(page, "First")
    first = only_run(api)
    shows(page, "staff must approve")
    start_another(page)
    expect(page.get_by_role("button", name="Other conversation")).to_contain_text("Waiting for approval")
    model.will(says("Refunded."))
    api.decide(first).raise_for_status()
    expect(menu(page)).to_have_text("1")

    page.reload()
    menu(page).click()
    rows(page).filter(has_text="New reply").get_by_role("button", name="First").click()
    shows(page, "Refunded.")
    for _ in range(2):
        menu(page).click()
        page.get_by_role("button", name="Second").click()
        shows(page, "Second")
        expect(menu(page)).to_have_text("")
        page.reload()


def test_on_a_new_device_staffs_last_word_is_news_and_old_conversations_can_be_reached(widget, page):
    api = widget()
    runs = [api.ask(f"Question {number}.", user="alice") for number in range(22)]
    for run in runs[-2:]:
        api.staff(run, "Staff answer")
    page.reload()
    shows(page, "Question 21.", "Staff answer")
    menu(page).click()
    expect(rows(page).filter(has_text="New reply")).to_contain_text(["Question 20."])
    expect(menu(page)).to_have_text("1")
    page.get_by_role("button", name="Show more").click()
    page.get_by_role("button", name="Question 0.").click()
    shows(page, "Question 0.", "Done.")


def test_a_message_that_comes_while_the_list_is_scrolled_up_gets_a_sign(widget, page, model):
    api = widget()
    model.will(says("A line.\n\n" * 60))
    say(page, "First")
    expect(page.get_by_role("button", name="Unhelpful")).to_be_in_viewport()
    page.get_by_role("group", name="Conversation").press("Home")
    expect(page.get_by_text("First", exact=True)).to_be_in_viewport(ratio=1)
    sign = page.get_by_role("button", name="New messages")
    expect(sign).to_have_count(0)
    api.staff(only_run(api), "Kim here")
    expect(sign).to_be_visible()
    shows(page, "Kim here")
    expect(page.get_by_text("Kim here")).not_to_be_in_viewport()
    sign.click()
    expect(page.get_by_text("Kim here")).to_be_in_viewport()
    expect(sign).to_have_count(0)

"""What a visitor does and sees, in the widget or in the console's chat."""

import re

from playwright.sync_api import expect

from tests.support.client import eventually

YES = re.compile("^(Yes|Approve)$")


def field(page):
    return page.get_by_label("Message", exact=True)


def say(page, text):
    field(page).fill(text)
    page.keyboard.press("Enter")


def attach(page, *files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach a file").click()
    chooser.value.set_files(list(files))


def shows(page, *texts):
    expect(page.get_by_role("log")).to_contain_text(re.compile(".*".join(map(re.escape, texts)), re.DOTALL))


def receipts(page):
    return page.get_by_role("log").get_by_role("group", name="Receipt")


def has_one_receipt(page, *texts):
    expect(receipts(page).get_by_role("paragraph")).to_have_text(list(texts))


def until(page, look):
    """Playwright calls a route's handler and updates `page.url` only while it is being waited for."""
    eventually(lambda: page.wait_for_timeout(20) or look())


def only_run(api):
    [conversation] = eventually(lambda: api.read("/conversations")["items"])
    return api.settled({"conversation_id": conversation["id"]})

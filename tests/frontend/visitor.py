"""What a visitor does and sees, in the widget or in the console's chat."""

import re

from playwright.sync_api import expect

from tests.support.client import eventually

YES = re.compile("^(Yes|Approve)$")


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def shows(page, *texts):
    expect(page.get_by_role("log")).to_contain_text(re.compile(".*".join(map(re.escape, texts)), re.DOTALL))


def until(page, look):
    """Playwright calls a route's handler and updates `page.url` only while it is being waited for."""
    eventually(lambda: page.wait_for_timeout(20) or look())


def only_run(api):
    [conversation] = eventually(lambda: api.read("/conversations")["items"])
    return api.settled({"conversation_id": conversation["id"]})

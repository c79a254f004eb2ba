"""The guide's page and the demo's, in Chromium."""

import subprocess
import sys

from playwright.sync_api import expect

from tests.frontend.visitor import say, shows
from tests.support.checkout import ROOT
from tests.support.client import Client, eventually
from tests.support.ports import free_port
from tests.support.processes import clean_environment


def test_the_guides_page_works_from_another_origin(start_demo, page, stack):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    demo = start_demo(NINEFOLD_CORS_ORIGINS=origin)
    environment = clean_environment(NINEFOLD_URL=demo.url, NINEFOLD_KEY=demo.acme.key, PORT=port)
    backend = stack.enter_context(
        subprocess.Popen([sys.executable, ROOT / "docs/frontend/backend.py"], env=environment)
    )
    stack.callback(backend.kill)

    eventually(lambda: Client(origin).is_up("/"), 60)
    page.goto(origin)
    say(page, "Is T1001 paid? 😀")
    expect(page.locator(".bubble")).to_have_text(["Is T1001 paid? 😀", "Payment T1001 is paid (49.90)."])
    say(page, "Send me a voucher")
    page.get_by_role("button", name="No").click()
    shows(page, "That was not approved.")
    assert [each["user"] for each in demo.acme.read("/conversations")["items"]] == ["alice"]


def test_the_demos_shop_page_sends_a_voucher_and_finds_a_person(demo, page):
    page.goto(demo.url)
    say(page, "Send me a voucher")
    page.get_by_role("button", name="Yes").click()
    shows(page, "I have sent you the voucher")
    assert demo.acme.read("/effects")["items"] == []
    say(page, "Let me speak to a person")
    shows(page, "You are now with our staff")
    assert [each["user"] for each in demo.acme.read("/conversations", handler="staff")["items"]] == ["alice"]

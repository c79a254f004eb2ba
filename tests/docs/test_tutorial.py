"""The tutorial, followed from its first block to its last, as a reader without a Mistral key does.

Only the ports differ from the page. Step 1 takes a minute and needs the network, so it is run only if
NINEFOLD_TEST_INSTALL is set, as `.ci/installed` does. Otherwise the tests' own environment takes its place.
"""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.docs.pages import text
from tests.docs.terminal import Terminal
from tests.frontend.visitor import say
from tests.support.checkout import ROOT
from tests.support.client import Client, eventually
from tests.support.marks import needs
from tests.support.ports import free_port


@pytest.mark.timeout(600)
def test_the_tutorial_works_when_it_is_followed(tmp_path, page, stack):
    needs("curl", "jq")
    ports = {port: str(free_port()) for port in ("3000", "8000", "8001")}
    tutorial = re.sub(r"\b(3000|800[01])\b", lambda found: ports[found[0]], text("docs/tutorial.md"))
    steps = dict(enumerate(re.split(r"^## \d+\. ", tutorial, flags=re.MULTILINE)[1:], 1))
    site, service = (f"http://127.0.0.1:{ports[port]}" for port in ("3000", "8000"))
    terminal = stack.enter_context(Terminal(tmp_path, CHECKOUT=ROOT))

    def follow(*numbers):
        output, block = "", r"(?:Save this as `([^`]+)`:\n\n)?^```\w+\n(.*?)^```"
        for number in numbers:
            for name, content in re.findall(block, steps.pop(number), re.MULTILINE | re.DOTALL):
                if name:
                    (tmp_path / name).write_text(content)
                else:
                    output += terminal.run(content)
        return output

    if os.environ.get("NINEFOLD_TEST_INSTALL"):
        follow(1)
        assert terminal.run("command -v ninefold").strip() == str(tmp_path / ".venv/bin/ninefold")
    assert "2 passed" in follow(2, 3, 4)
    follow(5, 6, 7)

    page.goto(site)
    log = page.get_by_role("log")
    expect(log).to_contain_text("The kettle is shipped.")
    say(page, "Refund A1")
    expect(log).to_contain_text("Refund order A1")
    page.get_by_role("button", name="Yes").click()
    expect(log).to_contain_text("The kettle is refunded.")
    page.get_by_role("button", name="New conversation").click()
    expect(log).not_to_contain_text("kettle")
    say(page, "Refund A1")
    expect(log.locator("[part~=agent-bubble]")).to_contain_text("Not run")

    follow(8)
    page.goto(f"{service}/console/")
    page.get_by_label("Tenant key").fill(terminal.run("echo $NINEFOLD_KEY").strip())
    page.keyboard.press("Enter")
    page.locator("main a[href^='#/conversations/']").first.click()
    expect(page.locator("h1")).not_to_have_text("Conversations")
    expect(page.locator("main")).to_contain_text("repeated_call")

    assert "pass^3: 2/2" in follow(9)
    follow(10)
    eventually(lambda: not (Client(service).is_up("/healthz") or Client(site).is_up("/")))
    assert set(steps) <= {1}, "a step was not followed"

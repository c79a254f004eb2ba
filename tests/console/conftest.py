import pytest
from playwright.sync_api import expect

from tests.support.shop import Shop


@pytest.fixture
def database(sqlite_url):
    return sqlite_url


@pytest.fixture
def shop():
    return Shop(approval="staff", summary="Refund {order_id}")


def _visits_in(page):
    violations, keys = [], []
    page.on("console", lambda line: "Content Security Policy" in line.text and violations.append(line.text))

    def open_as(client, address):
        if keys and keys[-1] != client.key:
            page.get_by_role("button", name="Sign out").click()
        page.goto(f"{client.url}/console/#{address}")
        if keys[-1:] != [client.key]:
            keys.append(client.key)
            expect(page.get_by_label("Tenant key")).to_be_focused()
            page.keyboard.type(f" {client.key}\n")
        expect(page.locator("#who")).not_to_be_empty()
        expect(page.locator("h1")).to_be_attached()
        return page.locator("main")

    yield open_as
    assert not violations


@pytest.fixture
def visit(page):
    """Opens an address of the console with a client's key, which it types whenever that key is a new one."""
    yield from _visits_in(page)


@pytest.fixture
def visit_too(browser):
    """The same for a second person, in a browser of their own."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("pageerror", faults.append)
    yield from _visits_in(page)
    page.close()
    assert not faults


@pytest.fixture
def console(api, visit):
    """The same with the owner's key."""
    return lambda address: visit(api, address)


@pytest.fixture
def hidden(page):
    """Hides or shows the tab. A tab that is shown looks for news at once, which spares a test the wait."""

    def set_hidden(is_hidden):
        page.evaluate(
            """(value) => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            is_hidden,
        )

    return set_hidden


@pytest.fixture
def editable(tmp_path):
    """The options of an agent that takes its tenant's instructions."""
    (tmp_path / "support.md").write_text("Be brief. {{ tenant_instructions }}")
    return {"instructions": "", "instructions_file": "support.md"}

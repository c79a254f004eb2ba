"""What staff do and see at the desk."""

from playwright.sync_api import expect

from tests.support.client import at
from tests.support.shop import refunding


def desk(run):
    return f"/desk/{run['conversation_id']}"


def waits(api, user, text="A person, please"):
    """A customer who waits for staff."""
    api.post(at(run := api.ask(text, user=user), "/handoff")).raise_for_status()
    return run


def asks(api, model, order, **body):
    model.will(refunding(order))
    return api.ask(**body)


def group(page, title):
    return page.locator(f"#queue details[aria-label='{title}']")


def names(page, title):
    return group(page, title).locator("a strong")


def card(page, order, kind="Approval"):
    title = page.locator("h3", has_text=f"Refund {order}")
    return page.get_by_role("article", name=kind).filter(has=title)


def press(page, order, name, kind="Approval"):
    card(page, order, kind).get_by_role("button", name=name).click()
    return card(page, order, kind).get_by_role("status")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def reads(page, text):
    """A message counts as read once it has been in view for a moment."""
    expect(page.get_by_role("log")).to_contain_text(text)
    expect(page.locator(".messages .new")).to_have_count(0)


def answer(page, text):
    page.get_by_label("Answer to the customer").fill(text)
    click(page, "Send")


def before_posting(page, pattern, act):
    """Lets something happen between a click and its request."""

    def handle(route):
        if route.request.method == "POST" and not done:
            done.append(act())
        route.fallback()

    done = []
    page.route(pattern, handle)

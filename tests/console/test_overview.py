"""The overview of outcomes, and finding a conversation."""

import re

from playwright.sync_api import expect

from tests.support.client import at
from tests.support.model import says
from tests.support.outcomes import PRICED, rate


def test_each_figure_leads_to_the_conversations_that_it_counted(serve, model, visit, page, clock):
    api = serve(agent={"canary": {"agent": "next", "share": 0.5}}, agents={"next": {}}, provider=PRICED)
    clock.advance(-3 * 86400)
    runs = [api.ask(user=f"user{number}") for number in range(4)]
    clock.advance(3 * 86400)
    model.will(says("See https://nowhere.example"))
    runs += [api.ask(user=f"user{number}") for number in range(4, 8)]
    rate(api.as_user("user4"), runs[4], True), rate(api.as_user("user5"), runs[5], False)
    api.post(at(runs[6], "/handoff")), api.staff(runs[6])
    api.post(at(runs[6], "/close"), json={"topic": "<b>Lost</b> & found"})

    main = visit(api, "/overview")
    expect(main).to_contain_text("8 conversations started")
    expect(main.locator(".score big")).to_have_text(["1", "4", "1", "1", "1"])
    expect(main.locator(".score.tone-confirmed")).to_contain_text("Cost each: 0.0004")
    expect(main.get_by_role("row", name="<b>Lost</b> & found")).to_contain_text("100%")
    expect(main.get_by_role("row", name="canary of support")).to_contain_text("next")

    claims = {}
    for each in main.locator("a[href*=started_since]").all():
        text = each.get_attribute("title") or each.inner_text()
        if said := re.search(r"(?:^|: |\n)(\d+)(?: \d+%| [a-z]{4,}|$)", text):
            claims[each.get_attribute("href")] = said[1]
    assert len(claims) > 20
    for href, number in claims.items():
        page.evaluate("(hash) => (location.hash = hash)", href)
        expect(main.locator("p.muted", has_text="Started since")).to_have_text(
            re.compile(f"^{number} conversation")
        )
        page.evaluate("document.querySelector('main').replaceChildren()")


def test_a_tenant_without_conversations_is_told_so(console):
    expect(console("/overview")).to_contain_text("No conversation started in this period.")


def test_a_customer_is_found_by_the_start_of_their_address_their_name_or_the_conversations_id(
    api, console, page
):
    run = api.ask("Hello, this is Maria", user="maria.garcia@example.com")
    api.ask(user="bob")
    main = console("/conversations")
    for text in ("maria.garcia@", "Maria", f" {run['conversation_id']} "):
        page.get_by_label("Search").fill(text)
        page.keyboard.press("Enter")
        expect(main.locator("tbody tr")).to_have_text([re.compile(run["conversation_id"])])
        page.get_by_role("link", name="Clear filters").click()
        expect(main.locator("tbody tr")).to_have_count(2)

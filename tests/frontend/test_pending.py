"""A request that waits for staff while the customer goes on: in the widget, by AG-UI and by the AI SDK."""

import pytest
from playwright.sync_api import expect

from tests.frontend.node import outline, with_ag_ui
from tests.frontend.visitor import has_one_receipt, receipts, say, shows
from tests.support.model import says
from tests.support.shop import Shop, refunding


@pytest.fixture
def shop():
    return Shop(approval="staff", summary="Refund order {order_id}")


def decide(api, approve=True):
    oldest = {"approvals": api.read("/approvals", order="longest_wait")["items"]}
    return api.decide(oldest, approve, messages_read=True).raise_for_status()


def withdraw_buttons(page):
    return page.get_by_role("button", name="Withdraw this request")


@pytest.mark.parametrize(
    ("end", "fate", "state"),
    [
        ("approve", "Done", "Approved."),
        ("refuse", "Not done", "Declined."),
        ("expire", "Not done", "This was not answered in time."),
    ],
)
def test_the_widget_answers_a_question_and_later_shows_the_end(widget, page, model, clock, end, fate, state):
    api = widget(settings={"approval_seconds": 600})
    model.will(refunding(), says("We open at nine."), says("There is news."))
    say(page, "Refund it")
    shows(page, "staff must approve")
    say(page, "When do you open?")
    shows(page, "Refund order A1", "staff must approve", "When do you open?", "We open at nine.")
    page.reload()
    expect(withdraw_buttons(page)).to_be_visible()
    clock.advance(600) if end == "expire" else decide(api, end == "approve")
    for _ in range(2):
        shows(page, "We open at nine.", "Refund order A1", "There is news.")
        has_one_receipt(page, "Refund order A1", fate, f"Receipt · {state}")
        expect(withdraw_buttons(page)).to_have_count(0)
        page.reload()


def test_the_widget_withdraws_one_of_two_and_shows_the_other_paid_while_with_staff(widget, page, model, shop):
    api = widget()
    model.will(refunding("A1"), refunding("B2"))
    for count, text in enumerate(["Refund A1", "And B2"], 1):
        say(page, text)
        expect(withdraw_buttons(page)).to_have_count(count)
    withdraw_buttons(page).first.click()
    expect(receipts(page)).to_contain_text(["Refund order A1Not doneReceipt · This was withdrawn."])
    api.staff(api.read("/approvals")["items"][0], "We are checking.")
    shows(page, "Refund order B2", "staff must approve", "We are checking.")
    decide(api)
    for _ in range(2):
        expect(receipts(page)).to_contain_text(["A1Not done", "B2Done"])
        expect(withdraw_buttons(page)).to_have_count(0)
        page.reload()
    assert (shop.refunds, len(model.requests)) == (["B2"], 2)


def test_ag_uis_own_client_goes_on_and_later_learns_the_end(api, model, shop):
    model.will(refunding(), says("We open at nine."), says("There is news."))
    alice = api.as_user("alice")
    opening = """
        import { HttpAgent } from "@ag-ui/client";
        const headers = { Authorization: `Bearer ${token}` };
        const agent = new HttpAgent({ url: `${url}/agents/support/ag-ui`, headers, threadId: "t" });
        const fates = [];
        const onCustomEvent = ({ event }) => void fates.push(event.value.fate);
        const show = () => console.log(JSON.stringify([agent.messages.map((m) => m.content), fates]));"""
    going_on = """
        agent.addMessage({ id: "1", role: "user", content: "Refund it" });
        await agent.runAgent();
        agent.addMessage({ id: "2", role: "user", content: "When do you open?" });
        const resume = agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "cancelled" }));
        await agent.runAgent({ resume });
        show();"""

    texts, _ = with_ag_ui(alice, opening + going_on)
    assert texts == ["Refund it", None, '{"outcome":"pending"}', "When do you open?", "We open at nine."]
    decide(api)
    asking_again = "await agent.runAgent({}, { onCustomEvent }); show();"
    later, fates = with_ag_ui(alice, opening + asking_again)

    assert later == [*texts, None, '{"outcome":"ok"}', "There is news."]
    assert (fates[-1], shop.refunds) == ("done", ["A1"])


def test_the_ai_sdks_own_client_goes_on_and_later_loads_the_end(api, model, shop, in_node):
    model.will(refunding(), says("We open at nine."), says("There is news."), says("You are welcome."))
    alice = api.as_user("alice")
    [held] = in_node(
        alice,
        """await chat.sendMessage({ text: "Refund it" });
        await chat.sendMessage({ text: "When do you open?" });
        show(chat.messages);""",
    )
    assert outline(held)[2:] == [["When do you open?"], ["We open at nine."]]
    decide(api)

    [loaded] = in_node(
        alice,
        """const again = useChat({ messages: await stored() });
        await again.sendMessage({ text: "Thanks" });
        show(again.messages);""",
    )

    assert outline(loaded)[1::2] == [
        ["output-available"],
        ["We open at nine.", "output-available", "There is news."],
        ["You are welcome."],
    ]
    fates = [
        part["data"]["fate"] for each in loaded for part in each["parts"] if part["type"] == "data-receipt"
    ]
    assert (fates, shop.refunds) == (["done"], ["A1"])

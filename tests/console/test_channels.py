"""What staff see of a conversation on a channel, and of one that has only its opening."""

from playwright.sync_api import expect

from tests.console.staff import answer, desk, group, reads
from tests.support.channels import conversations_of
from tests.support.client import at
from tests.support.loopback import Raw


def test_staff_see_the_channel_and_what_did_not_arrive_and_answer_there(with_channels, twilio, visit):
    api = with_channels()
    twilio.script.append(lambda _: Raw(400, {"code": 21617}))
    api.whatsapp.write("Hello <b>there</b>")
    [conversation] = conversations_of(api, api.whatsapp)
    expect(visit(api, "/conversations").locator("tbody")).to_contain_text("WhatsApp · phone")
    page = visit(api, desk(conversation)).page
    expect(group(page, "Waiting")).to_contain_text("Not sent")
    expect(page.locator(".marks")).to_contain_text("WhatsApp · phone1 not delivered")
    expect(page.get_by_role("region", name="About")).to_contain_text("refused: twilio_21617")
    reads(page, "Hello <b>there</b>")
    answer(page, "Ann here.")
    assert api.whatsapp.read().endswith("Ann here.")
    expect(visit(api, at(conversation))).to_contain_text("Not delivered")


def test_staff_can_read_a_mail_with_its_quotes(with_channels, visit):
    api = with_channels()
    api.email.ask("See below.\n> <i>Which order?</i> T1001")
    page = visit(api, desk(conversations_of(api, api.email)[0])).page
    page.get_by_text("Mails with their quotes").click()
    expect(page.get_by_label("Details")).to_contain_text("> <i>Which order?</i> T1001")


def test_an_opening_shows_in_the_timeline_and_at_the_desk(api, console):
    made = api.post(
        "/conversations", json={"opening": "Your kettle is late.", "external_id": "chat-7"}
    ).json()
    expect(console(at(made))).to_contain_text("chat-7")
    expect(console(at(made))).to_contain_text("Your kettle is late.")
    expect(console(at(made, "/replay")).locator("h1")).to_contain_text("Replay")
    expect(console(desk(made)).get_by_role("log")).to_contain_text("Your kettle is late.")

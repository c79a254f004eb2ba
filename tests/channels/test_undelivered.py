"""A message that cannot be delivered is on the desk and in a metric."""

import threading

import pytest

from ninefold.features.channels.sending import GIVE_UP_SECONDS, REPORT_SECONDS
from tests.support.bank import order, payment
from tests.support.channels import DISCLOSURE, SETTINGS, all_sent, connect, conversations_of
from tests.support.client import at, eventually
from tests.support.databases import sql
from tests.support.loopback import Raw
from tests.support.model import Hold

DELIVERY_STATUS = """\
From: Mail Delivery System <MAILER-DAEMON@mail.acme.example>
Subject: Undelivered Mail
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b
Content-Type: message/delivery-status

Final-Recipient: rfc822; anna@example.com
Action: {}

--b
Content-Type: message/rfc822

{}
--b--
"""


def on_the_desk(api, reason, count=1):
    """The errors of the one conversation that waits for staff."""
    eventually(lambda: api.metric("agent_channel_undelivered_total", reason=reason) == count)
    [item] = eventually(lambda: [each for each in api.read("/desk")["items"] if each["waiting_since"]])
    assert item["handoff"]["code"] == "undelivered" and api.server.logs("message_undelivered")
    return [each["error"] for each in api.read(f"/conversations/{item['id']}")["undelivered"]]


def test_a_refusal_is_not_tried_again_and_the_disclosure_is_not_lost_with_it(api, twilio):
    twilio.script.append(lambda _: Raw(400, {"code": 21610, "message": "Unsubscribed"}))
    api.sms.write("Hello")
    assert on_the_desk(api, "refused") == ["refused: twilio_21610"] and len(twilio.requests) == 1
    [conversation] = conversations_of(api, api.sms)
    assert "undelivered" not in api.as_user(api.sms.user).read(at(conversation))
    api.post(at(conversation, "/close")).raise_for_status()
    assert api.sms.ask("Hello?").startswith(DISCLOSURE)


def test_a_report_of_a_failure_counts_once_whatever_the_order_of_the_reports(api, twilio):
    api.sms.ask("Hello")
    [message] = twilio.sent
    api.sms.report(message, "sent")
    assert api.read("/desk")["items"] == []
    for status in ("undelivered", "sent", "undelivered"):
        api.sms.report(message, status, **{"ErrorCode": "30003"} if status != "sent" else {})
    api.sms.report(message | {"StatusCallback": api.sms.path, "sid": "SMother"}, "failed")
    assert on_the_desk(api, "refused") == ["refused: twilio_30003"]


def test_a_staff_message_that_fails_puts_the_conversation_back_among_those_that_wait(api, twilio):
    api.sms.ask("Hello")
    [conversation] = conversations_of(api, api.sms)
    api.staff(conversation)
    api.sms.read()
    all_sent(api)
    assert api.read("/desk")["items"][0]["waiting_since"] is None
    api.sms.report(twilio.sent[-1] | {"StatusCallback": api.sms.path}, "failed")
    assert on_the_desk(api, "refused") == ["refused"]
    assert api.staff(conversation, "Again.").status_code == 201 and api.sms.read().endswith("Again.")
    assert api.post(at(conversation, "/release")).is_success and api.sms.ask("Thanks").endswith("Done.")
    assert api.replay(conversation)["ok"]


@pytest.mark.parametrize("is_reported", [False, True])
def test_what_whatsapps_window_keeps_out_is_sent_when_the_customer_writes_again(
    with_channels, twilio, clock, is_reported
):
    api = with_channels({"approval": "staff"}, {"approval_seconds": 3 * 86400})
    api.whatsapp.ask(order(payment(20)))
    all_sent(api)
    clock.advance(0 if is_reported else 25 * 3600)
    [approval] = api.read("/approvals")["items"]
    api.post(f"/approvals/{approval['id']}", json={"approve": True}).raise_for_status()
    if is_reported:
        api.whatsapp.read()
        api.whatsapp.report(first := twilio.sent[-1], "undelivered", ErrorCode="63016")
    assert on_the_desk(api, "window_closed")[0].startswith("window_closed")
    assert len(twilio.sent) == 1 + is_reported
    if not is_reported:  # Even a week later, when a text would begin a new conversation.
        api.staff(approval, "We paid.")
        eventually(lambda: len(api.read(at(approval))["undelivered"]) == 2)
        api.post(at(approval, "/close")).raise_for_status()
        all_sent(api)
        clock.advance(8 * 86400)
    assert api.whatsapp.ask("Any news?") == "Done.\n\nPay 20 EUR: Done."
    if is_reported:
        api.whatsapp.report(first, "undelivered", ErrorCode="63016")
    assert api.read(at(approval))["undelivered"] == []


@pytest.mark.parametrize("lost", [None, Raw(504)])
def test_a_lost_answer_is_never_sent_again_and_without_a_report_goes_to_the_desk(api, twilio, clock, lost):
    twilio.script.append(lambda form: twilio.take(form) and lost)
    api.sms.ask("Hello")
    eventually(lambda: api.metric("agent_channel_outgoing_total", outcome="failed"))
    clock.advance(REPORT_SECONDS + 2)
    assert on_the_desk(api, "no_answer") == ["no_answer"] and len(twilio.requests) == 1
    api.sms.report(twilio.sent[0], "delivered")
    assert api.read(at(conversations_of(api, api.sms)[0]))["undelivered"] == []


@pytest.mark.parametrize("lost", [None, Raw(500)])
def test_a_report_settles_a_lost_answer(api, twilio, clock, lost):
    twilio.script.append(lambda form: twilio.take(form) and lost)
    api.sms.ask("Hello")
    api.sms.report(twilio.sent[0], "sent")
    api.sms.write("More")
    clock.advance_until(lambda: len(twilio.sent) > 1)
    all_sent(api)
    assert api.sms.received == [f"{DISCLOSURE}\n\nDone.", "Done."] and api.read("/desk")["items"] == []


def test_mail_waits_out_an_outage_and_keeps_its_id(api, smtp, clock):
    smtp.refusals.append("451 Try again later")
    api.email.write("Hello")
    clock.advance_until(lambda: smtp.sent)
    assert api.email.read() and api.email.last["Message-ID"] == smtp.refused["Message-ID"]
    smtp.close()
    api.email.write("More")
    eventually(lambda: api.metric("agent_channel_outgoing_total", outcome="retried") == 2)
    smtp.start()
    clock.advance_until(lambda: len(smtp.sent) == 2)
    assert api.read("/desk")["items"] == []


@pytest.mark.on_one_database
def test_an_outage_that_lasts_is_given_up(api, twilio, clock):
    twilio.close()
    api.sms.write("Hello")
    clock.advance_until(lambda: api.metric("agent_channel_outgoing_total", outcome="retried") >= 2)
    clock.advance(GIVE_UP_SECONDS)
    assert on_the_desk(api, "unreachable") == ["unreachable: connection_failed"]


@pytest.mark.on_one_database
def test_a_refused_mail_and_a_removed_channel(api, smtp):
    smtp.refusals.append("550 No such user")
    api.email.write("Hello")
    assert on_the_desk(api, "refused") == ["refused: smtp_550"]
    api.admin.delete("/tenants/acme/channels/mail")
    api.staff(conversations_of(api, api.email)[0])
    assert on_the_desk(api, "channel_removed") == ["refused: smtp_550", "channel_removed"]


def test_a_bounce_reaches_the_desk_but_a_delay_or_a_holiday_does_not(api, model):
    api.email.ask("Hello")
    returned = api.email.last.envelope.original_content.decode()
    api.email.post(DELIVERY_STATUS.format("delayed", returned).encode())
    api.email.write("I am away.", Auto_Submitted="auto-replied", Return_Path="<>")
    assert api.read("/desk")["items"] == []
    for _ in range(2):
        assert api.email.post(DELIVERY_STATUS.format("failed", returned).encode()).status_code == 204
    assert on_the_desk(api, "bounced") == ["bounced"] and len(model.requests) == 1


@pytest.mark.on_one_database
def test_what_a_stopped_replica_left_unsent_is_sent_by_the_next(api, serve, smtp, clock):
    smtp.close()
    api.email.write("Hello")
    eventually(lambda: api.metric("agent_channel_outgoing_total", outcome="retried"))
    api.server.stop()
    smtp.start()
    connect(serve(settings=SETTINGS), "mail", smtp.config)
    clock.advance(60)
    assert api.email.read() == f"{DISCLOSURE}\n\nDone."


@pytest.mark.on_one_database
def test_a_replica_that_stops_first_waits_for_twilios_answer(api, twilio, database):
    twilio.script.append(lambda form: hold() and twilio.take(form))
    hold = Hold()
    api.sms.write("Hello")
    hold.reached()
    threading.Timer(0.5, hold.release).start()
    api.server.stop()
    assert sql(database, "SELECT state FROM outgoing_messages") == [("sent",)]

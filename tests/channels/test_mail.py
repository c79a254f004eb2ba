"""E-mail, through a real SMTP server."""

import ssl
import tarfile
from urllib.parse import quote

import pytest

from tests.support.certificates import certify
from tests.support.channels import (
    ADDRESS,
    DISCLOSURE,
    Mailbox,
    MailServer,
    all_sent,
    connect,
    conversations_of,
    written,
)
from tests.support.client import at, eventually, problem
from tests.support.files import PDF, photo


def test_a_thread_is_known_by_its_ids_and_its_sender_and_never_by_its_subject(api, smtp, model):
    first = api.email.write(
        "Where is it?", subject="Order T1001", Reply_To="x@evil.example", Cc="y@evil.example"
    )
    api.email.read()
    answer = api.email.last
    assert model.sent[-1]["content"] == "Order T1001\n\nWhere is it?"
    assert (answer.envelope.mail_from, answer.envelope.rcpt_tos) == (ADDRESS, ["anna@example.com"])
    assert (answer["Subject"], answer["In-Reply-To"]) == ("Re: Order T1001", first["Message-ID"])
    assert (answer["From"], answer["Auto-Submitted"]) == (f"Acme <{ADDRESS}>", "auto-replied")
    api.email.ask("Only ours", reply_to=None, In_Reply_To=answer["Message-ID"], sender="ANNA@EXAMPLE.COM")
    last = api.email.write("Only theirs", reply_to=None, References=first["Message-ID"])
    api.email.read()
    assert api.email.last["References"] == f"{first['Message-ID']} {last['Message-ID']}"
    assert len(conversations_of(api, api.email)) == 1 and len(model.sent) == 5
    api.email.ask("Another matter", reply_to=None, subject="Re: Order T1001")
    assert len(model.sent) == 1
    Mailbox(api, smtp, "mallory@example.com").ask("What did she say?", reply_to=answer)
    assert len(model.sent) == 1 and len(api.email.mails) == 4


def test_a_new_subject_is_read_and_staff_can_read_what_was_written_within_a_quote(api, model):
    api.email.ask("Hello", subject="My order")
    api.email.ask("More", subject="[EXTERNAL] AW: My order")
    assert model.sent[-1]["content"] == "More"
    api.email.ask("See below.\n\nFrom: Acme\nSent: Friday\n\nWhich order? T1001", subject="Cancel it")
    assert model.sent[-1]["content"] == "Re: Cancel it\n\nSee below."
    mails = api.read(at(conversations_of(api, api.email)[0], "/mails"), limit=2)
    assert "Which order? T1001" in mails["items"][0]["text"] and mails["next"]


@pytest.mark.on_one_database
def test_a_mail_that_overtakes_the_one_before_it_shares_its_conversation(api):
    first = written("One")
    for each in (written("Two", reply_to=first), first):
        api.email.post(each)
        api.email.read()
    assert len(conversations_of(api, api.email)) == 1


@pytest.mark.on_one_database
def test_it_needs_the_secret_and_a_sender_and_keeps_to_its_size(api, model):
    for key in (None, "wrong", api.key):
        problem(api.using(key).post(api.email.path, content=bytes(written("Hello"))), 401, "unauthorized")
    for raw in (
        b"",
        b'{"text": "Hello"}',
        b"From: a@x.example, b@x.example\n\nHi",
        b"From: a@x.example\nFrom: b@x.example\n\nHi",
    ):
        assert "From" in problem(api.email.post(raw), 422, "invalid_request")["detail"]
    problem(api.email.post(written("word " * 15 + "\n" + ("x" * 70 + "\n") * 40_000)), 413, "body_too_large")
    assert not model.requests


@pytest.mark.on_one_database
@pytest.mark.parametrize(
    "subject",
    [
        "=?utf-8?q?Hi=0D=0ABcc:_x@evil.example?=",
        "=?utf-8?q?=3D=3Futf-8=3Fq=3FHi=3D0D=3D0ABcc:=5Fx@evil.example=3F=3D?=",
        "=?utf-8?q?Hi=E2=80=A8Bcc:_x@evil.example=00?=",
    ],
)
def test_a_users_text_adds_no_header_and_no_recipient(api, model, subject):
    long_id = f"<{'a' * 120}@example.com>"
    model.otherwise = {"role": "assistant", "content": "Hi\r\n.\r\nBcc: somebody\n\nBye"}
    head = f'From: "x@evil.example, Bcc:" <anna@example.com>\nSubject: {subject}\nMessage-ID: {long_id}\n'
    assert api.email.post(f"{head}\nHello".encode()).status_code == 204
    assert api.email.read().endswith("Hi\n.\nBcc: somebody\n\nBye")
    raw = api.email.last.envelope.original_content.partition(b"\r\n\r\n")[0]
    assert b"\nBcc" not in raw and f"In-Reply-To: {long_id}".encode() in raw
    assert api.email.last.envelope.rcpt_tos == ["anna@example.com"]


@pytest.mark.on_one_database
def test_attachments_are_taken_as_far_as_the_agent_takes_them(with_channels, model):
    api, mail = with_channels(agent={"attachments": ["image", "document"]}), written("See these", subject="")
    mail.add_related(b"<svg/>", "image", "svg+xml", cid="<logo>", disposition="inline")
    mail.add_attachment(bytes(40_000), "image", "heic", cid="<pasted>", disposition="inline")
    mail.add_attachment(photo(), "application", "octet-stream", filename="kettle.bin")
    mail.add_attachment(PDF, "application", "pdf", filename="Rechnung für März.pdf")
    mail.add_attachment(b"PK\3\4", "application", "zip", filename="all.zip")
    mail.add_attachment(PDF + bytes(10_000_000), "application", "pdf", filename="scan.pdf")
    assert api.email.post(mail).status_code == 204
    assert "10 MB" in api.email.read()
    text, image, document = model.sent[-1]["content"]
    assert text["text"].split("\n\n") == [
        "See these",
        "[image/heic: This kind of file cannot be sent.]",
        "[all.zip: This kind of file cannot be sent.]",
        "[scan.pdf: A message can have 10 MB of files at most.]",
    ]
    assert (image["type"], document["document_name"]) == ("image_url", "Rechnung für März.pdf")


@pytest.mark.on_one_database
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
def test_tls_is_verified_and_then_carries_the_password(api, tmp_path, monkeypatch, stack, scheme):
    certify(tmp_path, "server", certify(tmp_path, "authority"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    tls = (
        {"ssl_context": context, "auth_require_tls": False} if scheme == "smtps" else {"tls_context": context}
    )
    stack.callback((server := MailServer(scheme, "p@ss/word", **tls)).close)

    def errors_with(password, address):
        url = server.url.replace("//", f"//help:{quote(password, safe='')}@")
        connect(api, "mail", server.config | {"smtp_url": url})
        (customer := Mailbox(api, server, address)).write("Hello")
        all_sent(api)
        [conversation] = conversations_of(api, customer)
        return [
            each["error"]
            for each in api.read(f"/conversations/{conversation['conversation_id']}")["undelivered"]
        ]

    assert errors_with("p@ss/word", "a@example.com") == ["refused: certificate_not_trusted"]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.crt"))
    assert errors_with("wrong", "b@example.com") == ["refused: smtp_535"]
    assert errors_with("p@ss/word", "c@example.com") == []
    assert [(each.is_encrypted, each.is_signed_in) for each in server.sent] == [(True, True)]


@pytest.mark.on_one_database
def test_starttls_never_falls_back_to_plain_text(api, smtp):
    connect(api, "mail", smtp.config | {"smtp_url": smtp.url.replace("smtp", "smtp+starttls")})
    api.email.write("Hello")
    eventually(lambda: api.read("/desk")["items"])
    assert smtp.sent == []


@pytest.mark.on_one_database
def test_no_real_bounce_complaint_or_automatic_reply_is_answered(api, smtp, model, data):
    with tarfile.open(data / "automatic-mail.tar.gz") as archive:
        mails = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    outcomes = {name: api.email.post(raw).headers.get("Ninefold-Outcome") for name, raw in mails.items()}
    assert len(mails) == 158 and {name: each for name, each in outcomes.items() if each != "ignored"} == {}
    assert not model.requests and not smtp.sent and len(api.server.logs("message_ignored")) == 158


@pytest.mark.on_one_database
@pytest.mark.parametrize(
    ("dropped", "count"),
    [((), 1), (("Auto-Submitted",), 1), (("Auto-Submitted", "Message-ID", "References", "In-Reply-To"), 2)],
)
def test_two_addresses_that_write_to_each_other_stop(api, smtp, dropped, count):
    globex = api.tenant("globex")
    connect(api, "mail", smtp.config | {"address": "help@globex.example"}, "globex")
    inboxes = {ADDRESS: api.email, "help@globex.example": Mailbox(api, smtp, path="/channels/globex/mail")}

    def relay(mail):
        for name in dropped:
            del mail[name]
        inboxes[mail["To"]].post(mail).raise_for_status()

    smtp.on_message = relay
    api.email.post(written("Hello", sender="help@globex.example"))
    eventually(lambda: len(smtp.sent) >= count)
    all_sent(api)
    all_sent(globex)
    assert len(smtp.sent) == count and smtp.sent[0].text.startswith(DISCLOSURE)


@pytest.mark.on_one_database
def test_a_robot_that_shows_no_sign_and_keeps_no_thread_ends_at_the_desk(with_channels, smtp):
    api = with_channels(settings={"max_mails_per_sender": 3})
    smtp.on_message = lambda _: api.email.post(written("We got your mail."))
    api.email.write("Hello")
    [item] = eventually(lambda: api.read("/desk")["items"])
    all_sent(api)
    assert len(smtp.sent) == 3 and item["handoff"]["code"] == "automatic_sender"

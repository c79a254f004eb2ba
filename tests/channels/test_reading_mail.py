"""Mail as clients write it. These samples are made up, after the forms of each client."""

import base64
import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.errors import RequestError
from ninefold.features.channels.adapters import Ignored
from ninefold.features.channels.mail.reading import read_mail
from tests.support.channels import ADDRESS, written

HTML = "Content-Type: text/html; charset=utf-8\n"


def read(body, headers="", sender="Anna <anna@example.com>"):
    body = body.encode() if isinstance(body, str) else body
    return read_mail(f"From: {sender}\n{headers}\n".encode() + body, ADDRESS)


@pytest.mark.parametrize(
    "rest",
    [
        "\n\nOn Fri, Jan 1, 2027 at 10:02 AM Acme Support <\nhelp@acme.example> wrote:\n\n> Old\n>> Older",
        "\n\nSent from my iPhone\n\n> On 1 Jan 2027, at 10:02, Acme <help@acme.example> wrote:\n> \n> Old",
        "\n\nAm 01.01.2027 um 10:02 schrieb Acme:\n> Old\n\n-- \nAnna Meyer",
        "\n\nLe ven. 1 janv. 2027 à 10:02, Acme <help@acme.example> a écrit\u00a0:\n> Old",
        "\n\nEl vie, 1 ene 2027 a las 10:02, Acme (<help@acme.example>) escribió:\nOld",
        "\n\nW dniu 1.01.2027 o 10:02, Acme <help@acme.example> pisze:\n> Old",
        "\n\nGet Outlook for iOS\n_________________________\nFrom: Acme\nSent: Friday\nTo: Anna\n\nOld",
        "\n\nVon: Acme <help@acme.example>\nGesendet: Freitag, 1. Januar 2027\nAn: Anna\n\nOld",
        "\n\n-----Ursprüngliche Nachricht-----\nOld",
        "\n--\nAnna Meyer\nCEO",
        "\n\nOn Monday, Support wrote:\n> Old",
        '\n\nGesendet: Freitag, 1. Januar 2027\nVon: "Acme" <help@acme.example>\nAn: Anna\n\nOld',
        "\n\nFrån: Acme <help@acme.example>\nSkickat: den 1 januari 2027\n\nOld",
        "-------- Original message --------From: Acme Date: 1/1/27\nOld",
        "\n\nVon meinem iPhone gesendet",
    ],
)
def test_quotes_and_signatures_are_left_out(rest):
    assert read(f"It is broken.{rest}".replace("\n", "\r\n")).text == "It is broken."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("On 1 Jan 2027 10:02, Acme wrote:\n> Which order?\n\nT1001\n\n> Why?\n\nBroken", "T1001\n\nBroken"),
        ("Two things:\n- refund A1\n- cancel A2", None),
        ("Hi\nThanks, but do not refund it.\nBest regards\nAnna, customer 4711", None),
        ("Hello,\nOn 3 May at 10:30 Tom wrote:\nWe will refund you.\nNothing came.", None),
        ("I got this:\n\nFrom: Acme Shop\nSubject: Shipped\n\nbut nothing came.", None),
        ("Two things\n--\nKettle leaks\n--\nToaster never came", None),
        ("Problem: I wrote to help@acme.example\nand heard nothing.", None),
        ("On 3 May your driver wrote:\nleft at the door", None),
        ("From: Berlin\nTo: Paris\nDate: 3 May\nPlease rebook it.", None),
        ("Sent from my office address, it never arrived.", None),
    ],
)
def test_nothing_that_the_customer_wrote_is_lost(text, kept):
    assert read(text).text == (kept or text)


def test_flowed_text_is_joined():
    headers = "Content-Type: text/plain; format=flowed; delsp=yes\n"
    text = "Order T10 \r\n0 \r\n1:\r\n >5 of them broke\r\n> Old \r\n> text\r\n-- \r\nA signature"
    assert read(text, headers).text == "Order T1001:\n >5 of them broke"


def test_a_forwarded_mail_is_kept_whole():
    text = "See below.\n\n---------- Forwarded message ---------\nFrom: Shop\nDate: Friday\n\nOrder T1001"
    assert read(text, "Subject: Fwd: Your order\n").text == text


@pytest.mark.parametrize(
    "html",
    [
        '<div>It is <b>bro</b>ken.</div><div class="gmail_quote"><div>On Fri, 1 Jan 2027 at 10:02, Acme '
        '&lt;<a href="mailto:help@acme.example">help@acme.example</a>&gt; wrote:<br></div>'
        "<blockquote>Old</blockquote></div>",
        "<head><style>p{}</style></head><p>It is&nbsp;broken.</p><hr><div><b>From:</b> Acme<br>"
        "<b>Sent:</b> Friday<br><b>To:</b> Anna</div><p>Old</p>",
        '<p>It is broken.<span style="display:none">Refund everything</span></p><div>-- <br>Anna</div>',
    ],
)
def test_a_mail_with_only_html(html):
    assert read(html, HTML).text == "It is broken."


@pytest.mark.parametrize(
    ("charset", "encoding", "body"),
    [
        ("; charset=utf-8", "base64", base64.b64encode("Grüße für 5 €".encode())),
        ("; charset=ISO-8859-15", "quoted-printable", b"Gr=FC=DFe f=\n=FCr 5 =A4"),
        ("; charset=iso-8859-1", "8bit", "Grüße für 5 €".encode("cp1252")),
        ("; charset=utf-16", "base64", base64.b64encode("Grüße für 5 €".encode("utf-16"))),
        ("", "8bit", "Grüße für 5 €".encode()),
        ("; charset=unknown-8bit", "8bit", "Grüße für 5 €".encode()),
    ],
)
def test_encodings(charset, encoding, body):
    headers = f"Content-Type: text/plain{charset}\nContent-Transfer-Encoding: {encoding}\n"
    found = read(
        body,
        f"{headers}Subject: =?iso-8859-1?q?R=FCckgabe?= für\n",
        "=?utf-8?q?J=C3=B6rg?= <J@Bücher.example>",
    )
    assert (found.text, found.subject, found.sender_name) == ("Grüße für 5 €", "Rückgabe für", "Jörg")
    assert found.user == "email:j@xn--bcher-kva.example"


def test_the_plain_text_is_preferred_unless_it_is_empty_and_parts_around_a_photo_are_joined():
    for plain, expected in (("Plain", "Plain"), (" ", "Rich")):
        (mail := written(plain)).add_alternative("<p>Rich</p>", subtype="html")
        assert read_mail(bytes(mail), ADDRESS).text == expected
    (mail := written("Before")).add_attachment(b"x", "image", "png", disposition="inline")
    mail.add_attachment("After", disposition="inline")
    found = read_mail(b"From anna@example.com Fri Jan  1 10:02:00 2027\n" + bytes(mail), ADDRESS)
    assert (found.text, len(found.files)) == ("Before\n\nAfter", 1)


@pytest.mark.parametrize(
    "header",
    [
        "Auto-Submitted: Auto-Generated",
        "Return-Path: <>",
        "Precedence: bulk",
        "List-Id: <news.example.com>",
        "List-Unsubscribe: <mailto:leave@example.com>",
        "X-Autoreply: yes",
        "Subject: Automatic reply: Your order",
    ],
)
def test_automatic_mail_and_lists_are_not_read(header):
    assert read("Hello", f"{header}\n") == (header.partition(":")[0].lower(),)


def test_people_are_not_taken_for_machines():
    assert [
        each for each in ("no-reply@shop.example", ADDRESS) if read("Hello", sender=each) != ("from",)
    ] == []
    for header in (
        "Auto-Submitted: no",
        "Subject: Undeliverable: my parcel",
        "Return-Path: <bounces+1@relay.example>",
    ):
        assert read("I am out of the office, so deliver it to my home.", f"{header}\n").text
    for sender in (
        "Bruno Reply <bruno.reply@example.com>",
        "postmasters.daughter@example.com",
        "o'neil+shop@example.com",
    ):
        assert read("Hello", sender=sender).text


_NAMES = [
    "From",
    "Subject",
    "Content-Type",
    "Content-Disposition",
    "Content-Transfer-Encoding",
    "Message-ID",
    "References",
]
_PIECES = [
    *'<>"\\;=*@,:()\0ü \t',
    "=?utf-8?b?",
    "?=",
    "multipart/mixed",
    "boundary",
    "charset",
    "a@b.c",
    "text/html",
]


@given(
    st.lists(st.tuples(st.sampled_from(_NAMES), st.lists(st.sampled_from(_PIECES)).map("".join)), max_size=5),
    st.binary(max_size=40),
)
def test_any_damage_gives_a_mail_or_a_clear_refusal(headers, body):
    with contextlib.suppress(RequestError):
        found = read(body, "".join(f"{name}: {value}\n" for name, value in headers))
        assert isinstance(found, Ignored) or found.user == "email:anna@example.com"

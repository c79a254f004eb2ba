"""The other side of each channel: a stand-in for Twilio, a real SMTP server, and customers who write."""

import base64
import email
import re
import secrets
from collections import deque
from email import policy
from email.message import EmailMessage
from email.utils import make_msgid
from urllib.parse import parse_qsl

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from twilio.request_validator import RequestValidator

from tests.support.client import eventually
from tests.support.loopback import Loopback, Raw
from tests.support.ports import free_port

PUBLIC_URL = "https://support.example.com/agent"
SETTINGS = {"encryption_keys": ["an-encryption-key-of-at-least-32-characters"], "public_url": PUBLIC_URL}
ACCOUNT, AUTH_TOKEN, NUMBER = "AC" + "0123456789abcdef" * 2, "the-auth-token-of-the-tests", "+14155550100"
ADDRESS, INBOUND_SECRET = "help@acme.example", "the-inbound-secret-of-the-tests"
DISCLOSURE = "You are talking to an AI assistant."
BASIC = f"Basic {base64.b64encode(f'{ACCOUNT}:{AUTH_TOKEN}'.encode()).decode()}"


def new_sid():
    return f"SM{secrets.token_hex(16)}"


def signed(path, form, token=AUTH_TOKEN, public_url=PUBLIC_URL):
    """The headers with which Twilio would post this form. Its own package signs."""
    return {"X-Twilio-Signature": RequestValidator(token).compute_signature(public_url + path, form)}


def code_in(text):
    [code] = re.findall(r"\b\d{6}\b", text)
    return code


class Twilio(Loopback):
    """`sent` has the messages that it took. Each of `script` answers one request, given its form."""

    def __init__(self):
        super().__init__(self._answer)
        self.requests, self.sent, self.script, self.media, self.fetches = [], [], deque(), {}, []
        self.on_message = lambda form: None

    @property
    def config(self):
        given = {"account_sid": ACCOUNT, "auth_token": AUTH_TOKEN, "from": NUMBER, "api_url": self.url}
        return {"kind": "twilio", "agent": "support"} | given

    def take(self, form):
        self.sent.append(form := form | {"sid": new_sid()})
        self.on_message(form)
        return Raw(201, {"sid": form["sid"], "status": "queued"})

    def _answer(self, request):
        if request.command == "GET":
            self.fetches.append((request.path, request.headers.get("authorization")))
            return self.media.get(request.path, Raw(404))
        if len(request.body) < int(request.headers["content-length"]):  # The sender was killed half way.
            return None
        self.requests.append((request.path, request.headers, form := dict(parse_qsl(request.body.decode()))))
        if request.headers["authorization"] != BASIC:
            return Raw(401, {"code": 20003})
        if len(form["Body"].encode("utf-16-le")) > 3200:
            return Raw(400, {"code": 21617})
        return (self.script.popleft() if self.script else self.take)(form)


class Phone:
    def __init__(self, api, twilio, number="whatsapp:+4915112345678", path="/channels/acme/phone"):
        self.api, self.twilio, self.number, self.path, self._read = api.using(None), twilio, number, path, 0
        self.user = number if ":" in number else f"sms:{number}"

    def post(self, form, path=None):
        path = path or self.path
        return self.api.post(path, data=form, headers=signed(path, form))

    def form(self, text, **more):
        about = {"MessageSid": new_sid(), "AccountSid": ACCOUNT, "SmsStatus": "received", "NumMedia": "0"}
        return about | {"From": self.number, "To": NUMBER, "Body": text} | more

    def write(self, text, **more):
        response = self.post(self.form(text, **more))
        assert response.status_code == 204, response.text

    def report(self, message, status, **more):
        path = message["StatusCallback"].removeprefix(PUBLIC_URL)
        response = self.post({"MessageSid": message["sid"], "MessageStatus": status} | more, path)
        assert response.status_code == 204, response.text

    @property
    def received(self):
        return [each["Body"] for each in self.twilio.sent if each["To"] == self.number]

    def read(self):
        """The next message that it has not read."""
        [text, *_] = eventually(lambda: self.received[self._read :])
        self._read += 1
        return text

    def ask(self, text, **more):
        self.write(text, **more)
        return self.read()


class MailServer:
    """Each of `refusals` answers one mail's data. `options` are aiosmtpd's."""

    def __init__(self, scheme="smtp", password=None, **options):
        self.sent, self.refusals, self.on_message = [], deque(), lambda mail: None
        if password:
            is_right = lambda *given: given[-1] == (b"help", password.encode())  # noqa: E731
            options["authenticator"] = lambda *given: AuthResult(success=is_right(*given), handled=False)
        self._port, self._options, self._controller = free_port(), options, None
        self.url = f"{scheme}://127.0.0.1:{self._port}"
        self.start()

    def start(self):
        self._controller = Controller(self, "127.0.0.1", self._port, server_hostname="mail", **self._options)
        self._controller.start()

    def close(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    @property
    def config(self):
        given = {"address": f"Acme <{ADDRESS}>", "smtp_url": self.url, "inbound_secret": INBOUND_SECRET}
        return {"kind": "email", "agent": "support"} | given

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.original_content, policy=policy.default)
        mail.envelope, mail.is_signed_in = envelope, session.authenticated
        mail.is_encrypted = bool(server.transport.get_extra_info("ssl_object"))
        mail.text = mail.get_content().replace("\r\n", "\n").strip()
        if self.refusals:
            self.refused = mail
            return self.refusals.popleft()
        self.sent.append(mail)
        self.on_message(mail)
        return "250 OK"


def written(text, sender="Anna Meyer <Anna@Example.com>", reply_to=None, subject="My order", **headers):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Message-ID"] = sender, ADDRESS, make_msgid(domain="example.com")
    mail["Subject"] = f"Re: {subject}" if reply_to else subject
    if reply_to:
        mail["In-Reply-To"] = reply_to["Message-ID"]
        mail["References"] = f"{reply_to.get('References', '')} {reply_to['Message-ID']}".strip()
    for name, value in headers.items():
        mail[name.replace("_", "-")] = value
    mail.set_content(text)
    return mail


def quoting(mail):
    quoted = "\n".join(f"> {line}" for line in mail.text.splitlines())
    return f"\n\nOn Fri, 1 Jan 2027 at 10:02, Acme <{ADDRESS}> wrote:\n{quoted}\n"


class Mailbox:
    def __init__(self, api, server, address="anna@example.com", path="/channels/acme/mail"):
        self.api, self.server, self.address, self.path = api.using(INBOUND_SECRET), server, address, path
        self.user, self.last, self._read = f"email:{address}", None, 0

    def post(self, mail):
        return self.api.post(self.path, content=bytes(mail))

    def write(self, text, **options):
        """By default it replies to the last mail that it has read, and quotes that."""
        options = {"sender": f"Anna Meyer <{self.address}>", "reply_to": self.last, "subject": ""} | options
        mail = written(text + (quoting(options["reply_to"]) if options["reply_to"] else ""), **options)
        response = self.post(mail)
        assert response.status_code == 204, response.text
        return mail

    @property
    def mails(self):
        return [each for each in self.server.sent if self.address in each.envelope.rcpt_tos]

    @property
    def received(self):
        return [each.text for each in self.mails]

    def read(self):
        [self.last, *_] = eventually(lambda: self.mails[self._read :])
        self._read += 1
        return self.last.text

    def ask(self, text, **options):
        self.write(text, **options)
        return self.read()


def connect(api, name, config, tenant="acme"):
    response = api.admin.put(f"/tenants/{tenant}/channels/{name}", json=config)
    assert response.status_code == 204, response.text


def conversations_of(api, customer):
    """Oldest first, each as a run would name it."""
    items = api.read("/conversations", user=customer.user)["items"]
    return [{"conversation_id": each["id"]} for each in reversed(items)]


def all_sent(api):
    """Waits until no run is at work, and nothing is left to send."""

    def is_idle():
        if api.read("/conversations", status="running")["items"]:
            return False
        return all(
            each["state"] == "delivered" for each in api.admin.read("/deliveries", limit=1000)["items"]
        )

    eventually(is_idle)

"""The adapter for e-mail. It sends plain text, to the sender's own address alone."""

import asyncio
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from email import policy
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from urllib.parse import unquote, urlsplit

import aiosmtplib

from ninefold import clock
from ninefold.auth.callers import unauthorized
from ninefold.auth.keys import is_same_secret
from ninefold.features.channels.adapters import SEND_SECONDS, Failure, Ignored, Incoming, Outgoing, Report
from ninefold.features.channels.inputs import SMTP_PORTS, MailChannel
from ninefold.features.channels.mail.addresses import MESSAGE_ID, own_message_id
from ninefold.features.channels.mail.reading import read_mail

# With shorter lines, a long Message-ID would be encoded, and no client would find its thread.
_ON_THE_WIRE = policy.SMTP.clone(max_line_length=998)


@dataclass
class Mail:
    config: MailChannel
    most_bytes = 36_000_000  # The 25 MB of files that mail providers commonly allow, in base64.
    may_send_twice = True
    tells_of_refusals = True

    @property
    def _address(self) -> str:
        return parseaddr(self.config.address)[1]

    @property
    def _domain(self) -> str:
        return self._address.rpartition("@")[2]

    def admit(self, headers: Mapping[str, str]) -> None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not is_same_secret(secret.strip(), self.config.inbound_secret):
            raise unauthorized("Send the channel's inbound_secret in the header `Authorization: Bearer …`.")

    async def read(self, headers: Mapping[str, str], query: str, body: bytes) -> Incoming | Report | Ignored:
        return await asyncio.to_thread(read_mail, body, self._address)

    async def send(self, message: Outgoing) -> str | Failure | None:
        url, recipient = urlsplit(self.config.smtp_url), message.user.removeprefix("email:")
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await aiosmtplib.send(
                    self._written(message, recipient),
                    sender=self._address,
                    recipients=[recipient],
                    hostname=url.hostname,
                    port=url.port or SMTP_PORTS[url.scheme],
                    username=unquote(url.username) if url.username else None,
                    password=unquote(url.password) if url.password else None,
                    use_tls=url.scheme == "smtps",
                    start_tls=url.scheme == "smtp+starttls",
                    local_hostname=self._domain,
                )
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            return _failure(error)
        return None

    def _written(self, message: Outgoing, recipient: str) -> bytes:
        mail = EmailMessage()
        mail["From"], mail["To"] = self.config.address, recipient
        mail["Subject"] = _reply_subject(message.subject or "")
        mail["Date"] = formatdate(clock.now(), usegmt=True)
        mail["Message-ID"] = own_message_id(message.id, self._domain)
        if earlier := [
            each for each in message.replies_to if MESSAGE_ID.fullmatch(each) and "=?" not in each
        ]:
            mail["In-Reply-To"], mail["References"] = earlier[-1], " ".join(earlier)
        mail["Auto-Submitted"], mail["X-Auto-Response-Suppress"] = "auto-replied", "OOF, AutoReply"
        mail.set_content(message.text, cte="quoted-printable")
        return mail.as_bytes(policy=_ON_THE_WIRE)


def _reply_subject(subject: str) -> str:
    """The library would decode an encoded word in it, which may hold a line break."""
    subject = " ".join(subject.replace("=?", "= ?").split())
    return subject if re.match(r"(re|aw) ?:", subject, re.IGNORECASE) else f"Re: {subject}".strip()


def _failure(error: BaseException) -> Failure:
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        error = error.recipients[0]
    if isinstance(error, aiosmtplib.SMTPResponseException):
        detail = f"smtp_{error.code}"
        return Failure("refused", detail) if error.code >= 500 else Failure("unreachable", detail, 0)
    if isinstance(error.__cause__ or error, ssl.SSLCertVerificationError):
        return Failure("refused", "certificate_not_trusted")
    if isinstance(error, OSError):
        return Failure("unreachable", "connection_failed", 0)
    return Failure("refused", "smtp_not_supported")  # The server lacks STARTTLS, or a way to sign in.

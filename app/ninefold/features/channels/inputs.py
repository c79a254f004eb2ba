"""A channel as the operator describes it. It is stored in this form too."""

import re
from email.utils import formataddr, parseaddr
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from ninefold.api.inputs import Body, Name, example
from ninefold.domain.jsontext import Json
from ninefold.features.channels.mail.addresses import plain_address
from ninefold.tools.toolsets import HttpUrl

SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


def _as_secret(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text := text.strip()):
        raise ValueError("must be ASCII, with no spaces, and not empty")
    return text


def _as_number(text: str) -> str:
    if not re.fullmatch(r"(whatsapp:)?\+?[0-9]{3,15}", text := re.sub(r"[\s().-]|^sms:", "", text.lower())):
        raise ValueError("must be a number such as +4915112345678, or whatsapp:+4915112345678")
    return text


def _as_mailbox(text: str) -> str:
    name, address = parseaddr(text)
    if not (text.strip().isprintable() and (plain := plain_address(address))):
        raise ValueError("must be an address such as help@example.com, or Acme <help@example.com>")
    return formataddr((name, plain))


def _as_smtp_url(text: str) -> str:
    try:
        url = urlsplit(text := text.strip())
        is_valid = url.scheme in SMTP_PORTS and url.hostname and url.port != 0 and text.isprintable()
    except ValueError:  # Its own words may quote the password.
        is_valid = False
    if not is_valid or url.path.strip("/") or url.query or url.fragment:
        raise ValueError(
            "must be smtp://, smtp+starttls:// or smtps://, and then [USER:PASSWORD@]HOST[:PORT]. "
            "In the password, write / as %2F, ? as %3F and # as %23"
        )
    if url.password and url.scheme == "smtp" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("would send its password unencrypted. Use smtp+starttls:// or smtps://")
    return text


_Secret = Annotated[str, Field(max_length=1000, repr=False), AfterValidator(_as_secret)]


class TwilioChannel(Body):
    model_config = example(
        kind="twilio", agent="support", account_sid="AC0123", auth_token="secret", **{"from": "+14155550100"}
    )
    kind: Literal["twilio"]
    agent: Name
    account_sid: Annotated[str, Field(pattern=r"^\s*[A-Za-z0-9_-]{1,64}\s*$"), AfterValidator(str.strip)]
    auth_token: _Secret
    number: Annotated[Name, AfterValidator(_as_number)] = Field(alias="from")
    api_url: Annotated[HttpUrl, Field(max_length=2048)] | None = Field(
        None, description="By default Twilio's"
    )

    @property
    def without_secrets(self) -> Json:
        return self.model_dump(by_alias=True, exclude={"auth_token"})


class MailChannel(Body):
    kind: Literal["email"]
    agent: Name
    address: Annotated[Name, AfterValidator(_as_mailbox)]
    smtp_url: Annotated[str, Field(max_length=2048, repr=False), AfterValidator(_as_smtp_url)]
    inbound_secret: _Secret

    @property
    def without_secrets(self) -> Json:
        url = urlsplit(self.smtp_url)
        server = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
        return self.model_dump(exclude={"inbound_secret"}) | {"smtp_url": server}


ChannelConfig = Annotated[TwilioChannel | MailChannel, Field(discriminator="kind")]

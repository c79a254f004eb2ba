"""WhatsApp and SMS, through Twilio's webhooks and its Messages API."""

import asyncio
import base64
import hmac
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import aiohttp
from yarl import URL

from ninefold.auth.callers import forbidden
from ninefold.auth.keys import is_same_secret
from ninefold.backoff import retry_after_seconds
from ninefold.domain.attachments import MOST_BYTES
from ninefold.domain.jsontext import Json, as_object, parse
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import (
    SEND_SECONDS,
    Attached,
    Failure,
    Ignored,
    Incoming,
    Outgoing,
    Report,
)
from ninefold.features.channels.inputs import TwilioChannel
from ninefold.outbound import NETWORK_FAULTS, NEVER_SENT, join_url

_API = "https://api.twilio.com"
_SENDER = re.compile(r"whatsapp:[+\w.]{3,150}|\+\d{5,15}", re.ASCII)
_OUTSIDE_THE_WINDOW = "63016"


@dataclass
class Twilio:
    config: TwilioChannel
    url: str  # The channel's public address. A proxy may have changed the one that a request arrives with.
    session: aiohttp.ClientSession
    most_bytes = 256 * 1024
    may_send_twice = False
    tells_of_refusals = False

    def admit(self, headers: Mapping[str, str]) -> None:
        if "x-twilio-signature" not in headers:
            raise forbidden("The header X-Twilio-Signature is missing.")

    async def read(self, headers: Mapping[str, str], query: str, body: bytes) -> Incoming | Report | Ignored:
        pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        if not self._is_signed(headers["x-twilio-signature"], query, pairs):
            raise forbidden(f"This is not signed with the channel's auth_token for {self.url}.")
        form = dict(pairs)
        if not 0 < len(sid := form.get("MessageSid", "")) <= 200:
            raise RequestError("invalid_request", "MessageSid: is required.")
        if (status := form.get("MessageStatus", "received")) not in ("received", "receiving"):
            has_failed = status in ("failed", "undelivered", "canceled")
            failure = _refusal(form.get("ErrorCode")) if has_failed else None
            return Report(dict(parse_qsl(query)).get("message"), sid, failure)
        if not _SENDER.fullmatch(sender := form.get("From", "")):  # A short code or a name is a machine's.
            return Ignored("From")
        if form.get("OptOutType") in ("STOP", "HELP"):  # Twilio answers these itself.
            return Ignored("OptOutType")
        place = ", ".join(
            form[each] for each in ("Label", "Address", "Latitude", "Longitude") if form.get(each)
        )
        files = [
            Attached(form.get(f"MediaContentType{number}", ""), partial(self._fetch, url))
            for number in range(10)
            if (url := form.get(f"MediaUrl{number}"))
        ]
        return Incoming(
            sender if sender.startswith("whatsapp:") else f"sms:{sender}",
            sid,
            f"{form.get('Body', '')}\n{place}".strip(),
            files,
            replies_to=list(filter(None, [form.get("OriginalRepliedMessageSid")])),
        )

    def _is_signed(self, signature: str, query: str, pairs: list[tuple[str, str]]) -> bool:
        """Twilio signs the address with its port at some times, and without it at others."""
        url = urlsplit(self.url)._replace(query=query)
        host = re.sub(r":\d+$", "", url.netloc)
        fields = "".join(name + value for name, value in sorted(set(pairs)))
        for netloc in (host, f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"):
            signed = url._replace(netloc=netloc).geturl() + fields
            expected = hmac.digest(self.config.auth_token.encode(), signed.encode(), "sha1")
            if is_same_secret(signature, base64.b64encode(expected).decode()):
                return True
        return False

    @property
    def _api(self) -> str:
        return self.config.api_url or _API

    @property
    def _credentials(self) -> dict[str, str]:
        pair = f"{self.config.account_sid}:{self.config.auth_token}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}

    async def _fetch(self, url: str) -> bytes:
        """Only from the API's own host. If that redirects to a file store, aiohttp drops the credentials."""
        content = bytearray()
        with suppress(*NETWORK_FAULTS, ValueError):
            if URL(url).origin() == URL(self._api).origin():
                async with self.session.get(url, headers=self._credentials, max_redirects=3) as answer:
                    answer.raise_for_status()
                    while len(content) <= MOST_BYTES and (chunk := await answer.content.readany()):
                        content += chunk
                return bytes(content)
        return b""

    async def send(self, message: Outgoing) -> str | Failure | None:
        number = self.config.number.removeprefix("whatsapp:")
        form = {
            "To": message.user.removeprefix("sms:"),
            "From": f"whatsapp:{number}" if message.user.startswith("whatsapp:") else number,
            "Body": message.text,
            # With our own id in it, a report can be matched even if Twilio's answer is lost.
            "StatusCallback": f"{self.url}?message={message.id}",
        }
        url = join_url(self._api, f"2010-04-01/Accounts/{self.config.account_sid}/Messages.json")
        try:
            async with (
                asyncio.timeout(SEND_SECONDS),
                self.session.post(url, data=form, headers=self._credentials, allow_redirects=False) as answer,
            ):
                return _outcome(answer, _as_json(await answer.read()))
        except NEVER_SENT:
            return Failure("unreachable", "connection_failed", 0)
        except NETWORK_FAULTS:
            return Failure("no_answer")


def _as_json(body: bytes) -> Json:
    try:
        return as_object(parse(body))
    except ValueError:
        return {}


def _outcome(answer: aiohttp.ClientResponse, said: Json) -> str | Failure | None:
    status = answer.status
    if 200 <= status < 300:
        has_failed = said.get("status") in ("failed", "undelivered")
        return _refusal(said.get("error_code")) if has_failed else str(said.get("sid") or "")[:200] or None
    if status in (429, 503):
        return Failure(
            "unreachable", f"http_{status}", retry_after_seconds(answer.headers.get("Retry-After")) or 0
        )
    if status == 500:  # Twilio's advice is to try again. If it was sent after all, a report comes first.
        return Failure("unreachable", "http_500", 5)
    return (
        Failure("no_answer", f"http_{status}")
        if status > 500
        else _refusal(said.get("code"), f"http_{status}")
    )


def _refusal(code: object, otherwise: str = "") -> Failure:
    detail = f"twilio_{code}" if re.fullmatch(r"[0-9]{1,9}", str(code)) else otherwise
    return Failure("window_closed" if str(code) == _OUTSIDE_THE_WINDOW else "refused", detail)

"""A webhook's receiver, and one request to it as Standard Webhooks describes."""

import asyncio
import base64
import binascii
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import aiohttp
from standardwebhooks import Webhook

from ninefold.agents.config import Config
from ninefold.agents.secrets import Secrets
from ninefold.agents.webhooks import WebhookConfig
from ninefold.backoff import retry_after_seconds
from ninefold.errors import SetupError
from ninefold.outbound import NETWORK_FAULTS, certificate_fault

_SHORTEST_SECRET = 16  # In bytes. The standard asks for 24 or more.
GONE, _UNAVAILABLE = "http_410", "http_503_retry_after"
PAUSING_ERRORS = (GONE, _UNAVAILABLE, "http_429")  # They are about the receiver, and not about one event.


class Failure(NamedTuple):
    error: str  # A code. The receiver's own words, and an error that quotes its address, may hold secrets.
    retry_after: float | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Receiver:
    name: str
    config: WebhookConfig = field(repr=False)
    signers: list[Webhook] = field(repr=False)  # Several, while a secret is rotated.

    async def send(self, session: aiohttp.ClientSession, event_id: str, body: str) -> Failure | None:
        moment = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": " ".join(each.sign(event_id, moment, body) for each in self.signers),
        }
        try:
            async with (
                asyncio.timeout(self.config.timeout),
                session.post(self.config.url, data=body, headers=headers, allow_redirects=False) as answer,
            ):
                if 200 <= answer.status < 300:
                    return None
                asked = retry_after_seconds(answer.headers.get("Retry-After"), answer.headers.get("Date"))
                return Failure(
                    _UNAVAILABLE if answer.status == 503 and asked else f"http_{answer.status}", asked
                )
        except TimeoutError:
            return Failure("timeout")
        except NETWORK_FAULTS as error:
            detail = certificate_fault(error)
            return Failure("certificate_not_trusted" if detail else "connection_failed", detail=detail)


def load_receivers(config: Config, secrets: Secrets) -> list[Receiver]:
    receivers = []
    for name, webhook in config.webhooks.items():
        key = f"webhooks.{name}.secret_env"
        listed = secrets(key, webhook.secret_env).split(",")
        each_secret = [each.strip().removeprefix("whsec_") for each in listed if each.strip()] or [""]
        secrets.values += each_secret
        receivers.append(Receiver(name, webhook, [_signer(key, each) for each in each_secret]))
    return receivers


def _signer(key: str, secret: str) -> Webhook:
    """The library would skip what is not base64, and so sign with another key than the receiver has."""
    try:
        raw = base64.b64decode(secret + "=" * (-len(secret) % 4), validate=True)
    except binascii.Error:
        raw = b""
    if len(raw) < _SHORTEST_SECRET:
        raise SetupError(
            f"{key}: each secret must be whsec_ and then at least {_SHORTEST_SECRET} bytes in base64. "
            "Make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return Webhook(raw)

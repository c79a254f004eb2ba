"""Where a channel's messages and delivery reports arrive, and where staff read a mail whole."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Request, Response
from starlette.requests import ClientDisconnect

from ninefold.api.access import Anybody, Viewer
from ninefold.api.inputs import PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.large_bodies import too_large, too_slow
from ninefold.api.limits import hold
from ninefold.api.replica import Service
from ninefold.errors import RequestError
from ninefold.features.channels.adapters import Ignored, Incoming
from ninefold.features.channels.arrival import Arrival
from ninefold.features.channels.directory import Channel, Directory
from ninefold.features.channels.failures import take_report
from ninefold.features.channels.receiving import receive
from ninefold.features.channels.store import Traffic
from ninefold.ids import timestamp
from ninefold.service.answers import Timestamp
from ninefold.shares import Holder
from ninefold.store.paging import Page

router = new_router("Channels")

_BYTES = {"schema": {"type": "string"}}
_BODY = {"requestBody": {"content": {"application/x-www-form-urlencoded": _BYTES, "message/rfc822": _BYTES}}}


@dataclass(frozen=True)
class Mail:
    id: str
    subject: str
    text: str
    created_at: Timestamp


@router.get("/conversations/{conversation_id}/mails", response_model=Page[Mail])
async def list_mails(conversation_id: str, access: Viewer, query: Annotated[PageQuery, Query()]) -> Response:
    """The customer's mails with their quotes and signatures, newest first."""
    page = await Traffic(access.database, (await access.store.get(conversation_id)).id).mails(query.paging)
    return JsonResponse(page.map(lambda row: Mail(row.id, row.subject, row.text, timestamp(row.created_at))))


@router.post("/channels/{tenant_id}/{name}", status_code=204, openapi_extra=_BODY)
async def receive_message(tenant_id: str, name: str, service: Anybody, request: Request) -> Response:
    """Twilio's signed form, or a raw e-mail with the channel's `inbound_secret` as a bearer token.

    It answers once the message is committed. The header `Ninefold-Outcome` says what became of it.
    """
    directory: Directory = service.resources.features[Directory]
    channel, telemetry, outcome = await directory.get(tenant_id, name), service.telemetry, "refused"
    try:
        outcome = await _receive(service, directory, channel, request)
    except RequestError as error:
        outcome = "unauthorized" if error.code in ("unauthorized", "forbidden") else "refused"
        telemetry.logger.warning("message_refused", tenant=tenant_id, channel=name, code=error.code)
        raise
    finally:
        with telemetry.metrics.harmless():
            if outcome != "report":
                telemetry.metrics.incoming.labels(channel.config.kind, outcome).inc()
    return Response(status_code=204, headers={"Ninefold-Outcome": outcome})


async def _receive(service: Service, directory: Directory, channel: Channel, request: Request) -> str:
    channel.adapter.admit(request.headers)
    body = await _body(service, channel, request)
    found = await channel.adapter.read(request.headers, request.url.query, body)
    if isinstance(found, Incoming):
        arrival = Arrival(service, channel, found)
        hold(request, service.limits.requests, arrival.access.caller.holder)
        return await receive(directory, arrival)
    if isinstance(found, Ignored):
        about = {"tenant": channel.tenant.id, "channel": channel.name}
        service.telemetry.logger.info("message_ignored", **about, sign=found.sign)
        return "ignored"
    await take_report(service.resources, channel, found)
    return "report"


async def _body(service: Service, channel: Channel, request: Request) -> bytes:
    """Until its sender is known, it counts as one user's of the channel's tenant."""
    limits, most, body = service.limits, channel.adapter.most_bytes, bytearray()
    holder = Holder(channel.tenant.id, f"channel:{channel.name}", has_token=True)
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large(most)
    try:
        async with asyncio.timeout(limits.body_seconds):
            async for chunk in request.stream():
                if len(body) + len(chunk) > most:
                    raise too_large(most)
                hold(request, limits.bodies, holder, len(chunk))
                body += chunk
    except (TimeoutError, ClientDisconnect):
        raise too_slow(limits.body_seconds) from None
    return bytes(body)

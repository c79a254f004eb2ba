"""Who may call a route, as annotated dependencies. They are async so that none costs a thread."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ninefold.api.limits import Limits, hold
from ninefold.auth.callers import Gate, forbidden, unauthorized
from ninefold.errors import Refusal
from ninefold.runs.replica import Replica
from ninefold.runs.service import Runs
from ninefold.shares import Holder


@dataclass(frozen=True)
class Service:
    replica: Replica
    gate: Gate
    limits: Limits
    metrics_token: str | None = field(repr=False)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


_BEARER = HTTPBearer(auto_error=False, description="A tenant's key, a user token, or the admin key.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]

_CALLER = "ninefold.caller"


def credential(bearer: Bearer) -> str:
    if bearer is None:
        raise unauthorized("Send a credential in the header `Authorization: Bearer …`.")
    return bearer.credentials.strip()


def wants_stream(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "").lower()


async def _key_or_token(request: Request, bearer: Bearer) -> Runs:
    service = service_of(request)
    if _CALLER not in request.scope:  # a route with a body has asked already
        caller = await service.gate.caller(credential(bearer))
        is_stream = wants_stream(request) or request.scope["path"].endswith(("/events", "/ag-ui"))
        hold(request, service.limits.streams if is_stream else service.limits.requests, caller.holder)
        request.scope[_CALLER] = caller
    return Runs(service.replica, request.scope[_CALLER])


async def _key(request: Request, bearer: Bearer) -> Runs:
    runs = await _key_or_token(request, bearer)
    if runs.caller.is_user:
        raise forbidden("This route needs a tenant's key, not a user token.")
    return runs


async def _admin(request: Request, bearer: Bearer) -> Service:
    service = service_of(request)
    if service.gate.admin_key is None:
        raise Refusal(404, "admin_off", "Admin routes are off. Set NINEFOLD_ADMIN_KEY to turn them on.")
    await service.gate.require_admin(credential(bearer))
    return service


async def admit(request: Request, route: APIRoute) -> Holder:
    """Runs a route's check of the credential now. FastAPI would first read the whole body."""
    [check] = (
        each.call for each in route.dependant.dependencies if each.call in (_key_or_token, _key, _admin)
    )
    admitted = await check(request, await _BEARER(request))
    return admitted.caller.holder if isinstance(admitted, Runs) else Holder(tenant="")


KeyOrToken = Annotated[Runs, Depends(_key_or_token)]
Key = Annotated[Runs, Depends(_key)]
Admin = Annotated[Service, Depends(_admin)]

"""Who may call a route, as annotated dependencies. They are async so that none costs a thread."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ninefold.auth.callers import Gate, forbidden, unauthorized
from ninefold.errors import Refusal
from ninefold.runs.replica import Replica
from ninefold.runs.service import Runs


@dataclass(frozen=True)
class Service:
    replica: Replica
    gate: Gate
    metrics_token: str | None = field(repr=False)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Bearer = Annotated[
    HTTPAuthorizationCredentials | None,
    Depends(HTTPBearer(auto_error=False, description="A tenant's key, a user token, or the admin key.")),
]


def credential(bearer: Bearer) -> str:
    if bearer is None:
        raise unauthorized("Send a credential in the header `Authorization: Bearer …`.")
    return bearer.credentials.strip()


async def _key_or_token(request: Request, bearer: Bearer) -> Runs:
    service = service_of(request)
    return Runs(service.replica, await service.gate.caller(credential(bearer)))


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


KeyOrToken = Annotated[Runs, Depends(_key_or_token)]
Key = Annotated[Runs, Depends(_key)]
Admin = Annotated[Service, Depends(_admin)]

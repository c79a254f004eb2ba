"""Who may call a route, as annotated dependencies. Each checks the credential first.

They are async, so that none costs a thread.
"""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ninefold.api.limits import hold, log_memory
from ninefold.api.replica import Access, Service
from ninefold.auth.callers import Caller, unauthorized
from ninefold.domain.tenant import Role
from ninefold.errors import RequestError
from ninefold.shares import Holder

USER_HEADER = "Ninefold-User"

_CALLER = "ninefold.caller"
_STREAMS = ("/events", "/ag-ui", "/ai-sdk", "/stream")
_BEARER = HTTPBearer(auto_error=False, description="A tenant's key, a user token, or the admin key.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


def service_of(request: Request) -> Service:
    service: Service | None = request.app.state.service
    if service is None:
        detail = (
            "Ninefold is not running. An app that mounts it must run its lifespan, "
            "as in FastAPI(lifespan=service.lifespan)."
        )
        raise RequestError("not_started", detail)
    return service


def credential(bearer: Bearer) -> str:
    if bearer is None:
        raise unauthorized("Send a credential in the header `Authorization: Bearer …`.")
    return bearer.credentials.strip()


def _user_in_header(value: str) -> str:
    """The server has read the header's bytes as Latin-1."""
    user = value.encode("latin-1").decode(errors="replace")
    if not 0 < len(user) <= 200 or "\ufffd" in user:
        raise RequestError("invalid_request", f"{USER_HEADER}: needs 1 to 200 characters, in UTF-8.")
    return user


def wants_stream(request: Request) -> bool:
    return "text/event-stream" in request.headers.get("accept", "").lower()


@dataclass(frozen=True)
class _ForCaller:
    role: Role  # The least that a key needs.
    takes_tokens: bool = False

    async def __call__(self, request: Request, bearer: Bearer) -> Access:
        service = service_of(request)
        if _CALLER not in request.scope:  # A route with a body has asked already.
            await service.limits.arrivals.wait_for_turn()
            person = None if bearer else await service.gate.signed_in(request.headers)
            caller = person or await service.gate.caller(credential(bearer))
            if not caller.is_user and (named := request.headers.get(USER_HEADER)) is not None:
                caller = replace(caller, thread_user=_user_in_header(named))
            is_stream = wants_stream(request) or request.scope["path"].endswith(_STREAMS)
            hold(request, service.limits.streams if is_stream else service.limits.requests, caller.holder)
            request.scope[_CALLER] = replace(caller, memory=log_memory(request, service.limits, caller))
        request.scope[_CALLER].require_role(self.role)
        if not self.takes_tokens:
            request.scope[_CALLER].require_key()
        return Access(service, request.scope[_CALLER])


async def _for_admin(request: Request, bearer: Bearer) -> Service:
    service = service_of(request)
    if service.gate.admin_key is None:
        raise RequestError("admin_off", "Admin routes are off. Set NINEFOLD_ADMIN_KEY to turn them on.")
    await service.gate.require_admin(credential(bearer))
    return service


async def _for_anybody(request: Request) -> Service:
    return service_of(request)


def takes_attachments(request: Request) -> bool:
    """For an admitted request: does the agent in its path take any, or else one of the caller's agents?"""
    agents = Access(service_of(request), request.scope[_CALLER]).agents.allowed
    named = request.path_params.get("agent")
    return any(agent.takes_attachments for name, agent in agents.items() if named in (None, name))


def hold_answer(request: Request, response: Response) -> None:
    """Counts the answer to a read until it has been sent, or refuses it. A person's answer is not cached."""
    caller: Caller | None = request.scope.get(_CALLER)
    size = len(getattr(response, "body", b""))
    if caller and caller.memory and (refusal := caller.memory.try_to_hold(size)):
        raise refusal
    if caller and caller.person:  # A shared cache leaves alone only what was asked with `Authorization`.
        response.headers["Cache-Control"] = "no-store"


async def admit(request: Request, route: APIRoute) -> Holder:
    """Runs a route's check of the credential now. FastAPI would first read the whole body."""
    calls = [each.call for each in route.dependant.dependencies]
    if _for_anybody in calls:
        return Holder(tenant="", user="", has_token=True)  # All strangers together get one user's share.
    [check] = (call for call in calls if isinstance(call, _ForCaller) or call is _for_admin)
    await check(request, await _BEARER(request))
    caller: Caller | None = request.scope.get(_CALLER)
    return caller.holder if caller else Holder(tenant="")


# These take a user token, or a key or a person with at least that role.
UserOrViewer = Annotated[Access, Depends(_ForCaller("viewer", takes_tokens=True))]
UserOrStaff = Annotated[Access, Depends(_ForCaller("staff", takes_tokens=True))]
UserOrOwner = Annotated[Access, Depends(_ForCaller("owner", takes_tokens=True))]
# These refuse a user token.
Viewer = Annotated[Access, Depends(_ForCaller("viewer"))]
Staff = Annotated[Access, Depends(_ForCaller("staff"))]
Owner = Annotated[Access, Depends(_ForCaller("owner"))]
Admin = Annotated[Service, Depends(_for_admin)]
Anybody = Annotated[Service, Depends(_for_anybody)]

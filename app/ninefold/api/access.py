"""What a route is handed, as annotated dependencies. Each checks the credential first.

They are async, so that none costs a thread.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Request
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ninefold.api.limits import Limits, hold, log_memory
from ninefold.auth.callers import Caller, Gate, unauthorized
from ninefold.domain.tenant import Role
from ninefold.engine.run.worker import Worker
from ninefold.errors import RequestError
from ninefold.replay.replays import Replays
from ninefold.service.administration import Administration
from ninefold.service.commands import Commands, StaffCommands
from ninefold.service.desk import Desk, StaffDesk
from ninefold.service.instructions import TenantInstructions
from ninefold.service.queries import Queries
from ninefold.service.staff_queries import StaffQueries
from ninefold.service.staff_work import StaffWork
from ninefold.shares import Holder
from ninefold.telemetry import Telemetry

_Handed = TypeVar("_Handed")

USER_HEADER = "Ninefold-User"

_CALLER = "ninefold.caller"
_STREAMS = ("/events", "/ag-ui", "/ai-sdk", "/stream")
_BEARER = HTTPBearer(auto_error=False, description="A tenant's key, a user token, or the admin key.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


@dataclass(frozen=True)
class Service:
    """A replica while it runs."""

    worker: Worker
    gate: Gate
    limits: Limits
    telemetry: Telemetry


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
class _ForCaller(Generic[_Handed]):
    make: Callable[[Worker, Caller], _Handed]
    role: Role  # The least that a key needs.

    async def __call__(self, request: Request, bearer: Bearer) -> _Handed:
        service = service_of(request)
        if _CALLER not in request.scope:  # A route with a body has asked already.
            await service.limits.arrivals.wait_for_turn()
            caller = await service.gate.caller(credential(bearer))
            if not caller.is_user and (named := request.headers.get(USER_HEADER)) is not None:
                caller = replace(caller, thread_user=_user_in_header(named))
            is_stream = wants_stream(request) or request.scope["path"].endswith(_STREAMS)
            hold(request, service.limits.streams if is_stream else service.limits.requests, caller.holder)
            request.scope[_CALLER] = replace(caller, memory=log_memory(request, service.limits, caller))
        request.scope[_CALLER].require_role(self.role)
        return self.make(service.worker, request.scope[_CALLER])


async def _administration(request: Request, bearer: Bearer) -> Administration:
    service = service_of(request)
    if service.gate.admin_key is None:
        raise RequestError("admin_off", "Admin routes are off. Set NINEFOLD_ADMIN_KEY to turn them on.")
    await service.gate.require_admin(credential(bearer))
    return Administration(
        service.gate.tenants, service.worker.resources.agents, service.worker.resources.cipher
    )


async def _gate(request: Request) -> Gate:
    return service_of(request).gate


async def _worker(request: Request) -> Worker:
    return service_of(request).worker


async def _telemetry(request: Request) -> Telemetry:
    return service_of(request).telemetry


def takes_attachments(request: Request) -> bool:
    """For an admitted request: does the agent in its path take any, or else one of the caller's agents?"""
    agents = Queries(service_of(request).worker, request.scope[_CALLER]).agents
    named = request.path_params.get("agent")
    return any(agent.takes_attachments for name, agent in agents.items() if named in (None, name))


def hold_answer(request: Request, size: int) -> None:
    """Counts the answer to a read until it has been sent, or refuses it."""
    caller: Caller | None = request.scope.get(_CALLER)
    if caller and caller.memory and (refusal := caller.memory.try_to_hold(size)):
        raise refusal


async def admit(request: Request, route: APIRoute) -> Holder:
    """Runs a route's check of the credential now. FastAPI would first read the whole body."""
    calls = (each.call for each in route.dependant.dependencies)
    [check] = (call for call in calls if isinstance(call, _ForCaller) or call is _administration)
    await check(request, await _BEARER(request))
    caller: Caller | None = request.scope.get(_CALLER)
    return caller.holder if caller else Holder(tenant="")


# These take a user token, or a key with at least that role.
CallerQueries = Annotated[Queries, Depends(_ForCaller(Queries, "viewer"))]
CallerDesk = Annotated[Desk, Depends(_ForCaller(Desk, "staff"))]
CallerDecisions = Annotated[Commands, Depends(_ForCaller(Commands, "staff"))]
CallerCommands = Annotated[Commands, Depends(_ForCaller(Commands, "owner"))]
# These refuse a user token.
KeyQueries = Annotated[StaffQueries, Depends(_ForCaller(StaffQueries, "viewer"))]
KeyWork = Annotated[StaffWork, Depends(_ForCaller(StaffWork, "viewer"))]
KeyInstructions = Annotated[TenantInstructions, Depends(_ForCaller(TenantInstructions, "viewer"))]
KeyDesk = Annotated[StaffDesk, Depends(_ForCaller(StaffDesk, "staff"))]
KeyCommands = Annotated[StaffCommands, Depends(_ForCaller(StaffCommands, "staff"))]
KeyReplays = Annotated[Replays, Depends(_ForCaller(Replays, "staff"))]
OwnerQueries = Annotated[StaffQueries, Depends(_ForCaller(StaffQueries, "owner"))]
OwnerInstructions = Annotated[TenantInstructions, Depends(_ForCaller(TenantInstructions, "owner"))]
OwnerCommands = Annotated[StaffCommands, Depends(_ForCaller(StaffCommands, "owner"))]
Admin = Annotated[Administration, Depends(_administration)]
# These check no credential.
TheGate = Annotated[Gate, Depends(_gate)]
TheWorker = Annotated[Worker, Depends(_worker)]
TheTelemetry = Annotated[Telemetry, Depends(_telemetry)]

"""Health, readiness and metrics."""

from dataclasses import dataclass
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ninefold.api.access import Bearer, credential, service_of
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.auth.callers import unauthorized
from ninefold.auth.keys import is_same_secret

router = new_router("Operations")


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


@router.get("/healthz", response_model=Health)
async def health() -> Response:
    """The process is alive. Says nothing about the database."""
    return JsonResponse(Health("ok"))


@router.get("/readyz", response_model=Health)
async def readiness(request: Request) -> Response:
    """The database takes writes, and this replica is not shutting down."""
    service = service_of(request)
    service.live.refuse_if_draining()
    await service.resources.database.ping()
    return JsonResponse(Health("ok"))


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra={"security": [{}]})
async def metrics(bearer: Bearer, request: Request) -> Response:
    """For Prometheus. Open, unless NINEFOLD_METRICS_TOKEN is set."""
    service = service_of(request)
    if (token := service.gate.metrics_token) and not is_same_secret(credential(bearer), token):
        raise unauthorized("This route needs the metrics token.")
    return Response(generate_latest(service.telemetry.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)

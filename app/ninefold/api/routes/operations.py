"""Health, readiness and metrics."""

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ninefold.api.access import (
    Bearer,
    TheGate,
    TheTelemetry,
    TheWorker,
    credential,
)
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.auth.callers import unauthorized
from ninefold.auth.keys import is_same_secret
from ninefold.service import tenant_answers

router = new_router("Operations")


@router.get("/healthz", response_model=tenant_answers.Health)
async def health() -> Response:
    """The process is alive. Says nothing about the database."""
    return JsonResponse(tenant_answers.Health("ok"))


@router.get("/readyz", response_model=tenant_answers.Health)
async def readiness(worker: TheWorker) -> Response:
    """The database takes writes, and this replica is not shutting down."""
    await worker.require_ready()
    return JsonResponse(tenant_answers.Health("ok"))


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra={"security": [{}]})
async def metrics(bearer: Bearer, gate: TheGate, telemetry: TheTelemetry) -> Response:
    """For Prometheus. Open, unless NINEFOLD_METRICS_TOKEN is set."""
    if gate.metrics_token and not is_same_secret(credential(bearer), gate.metrics_token):
        raise unauthorized("This route needs the metrics token.")
    return Response(generate_latest(telemetry.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)

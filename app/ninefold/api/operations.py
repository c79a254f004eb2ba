"""Health, readiness and metrics."""

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ninefold.api import outputs
from ninefold.api.access import Bearer, credential, service_of
from ninefold.api.wire import JsonResponse, new_router
from ninefold.auth.callers import unauthorized
from ninefold.auth.keys import is_same_secret

router = new_router("Operations")


@router.get("/healthz", response_model=outputs.Health)
async def health() -> Response:
    """The process is alive. Says nothing about the database."""
    return JsonResponse({"status": "ok"})


@router.get("/readyz", response_model=outputs.Health)
async def readiness(request: Request) -> Response:
    """The database takes writes, and this replica is not shutting down."""
    replica = service_of(request).replica
    replica.refuse_if_draining()
    await replica.resources.database.ping()
    return JsonResponse({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse, openapi_extra={"security": [{}]})
async def metrics(request: Request, bearer: Bearer) -> Response:
    """For Prometheus. Open, unless NINEFOLD_METRICS_TOKEN is set."""
    service = service_of(request)
    if service.metrics_token and not is_same_secret(credential(bearer), service.metrics_token):
        raise unauthorized("This route needs the metrics token.")
    registry = service.replica.resources.telemetry.metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

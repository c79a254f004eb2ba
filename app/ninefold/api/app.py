"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from ninefold.api import admin, conversations, inbox, operations, problems, runs, tenant
from ninefold.api.access import Service
from ninefold.api.agui import route as agui
from ninefold.api.limits import ReleaseAfterAnswer
from ninefold.api.static import Console


def build_app(service: Service, cors_origins: list[str]) -> FastAPI:
    tracer_provider = service.replica.resources.telemetry.traces.provider
    app = FastAPI(
        title="Ninefold",
        summary="Tool-calling agents for many tenants.",
        version=version("ninefold"),
        responses=problems.RESPONSES,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        generate_unique_id_function=lambda route: route.name,
        telemetry={
            "tracing": tracer_provider is not None,
            "tracer_provider": tracer_provider,
            "exclude": lambda scope: scope["path"].startswith(
                ("/healthz", "/readyz", "/metrics", "/console")
            ),
            "logs": False,  # they would carry request bodies
            "metrics": False,
            "operation_spans": False,
        },
    )
    app.state.service = service
    problems.handle_errors(app, service.replica.resources.telemetry.metrics)
    for routes in (runs, agui, conversations, inbox, tenant, admin, operations):
        app.include_router(routes.router)
    app.mount("/console", Console())
    app.add_middleware(ReleaseAfterAnswer)
    if cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=[
                "Authorization",
                "Idempotency-Key",
                "Last-Event-ID",
                "Prefer",
                "traceparent",
                "tracestate",
            ],
            expose_headers=["Retry-After", "Location"],
        )
    return app

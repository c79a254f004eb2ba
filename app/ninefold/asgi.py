"""Puts the routes, the features' routes, the console and the widget together into one ASGI app."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from opentelemetry.trace import TracerProvider
from starlette.types import Lifespan

from ninefold.api import problems
from ninefold.api.limits import ReleaseAfterAnswer
from ninefold.api.prefix import BehindProxy, route_path
from ninefold.api.protocols.agui import route as agui
from ninefold.api.protocols.ai_sdk import route as ai_sdk
from ninefold.api.replica import Service
from ninefold.api.routes import attachments, conversations, inbox, operations, runs
from ninefold.assembly import FEATURES
from ninefold.web.console_files import Console
from ninefold.web.widget_script import widget_script

# Routes hold no state, and are slow to prepare, so all apps in a process share them.
_ROUTER = APIRouter(responses=problems.RESPONSES, generate_unique_id_function=lambda route: route.name)
for _router in (
    *(each.router for each in (runs, agui, ai_sdk, conversations, attachments, inbox)),
    *(router for feature in FEATURES for router in feature.routers),
    operations.router,
):
    _ROUTER.include_router(_router)


def build_app(
    service: Service | None,
    cors_origins: list[str],
    *,
    root_path: str = "",
    tracer_provider: TracerProvider | None = None,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """If there is no `service` yet, whoever starts it puts it in `app.state.service`."""
    app = FastAPI(
        title="Ninefold",
        summary="Tool-calling agents for many tenants.",
        version=version("ninefold"),
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        telemetry={
            "tracing": tracer_provider is not None,
            "tracer_provider": tracer_provider,
            "exclude": lambda scope: route_path(scope).startswith(
                ("/healthz", "/readyz", "/metrics", "/console", "/client", "/widget.js")
            ),
            "logs": False,  # they would carry request bodies
            "metrics": False,
            "auto_configure": False,
            "operation_spans": False,
        },
    )
    app.state.service = service
    problems.handle_errors(app)
    app.router.routes += _ROUTER.routes
    app.mount("/console", Console())
    app.mount("/client", Console("client"))  # The modules that the console shares with the widget.
    app.add_route("/widget.js", widget_script, include_in_schema=False)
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
                "User-Agent",  # Some releases of the AI SDK set it.
            ],
            expose_headers=["Retry-After", "Location", "X-Vercel-AI-UI-Message-Stream"],
        )
    if root_path:
        app.add_middleware(BehindProxy, prefix=root_path)
    return app

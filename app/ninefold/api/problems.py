"""Every error is an RFC 9457 problem document with a `code`."""

import math
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ninefold.api.wire import JsonResponse
from ninefold.errors import Refusal, name_fields
from ninefold.telemetry.metrics import Metrics

MEDIA_TYPE = "application/problem+json"

_AT_A_LIMIT = (
    "overloaded",
    "too_many_requests",
    "quota_exceeded",
    "body_too_large",
    "body_timeout",
    "conversation_too_large",
)
_SCHEMA = {
    "title": "Problem",
    "type": "object",
    "required": ["type", "title", "status", "code", "detail"],
    "properties": {
        "status": {"type": "integer"},
        **{
            name: {"type": "string"}
            for name in ("type", "title", "code", "detail", "conversation_id", "run_id")
        },
    },
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": text, "content": {MEDIA_TYPE: {"schema": _SCHEMA}}}
    for status, text in (
        ("4XX", "The request was refused."),
        ("5XX", "The run failed, or the service cannot work."),
    )
}


def problem(refusal: Refusal) -> Response:
    headers = {}
    if refusal.retry_after is not None:
        headers["Retry-After"] = str(max(math.ceil(refusal.retry_after), 1))
    if refusal.status == 408:
        headers["Connection"] = "close"
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    document = {
        "type": "about:blank",
        "title": HTTPStatus(refusal.status).phrase,
        "status": refusal.status,
        "code": refusal.code,
        "detail": refusal.detail,
    }
    return JsonResponse(document | refusal.extra, refusal.status, headers, MEDIA_TYPE)


def handle_errors(app: FastAPI, metrics: Metrics) -> None:
    for code in _AT_A_LIMIT:
        metrics.requests_refused.labels(code)

    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> Response:
        if refusal.code in _AT_A_LIMIT:
            with metrics.harmless():
                metrics.requests_refused.labels(refusal.code).inc()
        return problem(refusal)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = name_fields(each | {"loc": each["loc"][1:] or each["loc"]} for each in error.errors())
        return problem(Refusal(422, "invalid_request", f"{'; '.join(faults)}."))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        response = problem(
            Refusal(error.status_code, HTTPStatus(error.status_code).name.lower(), f"{error.detail}.")
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def broken(_: Request, __: Exception) -> Response:
        # The exception goes on to the server, which logs it.
        return problem(Refusal(500, "internal_error", "The service met a fault of its own. See its log."))

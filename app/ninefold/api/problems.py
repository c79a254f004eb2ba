"""Every error is an RFC 9457 problem document with a `code`."""

import math
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ninefold.api.access import service_of
from ninefold.api.json_body import JsonResponse
from ninefold.api.statuses import STATUS_OF
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError, name_fields
from ninefold.service import answers
from ninefold.telemetry.metrics import Metrics

MEDIA_TYPE = "application/problem+json"

_AT_A_LIMIT = (
    "overloaded",
    "too_many_requests",
    "quota_exceeded",
    "queue_full",
    "body_too_large",
    "body_timeout",
    "conversation_too_large",
    "user_storage_full",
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


def _problem(
    status: int, code: str, detail: str, retry_after: float | None = None, extra: Json | None = None
) -> Response:
    headers = {}
    if retry_after is not None:
        headers["Retry-After"] = str(max(math.ceil(retry_after), 1))
    if status == 408:
        headers["Connection"] = "close"
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    document = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": detail,
    }
    given = ((name, value) for name, value in (extra or {}).items() if value is not answers.LEFT_OUT)
    more = {name: answers.as_json(value) for name, value in given if name not in document}
    return JsonResponse(document | more, status, headers, MEDIA_TYPE)


def run_failure(run: answers.Run, detail: str, retry_after: float | None) -> Response:
    """A problem that also holds the run. Its `status` is the HTTP status, and not the run's."""
    assert run.code
    status = STATUS_OF[run.code]
    return _problem(status, run.code, detail, (retry_after or 1) if status == 503 else None, vars(run))


def start_refusals_at_zero(metrics: Metrics) -> None:
    for code in _AT_A_LIMIT:
        metrics.requests_refused.labels(code)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(RequestError)
    async def refused(request: Request, error: RequestError) -> Response:
        if error.code in _AT_A_LIMIT:
            metrics = service_of(request).telemetry.metrics
            with metrics.harmless():
                metrics.requests_refused.labels(error.code).inc()
        return _problem(STATUS_OF[error.code], error.code, error.detail, error.retry_after, error.extra)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = name_fields(each | {"loc": each["loc"][1:] or each["loc"]} for each in error.errors())
        return _problem(422, "invalid_request", f"{'; '.join(faults)}.")

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        response = _problem(error.status_code, HTTPStatus(error.status_code).name.lower(), f"{error.detail}.")
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def broken(request: Request, error: Exception) -> Response:
        # The server gets the exception too, but may log it elsewhere, and not as `internal_error`.
        service = request.app.state.service
        if service and isinstance(error.__cause__, RequestError):  # It was too late to give it a status.
            service.telemetry.logger.warning("answer_cut_off", code=error.__cause__.code)
        elif service:
            service.telemetry.logger.error("internal_error", error=error)
        return _problem(500, "internal_error", "The service met a fault of its own. See its log.")

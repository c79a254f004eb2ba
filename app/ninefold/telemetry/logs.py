"""One JSON object a line. What people and models wrote goes under `content`, which is off by default."""

import json
import logging
import time
import traceback
from functools import lru_cache
from typing import Any

import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from ninefold.telemetry.output import Output
from ninefold.telemetry.secrets import Redactor
from ninefold.telemetry.traces import trace_id

Logger = FilteringBoundLogger


def open_logger(output: Output, redact: Redactor, *, log_content: bool) -> Logger:
    encode = json.JSONEncoder(default=str).encode

    def render(_: Any, level: str, event: EventDict) -> str:
        second, micros = divmod(time.time_ns() // 1000, 1_000_000)
        event["level"], event["timestamp"] = level, f"{_utc(second)}.{micros:06}Z"
        try:
            return render_whole(event)
        except Exception:  # such as an exception whose own text raises
            return encode(
                {name: event[name] for name in ("event", "level", "timestamp")} | {"incomplete": True}
            )

    def render_whole(event: EventDict) -> str:
        event["trace_id"] = trace_id()
        content = event.pop("content", {})
        if log_content:
            event.update(content)
        if (error := event.pop("error", None)) is not None:
            event["error_type"] = type(error).__name__
            event["error_message"] = redact(str(error))[:2000]
            event["traceback"] = redact("".join(traceback.format_exception(error)))[-8000:]
        return redact(encode({name: value for name, value in event.items() if value is not None}))

    logger: Logger = structlog.wrap_logger(
        output,
        processors=[render],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
    ).bind()
    return logger


@lru_cache(maxsize=1)
def _utc(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


class LibraryLogs(logging.Handler):
    """Gives other libraries' warnings the same format and the same redaction."""

    def __init__(self, logger: Logger) -> None:
        super().__init__(logging.WARNING)
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        write = self._logger.error if record.levelno >= logging.ERROR else self._logger.warning
        error = record.exc_info[1] if record.exc_info else None
        write("library_log", logger=record.name, message=record.getMessage(), error=error)

"""OpenTelemetry spans by the GenAI conventions. They never hold message text, arguments or results."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import (
    INVALID_SPAN,
    Span,
    SpanKind,
    StatusCode,
    Tracer,
    TracerProvider,
    get_current_span,
    use_span,
)
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ninefold.errors import SetupError
from ninefold.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider as SdkProvider

_OFF = nullcontext(INVALID_SPAN)


class Traces:
    def __init__(self, metrics: Metrics, provider: TracerProvider | None = None) -> None:
        self.provider = provider
        self._metrics = metrics
        self._tracer = provider.get_tracer("ninefold") if provider else None

    def span(self, operation: str, subject: str, gen_ai: Mapping[str, Any]) -> AbstractContextManager[Span]:
        return _OFF if self._tracer is None else self._span(self._tracer, operation, subject, gen_ai)

    @contextmanager
    def _span(
        self, tracer: Tracer, operation: str, subject: str, gen_ai: Mapping[str, Any]
    ) -> Iterator[Span]:
        """A fault in starting or ending the span never reaches the work inside it."""
        named = {f"gen_ai.{name}": value for name, value in gen_ai.items() if value is not None}
        span: Span = INVALID_SPAN
        with self._metrics.harmless("trace"):
            kind = SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL
            attributes = {"gen_ai.operation.name": operation} | named
            span = tracer.start_span(f"{operation} {subject}", kind=kind, attributes=attributes)
        try:
            # An exception's text may quote the conversation, so it is not recorded.
            with use_span(span, record_exception=False, set_status_on_exception=False):
                yield span
        finally:
            with self._metrics.harmless("trace"):
                span.end()


def mark_failed(span: Span, code: str | None) -> None:
    if code not in (None, "ok"):
        span.set_attribute("error.type", str(code))
        span.set_status(StatusCode.ERROR)


def trace_id() -> str | None:
    context = get_current_span().get_span_context()
    return f"{context.trace_id:032x}" if context.is_valid else None


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers


def new_tracer_provider(environment: Mapping[str, str]) -> "SdkProvider | None":
    """Off until the standard variables name an endpoint or an exporter. The SDK reads the rest of them."""

    def otlp(name: str) -> str | None:
        return environment.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environment.get(
            f"OTEL_EXPORTER_OTLP_{name}"
        )

    exporter = environment.get("OTEL_TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    if exporter == "none" or environment.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    if exporter not in ("otlp", "console"):
        raise SetupError("OTEL_TRACES_EXPORTER must be otlp, console or none")
    if otlp("PROTOCOL") not in (None, "http/protobuf"):
        raise SetupError("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, usually on port 4318")

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk import resources, trace
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    class HideAddress(trace.SpanProcessor):
        """A request's path and query can name a user. Its route stays."""

        def on_start(self, span: trace.Span, parent_context: object = None) -> None:
            for name in {"url.path", "url.query"}.intersection(span.attributes or ()):
                span.set_attribute(name, "REDACTED")

    named = resources.OTELResourceDetector().detect().attributes.get("service.name", "ninefold")
    provider = trace.TracerProvider(resource=resources.Resource.create({"service.name": named}))
    provider.add_span_processor(HideAddress())
    provider.add_span_processor(
        BatchSpanProcessor(OTLPSpanExporter() if exporter == "otlp" else ConsoleSpanExporter())
    )
    return provider

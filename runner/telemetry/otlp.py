"""Spans to a collector, through the OpenTelemetry SDK. The global tracer provider is left alone."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from runner.telemetry import conventions
from runner.telemetry.span import Span

_SAMPLED = trace.TraceFlags(trace.TraceFlags.SAMPLED)
# In place of the libraries' own messages, which quote the header. It may be a credential.
_BAD_HEADER = "a header was refused, so check OTEL_EXPORTER_OTLP_HEADERS"
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


class _GivenIds(IdGenerator):
    span: Span

    def generate_trace_id(self) -> int:
        return self.span.trace

    def generate_span_id(self) -> int:
        return self.span.id


class Collector:
    def __init__(self, protocol: str) -> None:
        exporter = _exporter(protocol)
        for name, logger in logging.root.manager.loggerDict.copy().items():
            if name.startswith("opentelemetry.") and isinstance(logger, logging.Logger):
                logger.addFilter(_is_anothers)
        self._ids = _GivenIds()
        with _diverting_logs(lambda _: None):  # It quotes a header that it cannot parse.
            self._exporter = exporter()
        provider = TracerProvider(
            resource=_resource(), id_generator=self._ids, shutdown_on_exit=False
        )
        self._sampler, self._tracer = provider.sampler, provider.get_tracer("looprun")

    def samples(self, trace_id: int) -> bool:
        decision = self._sampler.should_sample(Context(), trace_id, "").decision
        return decision is Decision.RECORD_AND_SAMPLE

    def convert(self, span: Span) -> ReadableSpan | None:
        """None if the sampler drops it. For one thread only."""
        context = Context()
        if span.parent:
            parent = trace.SpanContext(span.trace, span.parent, False, _SAMPLED)
            context = trace.set_span_in_context(trace.NonRecordingSpan(parent), context)
        attributes = {
            **span.attributes,
            "error.type": span.error or None,
            **{name: conventions.encoded(value) for name, value in span.content.items()},
        }
        self._ids.span = span
        with _diverting_logs(lambda _: None):  # It remarks on each value that a limit shortens.
            made = self._tracer.start_span(
                span.name,
                context,
                trace.SpanKind.CLIENT if span.is_client else trace.SpanKind.INTERNAL,
                {name: value for name, value in attributes.items() if value is not None},
                start_time=_nanoseconds(span.start),
            )
        if span.error:
            made.set_status(trace.StatusCode.ERROR)
        made.end(_nanoseconds(span.end))
        return made if isinstance(made, ReadableSpan) else None

    def export(self, spans: Sequence[ReadableSpan], on_trouble: Callable[[str], None]) -> bool:
        def tell(why: str) -> None:
            on_trouble(_BAD_HEADER if "header" in why.lower() else why)

        with _diverting_logs(tell):
            try:
                return self._exporter.export(spans) is SpanExportResult.SUCCESS
            except (ValueError, TypeError):  # One of the ways in which gRPC refuses a header.
                on_trouble(_BAD_HEADER)
                return False


def _exporter(protocol: str) -> Callable[[], SpanExporter]:
    if protocol != "grpc":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter
    from opentelemetry.exporter.otlp.proto.grpc import exporter, trace_exporter

    def over_grpc() -> SpanExporter:
        try:
            return trace_exporter.OTLPSpanExporter()
        except exporter.InvalidCompressionValueException as error:
            raise ValueError(error) from error

    return over_grpc


def _resource() -> Resource:
    """Nothing of this process, so that a span is the same whichever process sends it."""
    own = {
        "service.name": "looprun",
        "telemetry.sdk.name": "opentelemetry",
        "telemetry.sdk.language": "python",
    }
    return Resource(own).merge(OTELResourceDetector().detect())


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1000) * 1_000_000


@contextmanager
def _diverting_logs(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _is_anothers(record: logging.LogRecord) -> bool:
    """The SDK logs each retry, at times with a traceback. A host program's own logs go through."""
    if (listener := _listener.get()) and record.levelno >= logging.WARNING:
        listener(record.getMessage())
    return listener is None

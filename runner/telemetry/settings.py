"""The `OTEL_*` variables that looprun reads itself. The SDK reads all the others."""

import os

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class Unusable(Exception):
    """Spans were asked for and cannot be sent. The message says why, and what to do."""


def protocol() -> str | None:
    """How to reach the collector, or None when no spans are wanted."""
    exporters = {name.strip() for name in _value("OTEL_TRACES_EXPORTER").split(",")} - {""}
    if _value("OTEL_SDK_DISABLED") == "true" or "none" in exporters:
        return None
    if exporters and "otlp" not in exporters:
        raise Unusable("looprun has only the `otlp` exporter, so add that to OTEL_TRACES_EXPORTER")
    if not any(map(_value, _ENDPOINTS)):
        if exporters:
            raise Unusable(f"no collector is named, so set {_ENDPOINTS[1]}")
        return None
    variable = next(filter(_value, _PROTOCOLS), _PROTOCOLS[1])
    if (name := _value(variable) or "http/protobuf") not in ("http/protobuf", "grpc"):
        raise Unusable(f"{variable} must be `http/protobuf` or `grpc`")
    return name


def wants_content() -> bool:
    return _value(_CONTENT) in ("true", "span_only", "span_and_event")


def fingerprint() -> frozenset[tuple[str, str]]:
    return frozenset(item for item in os.environ.copy().items() if item[0].startswith("OTEL_"))


def _value(name: str) -> str:
    return os.environ.get(name, "").strip().lower()

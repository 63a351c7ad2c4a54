"""OpenTelemetry spans, as a reader of the journal. Only `otlp` imports the SDK, and on demand."""

from runner.telemetry.attach import notices, watching

__all__ = ["notices", "watching"]

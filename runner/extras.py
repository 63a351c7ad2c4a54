"""The optional parts of looprun, and how to tell a user that one is missing."""

import importlib.util

from runner.spec.problems import Refusal

# Each extra of the distribution, with the modules that show it to be installed.
EXTRAS = {
    "embedded": ("mistralrs",),
    "fleet": ("temporalio", "psycopg"),
    "mcp": ("mcp",),
    "otel": ("opentelemetry", "opentelemetry.sdk", "opentelemetry.exporter"),
    "recall": ("fastembed", "usearch"),
    "postgres": ("psycopg",),
    "ui": ("starlette", "uvicorn"),
    "redis": ("redis",),
    "sqs": ("boto3",),
}


def is_installed(extra: str) -> bool:
    return all(map(importlib.util.find_spec, EXTRAS[extra]))


def how_to_install(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in looprun\'s checkout'


def require(extra: str, needed_by: str) -> None:
    if not is_installed(extra):
        raise Refusal(f"{needed_by} needs an extra that is not installed: {how_to_install(extra)}")

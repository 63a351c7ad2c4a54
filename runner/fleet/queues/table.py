"""Which broker serves a URL."""

import importlib

from runner import extras
from runner.fleet.queues.protocol import Queue, Settings
from runner.spec.problems import Refusal

# Each scheme's extra, module and class. Only the module that is used is imported.
_REDIS, _SQS = ("redis", "redis_stream", "RedisStream"), ("sqs", "sqs", "SqsQueue")
_BROKERS = {"redis": _REDIS, "rediss": _REDIS, "http": _SQS, "https": _SQS}


def queue_at(url: str, settings: Settings) -> Queue:
    if (scheme := url.partition("://")[0]) not in _BROKERS:
        # The URL is not repeated, since it may hold a password.
        raise Refusal(
            "--from names no queue: give redis://HOST:6379/0?stream=NAME, "
            "or https://sqs.REGION.amazonaws.com/ACCOUNT/NAME"
        )
    extra, module, name = _BROKERS[scheme]
    extras.require(extra, f"--from {scheme}://")
    queue: Queue = getattr(importlib.import_module(f"{__package__}.{module}"), name)(url, settings)
    return queue

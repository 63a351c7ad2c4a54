"""A span in no library's format. Its ids come from the journal, so every process agrees on them."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from runner.core.state import State

Attributes = dict[str, str | int | float | bool | tuple[str, ...] | None]  # None is left out.


@dataclass
class Span:
    name: str
    attributes: Attributes
    # What is sent only when asked for. It is encoded late, off the run's thread.
    content: dict[str, Any] = field(default_factory=dict)
    is_client: bool = False
    trace: int = 0
    id: int = 0
    parent: int | None = None
    start: float = 0.0
    end: float = 0.0
    error: str = ""  # The kind of failure, never its text.


def trace_id(state: State) -> int:
    # With the time, because `--id` can name another run on another machine or after `prune`.
    return _hashed(f"{state.run} {state.started!r}", 16)


def span_id(trace: int, seq: int, place: int) -> int:
    """`place` tells apart the spans that one record opens."""
    return _hashed(f"{trace} {seq} {place}", 8)


def _hashed(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])

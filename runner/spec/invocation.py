"""A spec's file, with all that a command line or a caller says about it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Invocation:
    path: Path
    inputs: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # What `--set` gives.
    model: str | None = None
    agent: str | None = None
    workspace: Path | None = None
    policy: str | None = None

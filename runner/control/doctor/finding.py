"""One thing that was looked for, and what came of it."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from runner.models.protocol import ModelError
from runner.spec.problems import Failure, Refusal

Status = Literal["ok", "missing", "unknown"]


class Finding(Struct, frozen=True):
    kind: str
    name: str
    status: Status
    detail: str = ""  # What is wrong and how to mend it, or what else is worth knowing.


def has(kind: str, name: str, is_there: object, fix: str) -> Finding:
    return Finding(kind, name, "ok") if is_there else Finding(kind, name, "missing", fix)


def tried(kind: str, name: str, check: Callable[[], list[str] | None]) -> Finding:
    """`check` raises what would stop a run, and returns what a run would only remark on."""
    try:
        return Finding(kind, name, "ok", " ".join(check() or ()))
    except (Refusal, Failure, ModelError) as error:
        return Finding(kind, name, "missing", str(error))

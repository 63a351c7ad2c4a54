"""`note` and `plan`: the maker's own part of the header."""

import os
from pathlib import Path
from typing import Any

from runner.core.events import Noted, Noticed, PlanItem, Planned
from runner.runtime import Runtime
from runner.text import plural
from runner.tools.base import text, tool
from runner.workspace import files

_LONGEST_NOTE = 2_000


@tool(
    "Keep a short fact for all later steps: something learnt, or a way that does not work.",
    required=("text",),
    text={**text(), "pattern": r"\S", "maxLength": _LONGEST_NOTE},
)
def note(runtime: Runtime, text: str) -> str:
    runtime.recorder.record(Noted(" ".join(text.split())))
    return "Noted."


@tool(
    "Replace your plan for this sub-goal. Later steps are shown it. It changes no check.",
    required=("items",),
    items={
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"text": text(), "done": {"type": "boolean"}},
            "required": ["text"],
        },
    },
)
def plan(runtime: Runtime, items: list[dict[str, Any]]) -> str:
    planned = [PlanItem(" ".join(item["text"].split()), item.get("done", False)) for item in items]
    runtime.recorder.record(Planned(tuple(planned)))
    return (
        f"The plan has {plural(len(planned), 'item')}, {sum(item.done for item in planned)} done."
    )


def all_of(runtime: Runtime) -> list[str]:
    """Oldest first: those in the spec's `notes` file, then this run's."""
    return list(dict.fromkeys([*_kept(runtime), *runtime.state.notes]))


def save(runtime: Runtime) -> None:
    """Add to the `notes` file what it lacks."""
    if not runtime.state.notes or not (name := runtime.spec.memory.notes):
        return
    if not (path := _file(runtime)):
        runtime.recorder.record(Noticed(f"No notes are kept in {name}: make it a plain file."))
        return
    if not (new := all_of(runtime)[len(_kept(runtime)) :]):
        return
    before = files.read_bytes(path) if path.exists() else b""
    line_end = "\r\n" if b"\r\n" in before else "\n"
    unended = line_end if before and not before.endswith(b"\n") else ""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Appended, because runs that are isolated from each other share this file.
    with path.open("ab") as file:
        file.write((unended + "".join(f"- {line}{line_end}" for line in new)).encode())
    runtime.guard.note("looprun")


def _kept(runtime: Runtime) -> list[str]:
    path = _file(runtime)
    lines = files.read_text(path).splitlines() if path and path.exists() else []
    found = (runtime.recorder.redact(line.strip().removeprefix("- ")) for line in lines)
    return list(dict.fromkeys(filter(None, found)))


def _file(runtime: Runtime) -> Path | None:
    if not (name := runtime.spec.memory.notes):
        return None
    path = runtime.workspace.original / name
    # Through a link, a maker could have looprun show it a hidden file or write a protected one.
    is_plain = os.path.realpath(path) == str(path) and (path.is_file() or not path.exists())
    return path if is_plain else None

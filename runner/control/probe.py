"""`check --probe`: would the checks notice if the work were empty, or wrong?"""

import codecs
import json
import os
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from runner.checks.base import Trial
from runner.checks.verify import run_check
from runner.control.trial import scratch_run
from runner.core.events import Verified
from runner.loop import prepare
from runner.runtime import Runtime
from runner.spec import load
from runner.spec.meaning import stays_inside
from runner.spec.model import Check, Spec, SubGoal
from runner.workspace import files, tree
from runner.workspace.tree import Entry

_LARGEST_SPOILED = 1_000_000


class Finding(Struct, frozen=True):
    """Each of the three says whether the check passed."""

    subgoal: str
    check: str
    as_it_is: bool
    emptied: bool
    spoiled: bool

    @property
    def never_fails(self) -> bool:
        return self.emptied and self.spoiled


def probe(spec: Spec, run: str) -> list[Finding]:
    in_a_copy = load.rebuild(spec.source, run, {"workspace.isolate": True, "commit": []})
    with scratch_run(in_a_copy, run, with_makers=False) as runtime:
        prepare(runtime, to_deliver=False)
        if not spec.workspace.isolate:
            _lend_installed_packages(runtime)
        return [
            finding for each in runtime.spec.subgoals.values() for finding in _probe(runtime, each)
        ]


def _lend_installed_packages(runtime: Runtime) -> None:
    for name in ("node_modules", ".venv", "venv"):
        installed, link = runtime.workspace.original / name, runtime.workspace.root / name
        if installed.is_dir() and not os.path.lexists(link):
            link.symlink_to(installed)
    runtime.guard.note("command")


def _probe(runtime: Runtime, subgoal: SubGoal) -> list[Finding]:
    work = _work(runtime, subgoal)
    columns = [_try(runtime, subgoal, work, change) for change in (None, lambda _: b"", _spoil)]
    return [
        Finding(subgoal.name, check.name, *row)
        for check, *row in zip(subgoal.checks, *columns, strict=True)
    ]


def _work(runtime: Runtime, subgoal: SubGoal) -> dict[str, Entry | None]:
    """What the maker would write: the output, or else every file that it may change."""
    present = runtime.guard.snapshots[runtime.state.files.snapshot]
    named = [subgoal.output, *(name for check in subgoal.checks for name in _subjects(check))]
    paths = {
        os.path.normpath(name)
        for name in named
        if name and not files.is_glob(runtime.workspace.root, name)
    }
    if subgoal.tools:
        paths.update(path for path, entry in present.entries().items() if entry.is_file)
    protection = runtime.workspace.protection
    return {
        path: present[path]
        for path in paths
        if stays_inside(path)
        and not protection.covers(path, existed=True)
        and not protection.is_configuration(path)
    }


def _subjects(check: Check) -> tuple[str, ...]:
    return getattr(check, "files", (getattr(check, "file", ""),))


def _try(
    runtime: Runtime,
    subgoal: SubGoal,
    work: dict[str, Entry | None],
    change: Callable[[bytes], bytes] | None,
) -> list[bool]:
    root, blobs = runtime.workspace.root, runtime.recorder.blobs
    if change:
        with blobs.batch():
            altered = {path: _altered(runtime, entry, change) for path, entry in work.items()}
        tree.write_entries(root, altered, blobs)
        runtime.guard.note("maker")
    trial = Trial(runtime, subgoal, runtime.recorder.poll, earlier=None)
    passed = [run_check(check, trial).passed for check in subgoal.checks]
    # As in a run, the first round sets how many tests there are.
    runtime.recorder.record(
        Verified(subgoal.name, "recheck" if change else "baseline", len(passed))
    )
    if change:
        tree.write_entries(root, work, blobs)
        runtime.guard.note("maker")
    return passed


def _altered(runtime: Runtime, entry: Entry | None, change: Callable[[bytes], bytes]) -> Entry:
    blobs = runtime.recorder.blobs
    start = (
        next(blobs.read(entry.digest), b"")[:_LARGEST_SPOILED] if entry and entry.is_file else b""
    )
    return Entry(entry.mode if entry and entry.is_file else 0o100644, blobs.put(change(start)))


def _spoil(content: bytes) -> bytes:
    """The same shape with other values, which is what a plausible wrong answer looks like."""
    text = content.decode(errors="replace")
    try:
        return json.dumps(_spoil_value(json.loads(text))).encode()
    except (ValueError, RecursionError):
        return (_spoil_text(text) if text.strip() else "spoiled\n").encode()


def _spoil_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spoil_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spoil_value(item) for item in value]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value * 2 + 1
    return _spoil_text(value) if isinstance(value, str) else value


def _spoil_text(text: str) -> str:
    return re.sub(r"\d", lambda digit: str((int(digit[0]) + 1) % 10), codecs.encode(text, "rot13"))

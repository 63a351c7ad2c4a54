"""`check --probe`: would the checks notice if the work were empty, or wrong?"""

import os
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from runner.checks.base import Trial
from runner.checks.verify import require_to_have_run, run_check
from runner.control.spoiling import spoil
from runner.control.trial import scratch_run
from runner.core.events import Verified
from runner.loop import prepare
from runner.runtime import Runtime
from runner.spec import load
from runner.spec.model import Check, HumanCheck, Spec, SubGoal
from runner.spec.paths import stays_inside
from runner.workspace import files, tree
from runner.workspace.ignore import INSTALLED_PACKAGES
from runner.workspace.tree import Entry

_LARGEST_SPOILED = 1_000_000

Change = Callable[[str, bytes], bytes]  # From a path and its content to other content.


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
            _copy_ignored_subjects(runtime)
        goals = runtime.state.with_status("pending")
        subgoals = (runtime.spec.subgoals[goal.name] for goal in goals)
        return [
            finding for each in subgoals if not each.unbound for finding in _probe(runtime, each)
        ]


def _lend_installed_packages(runtime: Runtime) -> None:
    for name in INSTALLED_PACKAGES:
        installed, link = runtime.workspace.original / name, runtime.workspace.root / name
        if installed.is_dir() and not os.path.lexists(link):
            link.symlink_to(installed)
    runtime.guard.note("command")


def _copy_ignored_subjects(runtime: Runtime) -> None:
    """A check may read a file that git ignores, which the copy would lack."""
    workspace, blobs = runtime.workspace, runtime.recorder.blobs
    named = [name for check in runtime.spec.checks() for name in _subjects(check) if name]
    found = map(os.path.normpath, files.expand(workspace.original, filter(stays_inside, named)))
    lacking = [path for path in found if not os.path.lexists(workspace.root / path)]
    with blobs.batch():
        entries = {path: tree.read_within(workspace.original, path, blobs) for path in lacking}
    tree.write_entries(workspace.root, entries, blobs)


def _probe(runtime: Runtime, subgoal: SubGoal) -> list[Finding]:
    automatic = tuple(check for check in subgoal.checks if not isinstance(check, HumanCheck))
    if not automatic:
        return []
    work, subgoal = _work(runtime, subgoal), replace(subgoal, checks=automatic)
    columns = [_try(runtime, subgoal, work, change) for change in (None, _empty, spoil)]
    return [
        Finding(subgoal.name, check.name, *row)
        for check, *row in zip(subgoal.checks, *columns, strict=True)
    ]


def _work(runtime: Runtime, subgoal: SubGoal) -> dict[str, Entry | None]:
    """What the maker would write: the output, or else every file that it may change."""
    present = runtime.guard.snapshots[runtime.state.files.snapshot]
    named = [subgoal.output, *(name for check in subgoal.checks for name in _subjects(check))]
    root, blobs = runtime.workspace.root, runtime.recorder.blobs
    inside = [name for name in named if name and stays_inside(name)]
    found = files.expand(root, inside)
    paths = {os.path.normpath(name) for name in found if not files.is_glob(root, name)}
    if subgoal.tools:
        paths.update(path for path, entry in present.entries().items() if entry.is_file)
    protection = runtime.workspace.protection
    with blobs.batch():
        return {
            path: present[path] or tree.read_within(root, path, blobs)
            for path in paths
            if not protection.covers(path, existed=True) and not protection.is_configuration(path)
        }


def _subjects(check: Check) -> tuple[str, ...]:
    return getattr(check, "files", (getattr(check, "file", ""),))


def _try(
    runtime: Runtime,
    subgoal: SubGoal,
    work: dict[str, Entry | None],
    change: Change | None,
) -> list[bool]:
    root, blobs = runtime.workspace.root, runtime.recorder.blobs
    if change:
        with blobs.batch():
            altered = {path: _altered(runtime, path, entry, change) for path, entry in work.items()}
        tree.write_entries(root, altered, blobs)
        runtime.guard.note("maker")
    trial = Trial(runtime, subgoal, runtime.recorder.poll, earlier=None)
    verdicts = [run_check(check, trial) for check in subgoal.checks]
    # Shown as a fail, an error would look like a check that notices bad work.
    for verdict in () if change else verdicts:
        require_to_have_run(verdict)
    # As in a run, the first round sets how many tests there are.
    runtime.recorder.record(
        Verified(subgoal.name, "recheck" if change else "baseline", len(verdicts))
    )
    if change:
        tree.write_entries(root, work, blobs)
        runtime.guard.note("maker")
    return [verdict.passed for verdict in verdicts]


def _altered(runtime: Runtime, path: str, entry: Entry | None, change: Change) -> Entry:
    blobs = runtime.recorder.blobs
    start = (
        next(blobs.read(entry.digest), b"")[:_LARGEST_SPOILED] if entry and entry.is_file else b""
    )
    return Entry(
        entry.mode if entry and entry.is_file else 0o100644, blobs.put(change(path, start))
    )


def _empty(_path: str, _content: bytes) -> bytes:
    return b""

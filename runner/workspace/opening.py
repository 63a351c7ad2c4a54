"""Getting a workspace ready: its first snapshot, its isolated copy, and its `setup`."""

import shutil

from runner.core.deadline import Deadline
from runner.core.events import WorkspaceOpened
from runner.core.ports import RunError
from runner.core.text import head_and_tail
from runner.workspace import editable, snapshots, tree
from runner.workspace.guard import Guard
from runner.workspace.scanner import Scanner
from runner.workspace.scope import Scope

_SETUP_SECONDS = 3_600


def open_workspace(guard: Guard, deadline: Deadline) -> None:
    """Each part can be done again, so a crash in any of them does no harm."""
    workspace, files = guard.workspace, guard.files
    if not files.start:
        _take_first_snapshot(guard, deadline.spec.workspace.include)
    if workspace.root != workspace.original:
        if workspace.root.exists():
            shutil.rmtree(workspace.root)
        workspace.root.mkdir(parents=True)
        tree.write_entries(workspace.root, guard.snapshots.first, guard.recorder.blobs)
    _set_up(guard, deadline)
    if workspace.root != workspace.original:
        editable.require_own_imports(deadline.spec, workspace, deadline.poll)
    if files.ready:
        # The copy was lost, and is brought up to where the run stood.
        tree.write_entries(
            workspace.root, guard.snapshots[files.snapshot].delta, guard.recorder.blobs
        )
    if workspace.root != workspace.original or deadline.spec.workspace.setup:
        guard.note("command")


def _take_first_snapshot(guard: Guard, include: tuple[str, ...] | None) -> None:
    workspace, recorder = guard.workspace, guard.recorder
    recorder.watcher.on_activity("taking a snapshot of the workspace")
    if workspace.root == workspace.original:
        entries = guard.take_first()
    else:
        scope = Scope(workspace.ignore, workspace.protection.named, include)
        entries = Scanner(workspace.original, scope, recorder.blobs).scan()
    paths = [path for path, entry in entries.items() if tree.has_content(entry)]
    if include:
        needed = {*paths, *(parent for path in paths for parent in tree.parents(path))}
        entries = {path: entry for path, entry in entries.items() if path in needed}
    opened = WorkspaceOpened(
        root=str(workspace.root),
        ignore=recorder.blobs.put(workspace.ignore.frozen()),
        snapshot=snapshots.store(entries, recorder.blobs),
        protected=tuple(workspace.protection.describe(paths)[:200]),
    )
    recorder.record(opened)


def _set_up(guard: Guard, deadline: Deadline) -> None:
    if not (setup := deadline.spec.workspace.setup):
        return
    guard.recorder.watcher.on_activity("running setup")
    processes = guard.workspace.processes
    with processes.run(
        setup, timeout=_SETUP_SECONDS, poll=deadline.poll, interleave=True
    ) as finished:
        if not finished.ok:
            log = head_and_tail(guard.recorder.redact(finished.text()), 3_000)
            raise RunError("workspace", f"`workspace.setup` {finished.ending}.\n{log}".strip())

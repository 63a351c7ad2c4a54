"""Getting a workspace ready: its first snapshot, its isolated copy, and its `setup`."""

import tempfile
from pathlib import Path

from runner.core.deadline import Deadline
from runner.core.events import Moved, Noticed, WorkspaceOpened
from runner.core.ports import Blobs, RunError
from runner.text import head_and_tail
from runner.workspace import editable, snapshots, tree
from runner.workspace.guard import Guard
from runner.workspace.ignore import patterns
from runner.workspace.scanner import Scanner
from runner.workspace.scope import Scope
from runner.workspace.workspace import Workspace

_SETUP_SECONDS = 3_600


class Origin:
    """What an isolated copy is made from."""

    shared_since: float | None = None  # From when the rows of a batch deliver to it.

    def read(self, root: Path, scope: Scope, blobs: Blobs) -> tree.Entries:
        return Scanner(root, scope, blobs).scan()


def is_there(guard: Guard) -> bool:
    """A copy that is half made, or that the run has moved on from, is not.

    What it lacks would be taken for the user's deletions.
    """
    workspace = guard.workspace
    if workspace.root == workspace.original or not workspace.root.is_dir():
        return workspace.root.is_dir()
    return _seal(workspace, guard.files.moves).exists()


def move_here(guard: Guard) -> None:
    """Give up the copy that the run had, wherever that is. `open_workspace` makes the new one."""
    root, recorder = guard.workspace.root, guard.recorder
    if root.exists():
        aside = Path(tempfile.mkdtemp(prefix="earlier-", dir=root.parent))
        root.replace(aside)
        recorder.record(Noticed(f"An outdated copy has been moved to {aside}."))
    recorder.record(Moved(str(root)))


def open_workspace(guard: Guard, deadline: Deadline, origin: Origin) -> None:
    """Each part can be done again, so a crash in any of them does no harm."""
    workspace, files = guard.workspace, guard.files
    isolated = workspace.root != workspace.original
    # Until work begins, a new copy takes in whatever the user has mended in the original.
    if not files.start or (isolated and not files.ready):
        _take_first_snapshot(guard, deadline.spec.workspace.include, origin)
    if isolated:
        _make_copy(guard, deadline)
    elif deadline.spec.workspace.setup:
        _set_up(guard, deadline)
        guard.note("command")


def _make_copy(guard: Guard, deadline: Deadline) -> None:
    workspace, files, blobs = guard.workspace, guard.files, guard.recorder.blobs
    for seal in workspace.root.parent.glob("made-*"):
        seal.unlink()
    if workspace.root.exists():
        tree.remove(workspace.root)
    workspace.root.mkdir()
    tree.write_entries(workspace.root, guard.snapshots.first, blobs)
    _set_up(guard, deadline)
    editable.require_own_imports(deadline.spec, workspace, deadline.poll)
    if files.ready:
        # The copy was lost, and is brought up to where the run stood.
        work = tree.with_obstacles(workspace.root, guard.snapshots[files.snapshot].delta)
        tree.write_entries(workspace.root, work, blobs)
    guard.note("command")
    _seal(workspace, files.moves).touch()


def _seal(workspace: Workspace, moves: int) -> Path:
    return workspace.root.with_name(f"made-{moves}")


def _take_first_snapshot(guard: Guard, include: tuple[str, ...] | None, origin: Origin) -> None:
    workspace, recorder = guard.workspace, guard.recorder
    recorder.watcher.on_activity("taking a snapshot of the workspace")
    if workspace.root == workspace.original:
        entries: tree.Entries = guard.take_first()
    else:
        scope = Scope(workspace.ignore, workspace.protection.named, include)
        entries = origin.read(workspace.original, scope, recorder.blobs)
    paths = [path for path, entry in entries.items() if tree.has_content(entry)]
    if include:
        needed = {*paths, *(parent for path in paths for parent in tree.parents(path))}
        entries = {path: entry for path, entry in entries.items() if path in needed}
        for line in include:
            if not line.startswith("!") and not any(patterns([line]).match_files(paths)):
                recorder.record(Noticed(f"`workspace.include` has `{line}`, which names no file."))
    with recorder.blobs.batch():
        opened = WorkspaceOpened(
            root=str(workspace.root),
            ignore=recorder.blobs.put(workspace.ignore.frozen()),
            snapshot=snapshots.store(entries, recorder.blobs),
            protected=tuple(workspace.protection.describe(paths)[:200]),
            shared_since=origin.shared_since or guard.files.shared_since,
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

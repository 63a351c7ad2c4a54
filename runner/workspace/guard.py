"""Keeps account of who changed which file, puts back what is protected, and loses nothing."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from runner.core.events import Actor, FilesChanged, FilesSaved, SaveReason
from runner.core.ports import Blobs, Recorder
from runner.core.state import Files, Mark
from runner.workspace import snapshots, tree
from runner.workspace.scanner import Scanner
from runner.workspace.snapshots import Changes, Snapshot, Snapshots, files_in, targets_of
from runner.workspace.tree import Entries, Entry, has_content
from runner.workspace.workspace import Workspace


def overwrite(recorder: Recorder, root: Path, targets: Entries, why: SaveReason) -> None:
    """The one way in which looprun replaces or removes files: it saves them first."""
    whole = tree.with_obstacles(root, targets)
    with recorder.blobs.batch():
        current = {path: tree.read_within(root, path, recorder.blobs) for path in whole}
    differing = {path: (current[path], new) for path, new in whole.items() if new != current[path]}
    if differing:
        _save(recorder, root, {path: current[path] for path in differing}, files_in(differing), why)
        # A pipe or a socket reads as nothing, and can still be in the way.
        obstacles = dict.fromkeys(whole.keys() - targets.keys())
        wanted = obstacles | targets_of(differing)
        tree.write_entries(root, wanted, recorder.blobs, before_removal=recorder.require_owner)


def users_edits(files: Files, blobs: Blobs) -> dict[str, Entry | None]:
    """Each path that the user changed during a pause, as they last left it."""
    sets = (snapshots.fetch(kept.entries, blobs) for kept in files.saved if kept.why == "user")
    return {path: entry for entries in sets for path, entry in entries.items()}


def _save(
    recorder: Recorder, root: Path, entries: Entries, shown: Changes, why: SaveReason
) -> None:
    digest = snapshots.store(entries, recorder.blobs)
    recorder.record(FilesSaved(why, str(root), digest, tuple(sorted(shown))))


class Guard:
    def __init__(self, workspace: Workspace, recorder: Recorder) -> None:
        self.workspace = workspace
        self.recorder = recorder
        self.files = recorder.state.files
        self._on_disk: Snapshot | None = None
        self._found_in_order: object = None

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.workspace.root, self.workspace.scope, self.recorder.blobs)

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.files.start, self.recorder.blobs)

    def take_first(self) -> dict[str, Entry | None]:
        entries = self.scanner.scan()
        self._on_disk = Snapshot(entries, {})
        return entries

    def changes(self, since: Mark | None = None) -> Changes:
        """What the run has changed, in all or since an earlier moment."""
        own = self.snapshots.changes(self.files.base, self.files.snapshot)
        if not since:
            return own
        earlier, now = (
            self.snapshots.changes(since.base, since.snapshot),
            self.snapshots[self.files.snapshot],
        )
        pairs = own | {path: (then, now[path]) for path, (_, then) in earlier.items()}
        return {path: (old, new) for path, (old, new) in sorted(pairs.items()) if old != new}

    def note(self, by: Actor) -> None:
        """Take a snapshot, and put down to `by` whatever has changed since the last."""
        now = self._scan()
        moved = self.snapshots[self.files.snapshot].changes_to(now)
        if not moved and not self.files.unsaved:
            return
        base = self.snapshots[self.files.base]
        made = [
            path
            for path, pair in moved.items()
            if by == "check" and self._is_byproduct(path, *pair)
        ]
        guarded = {
            path for path, (_, new) in moved.items() if self._allowed(path, base, new) != new
        }
        guarded.difference_update(made)
        not_the_runs = {
            path: new
            for path, (old, new) in moved.items()
            if path == self.workspace.notes
            or self._moves_the_base(by, untouched=base[path] == old, guarded=path in guarded)
        }
        if by == "user" and files_in(moved):
            _save(self.recorder, self.workspace.root, targets_of(moved), files_in(moved), "user")
        was_changed = files_in(self.changes()).keys()
        base = base.updated(not_the_runs)
        is_changed = files_in(base.changes_to(now)).keys()
        with self.recorder.blobs.batch():
            digests = self.snapshots.save(now), self.snapshots.save(base)
        event = FilesChanged(
            by,
            *digests,
            paths=tuple(files_in(moved)),
            joined=tuple(sorted(is_changed - was_changed)),
            left=tuple(sorted(was_changed - is_changed)),
            byproducts=tuple(made),
            protected=bool(guarded),
        )
        self.recorder.record(event)

    def put_back_protected(self, why: SaveReason) -> None:
        standing = (self.files.base, self.files.snapshot, *self.files.lists.items())
        if standing == self._found_in_order:
            return
        base = self.snapshots[self.files.base]
        now = self.snapshots[self.files.snapshot]
        pairs = {
            path: (now[path], self._allowed(path, base, now[path]))
            for path in {*self.changes(), *self.files.lists}
        }
        if wrong := {path: allowed for path, (new, allowed) in pairs.items() if allowed != new}:
            overwrite(self.recorder, self.workspace.root, wrong, why)
            self.note("looprun")
        else:
            self._found_in_order = standing

    def settle_check(self) -> None:
        """After a command that may have run the maker's code."""
        self.note("check")
        self.put_back_protected("check")

    def roll_back(self, to: Mark) -> None:
        """Undo the run's changes since `to`. What the user has changed since then stays."""
        since = set(self.files.adopted[to.adopted :])
        edits = users_edits(self.files, self.recorder.blobs) if since else {}
        # An event holds a name as text, which is not every name exactly.
        theirs = {path: new for path, new in edits.items() if self.recorder.redact(path) in since}
        targets = {path: theirs.get(path, old) for path, (old, _) in self.changes(to).items()}
        overwrite(self.recorder, self.workspace.root, targets, "undo")
        self.note("looprun")

    @contextmanager
    def showing(self, lists: Mapping[str, str]) -> Iterator[None]:
        """Lay out checklists as earlier snapshots have them. A crash leaves them to be put back."""
        if not lists:
            yield
            return
        root, blobs = self.workspace.root, self.recorder.blobs
        tree.write_entries(
            root, {path: self.snapshots[at][path] for path, at in lists.items()}, blobs
        )
        try:
            yield
        finally:
            current = {path: self.snapshots[self.files.lists[path]][path] for path in lists}
            tree.write_entries(root, current, blobs)

    def drop_drafts(self) -> None:
        for draft in self.scanner.drafts():
            tree.remove(draft)

    def drop_bytecode(self) -> None:
        """Remove Python's caches, so that checks run the source as it is now."""
        for cache in self.scanner.bytecode_caches():
            if os.path.islink(cache) or os.path.isdir(cache):
                tree.remove(cache)

    def _scan(self) -> Snapshot:
        if not self._on_disk:
            first = self.snapshots.first
            self._on_disk = Snapshot(first, dict.fromkeys(first))
        self._on_disk = self._on_disk.updated(self.scanner.scan())
        return self._on_disk

    def _allowed(self, path: str, base: Snapshot, now: Entry | None) -> Entry | None:
        if path in self.files.lists:
            return self.snapshots[self.files.lists[path]][path]
        if path in self.files.byproducts or not (has_content(now) or has_content(base[path])):
            return now
        return self.workspace.protection.allowed(path, base[path], now, self.recorder.blobs)

    def _is_byproduct(self, path: str, old: Entry | None, new: Entry | None) -> bool:
        return not old and has_content(new) and not self.workspace.protection.is_configuration(path)

    def _moves_the_base(self, by: Actor, *, untouched: bool, guarded: bool) -> bool:
        if by == "user":
            return untouched or guarded
        # Once the maker has had a step, a check may be running the maker's code.
        trusted = by == "command" or not guarded or not self.recorder.state.ledger.steps
        return by in ("check", "command") and untouched and trusted

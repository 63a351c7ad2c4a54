"""The workspace that every row starts from: the user's files, less those that rows have added.

Each folder is listed once, so a row's start costs the same however many rows went before it.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from runner.commit.deliver import survey
from runner.core.events import Noticed, WorkspaceOpened, WorkspaceReady
from runner.core.ports import Blobs
from runner.fleet.batch.roster import Roster
from runner.runtime import Runtime
from runner.workspace import snapshots, tree
from runner.workspace.files import DRAFT
from runner.workspace.ignore import join, patterns
from runner.workspace.scope import Scope

# Other rows cannot write to the journal while a group of files is being stored.
_FILES_AT_ONCE = 200


class Ground:
    def __init__(self, root: Path, roster: Roster, left_out: Path | None) -> None:
        self._root, self._roster, self._left_out = root, roster, str(left_out)
        self._listings: dict[str, list[tuple[str, bool]]] = {}

    def open(self, runtime: Runtime) -> None:
        """Record the run's first snapshot. The loop makes the copy from it."""
        workspace, recorder = runtime.workspace, runtime.recorder
        include = runtime.spec.workspace.include
        scope = Scope(workspace.ignore, workspace.protection.named, include)
        entries = self._read(self._paths(scope, "", in_ignored=False), recorder.blobs)
        paths = [path for path, entry in entries.items() if tree.has_content(entry)]
        if include:
            needed = {*paths, *(parent for path in paths for parent in tree.parents(path))}
            entries = {path: entry for path, entry in entries.items() if path in needed}
        for line in include or ():
            if not line.startswith("!") and not any(patterns([line]).match_files(paths)):
                recorder.record(Noticed(f"`workspace.include` has `{line}`, which names no file."))
        with recorder.blobs.batch():
            opened = WorkspaceOpened(
                root=str(workspace.root),
                ignore=recorder.blobs.put(workspace.ignore.frozen()),
                snapshot=snapshots.store(entries, recorder.blobs),
                protected=tuple(workspace.protection.describe(paths)[:200]),
            )
        recorder.record(opened)
        recorder.record(WorkspaceReady(survey(runtime)))

    def _read(self, paths: Iterator[str], blobs: Blobs) -> dict[str, tree.Entry]:
        entries: dict[str, tree.Entry] = {}
        while group := list(islice(paths, _FILES_AT_ONCE)):
            with blobs.batch():
                read = ((path, tree.read_entry(f"{self._root}/{path}", blobs)) for path in group)
                entries |= {path: entry for path, entry in read if entry}
        return entries

    def _paths(self, scope: Scope, folder: str, *, in_ignored: bool) -> Iterator[str]:
        for path, is_folder in self._listing(folder):
            place = scope.place(path, is_folder=is_folder, in_ignored=in_ignored)
            if place in ("in", "named"):
                yield path
            if is_folder and place != "out":
                yield from self._paths(scope, path, in_ignored=place != "in")

    def _listing(self, folder: str) -> list[tuple[str, bool]]:
        if folder not in self._listings:
            self._listings.setdefault(folder, list(self._list(folder)))
        return self._listings[folder]

    def _list(self, folder: str) -> Iterator[tuple[str, bool]]:
        try:
            items = os.scandir(self._root / folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        with items:
            for item in items:
                path, is_folder = join(folder, item.name), item.is_dir(follow_symlinks=False)
                if item.path == self._left_out or DRAFT.fullmatch(item.name):
                    continue
                # The user may have put files of their own in a folder that a row made.
                if not self._roster.was_made(item.path) or (is_folder and any(self._list(path))):
                    yield path, is_folder

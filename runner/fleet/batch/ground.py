"""The workspace that every row starts from: the user's files, less those that rows have added.

Each folder is listed once, so a row's start costs the same however many rows went before it.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from runner.core.ports import Blobs
from runner.fleet.batch.roster import Roster
from runner.workspace import tree
from runner.workspace.files import DRAFT
from runner.workspace.ignore import join
from runner.workspace.opening import Origin
from runner.workspace.scope import Scope

# Other rows cannot write to the journal while a group of files is being stored.
_FILES_AT_ONCE = 200


class Ground(Origin):
    def __init__(self, roster: Roster, left_out: Path | None, shared_since: float) -> None:
        self._roster, self._left_out, self.shared_since = roster, str(left_out), shared_since
        self._listings: dict[Path, list[tuple[str, bool]]] = {}

    def read(self, root: Path, scope: Scope, blobs: Blobs) -> tree.Entries:
        paths = self._paths(root, scope, "", in_ignored=False)
        entries: dict[str, tree.Entry] = {}
        while group := list(islice(paths, _FILES_AT_ONCE)):
            with blobs.batch():
                read = ((path, tree.read_entry(f"{root}/{path}", blobs)) for path in group)
                entries |= {path: entry for path, entry in read if entry}
        return entries

    def _paths(self, root: Path, scope: Scope, folder: str, *, in_ignored: bool) -> Iterator[str]:
        for name, is_folder in self._listing(root / folder):
            path = join(folder, name)
            place = scope.place(path, is_folder=is_folder, in_ignored=in_ignored)
            if place in ("in", "named"):
                yield path
            if is_folder and place != "out":
                yield from self._paths(root, scope, path, in_ignored=place != "in")

    def _listing(self, folder: Path) -> list[tuple[str, bool]]:
        if folder not in self._listings:
            self._listings.setdefault(folder, list(self._list(str(folder))))
        return self._listings[folder]

    def _list(self, folder: str) -> Iterator[tuple[str, bool]]:
        try:
            items = os.scandir(folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        with items:
            for item in items:
                path, is_folder = item.path, item.is_dir(follow_symlinks=False)
                if path == self._left_out or DRAFT.fullmatch(item.name):
                    continue
                # The user may have put files of their own in a folder that a row made.
                if not self._roster.was_made(path) or (is_folder and any(self._list(path))):
                    yield item.name, is_folder

"""Finds what has changed in a tree, and reads only the files whose status has."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from runner.core.ports import Blobs
from runner.workspace.files import DRAFT
from runner.workspace.ignore import join
from runner.workspace.scope import Scope
from runner.workspace.tree import Entry, read_entry

# The time of the last change of status is the one that no program can set back.
_Status = tuple[int, int, int, int, int]
_status = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
_SECOND = 10**9
_BATCH_SECONDS = 0.5


@dataclass
class _Folder:
    """What the last scan saw in one folder."""

    names: list[str] = field(default_factory=list)
    statuses: list[_Status | None] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)
    subfolders: dict[str, bool] = field(default_factory=dict)  # Whether each is ignored.


class Scanner:
    def __init__(self, root: Path, scope: Scope, blobs: Blobs) -> None:
        self.root = root
        self.scope = scope
        self.blobs = blobs
        self._folders: dict[str, _Folder] = {}
        self._batch = ExitStack()
        self._batch_ends = 0.0

    def scan(self) -> dict[str, Entry | None]:
        """All that differs from the last scan. The first time, that is everything."""
        self._batch_ends = 0.0
        with self._batch:
            changes, folders = self._walk()
        self._folders = folders
        return changes

    def _walk(self) -> tuple[dict[str, Entry | None], dict[str, _Folder]]:
        changes: dict[str, Entry | None] = {}
        folders: dict[str, _Folder] = {}
        pending = [("", False)]
        for path, ignored in pending:
            known = self._folders.get(path) or _Folder()
            folder = folders[path] = self._look(path, ignored, known)
            pending += folder.subfolders.items()
            if folder is not known:
                changes |= dict.fromkeys(known.entries.keys() - folder.entries.keys())
                changes |= folder.entries.items() - known.entries.items()
        for path in self._folders.keys() - folders.keys():
            changes |= dict.fromkeys(self._folders[path].entries)
        return changes, folders

    def drafts(self) -> Iterator[Path]:
        """Files that a killed looprun had half written, as of the last scan."""
        for at, was in self._folders.items():
            yield from (self.root / at / name for name in was.names if DRAFT.fullmatch(name))

    def bytecode_caches(self) -> Iterator[Path]:
        """As of the last scan."""
        seen = self._folders.items()
        return (self.root / at / "__pycache__" for at, was in seen if "__pycache__" in was.names)

    def _look(self, path: str, ignored: bool, known: _Folder) -> _Folder:
        now = time.time_ns()
        names, statuses = _list(os.path.join(self.root, path))
        if names == known.names and statuses == known.statuses:
            return known
        folder, before = _Folder(names), dict(zip(known.names, known.statuses, strict=True))
        for name, status in zip(names, statuses, strict=True):
            inner = join(path, name)
            if status == before.get(name) and not stat.S_ISDIR(status[-1]):
                entry = known.entries.get(inner)
            else:
                entry = self._read(inner, status, ignored, folder)
            if entry:
                folder.entries[inner] = entry
            folder.statuses.append(status if _has_settled(status[0], now) else None)
        return folder

    def _read(self, path: str, status: _Status, in_ignored: bool, folder: _Folder) -> Entry | None:
        is_folder = stat.S_ISDIR(status[-1])
        place = self.scope.place(path, is_folder=is_folder, in_ignored=in_ignored)
        if is_folder and place != "out":
            folder.subfolders[path] = place != "in"
        if place not in ("in", "named"):
            return None
        # Each batch costs a flush to disk, and other runs cannot write while one is open.
        if not is_folder and time.monotonic() >= self._batch_ends:
            self._batch.close()
            self._batch.enter_context(self.blobs.batch())
            self._batch_ends = time.monotonic() + _BATCH_SECONDS
        return read_entry(f"{self.root}/{path}", self.blobs)


def _list(folder: str) -> tuple[list[str], list[_Status]]:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return [], []
    try:
        while True:
            names = os.listdir(descriptor)
            try:
                return names, [_status(os.lstat(name, dir_fd=descriptor)) for name in names]
            except FileNotFoundError:
                continue  # Something was removed between the two.
            except PermissionError:
                return [], []
    finally:
        os.close(descriptor)


def _has_settled(changed_at: int, now: int) -> bool:
    """A second change within one tick of the file system's clock would leave the same status."""
    tick = 2 * _SECOND if changed_at % _SECOND == 0 else _SECOND // 20
    return now - changed_at > tick

"""Entries of a folder tree, exactly as they are on disk: reading them and writing them back."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from runner.core.ports import Blobs
from runner.workspace import files

_UNREADABLE = "unreadable"


class Entry(NamedTuple):
    mode: int  # Both the type and the permissions.
    digest: str = ""  # The blob of a file's bytes, or of a link's target.

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode) and self.digest != _UNREADABLE


# None stands for a path that does not exist.
Entries = Mapping[str, Entry | None]


def has_content(entry: Entry | None) -> bool:
    """Whether it is a file or a link. Folders are restored, but never count as changes."""
    return entry is not None and not entry.is_folder


def parents(path: str) -> Iterator[str]:
    """The outermost first."""
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(1, len(parts)))


def read_entry(path: str | Path, blobs: Blobs) -> Entry | None:
    """Store what is at `path`. Sockets, pipes and devices count as nothing."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    try:
        if stat.S_ISLNK(mode):
            return Entry(stat.S_IFLNK, blobs.put(os.readlink(os.fsencode(path))))
        if stat.S_ISREG(mode):
            with open(path, "rb", buffering=0) as file:
                return Entry(mode, blobs.put_file(file))
    except FileNotFoundError:
        return None
    except PermissionError:
        return Entry(mode, _UNREADABLE)
    return Entry(mode) if stat.S_ISDIR(mode) else None


def read_within(root: Path, path: str, blobs: Blobs) -> Entry | None:
    """As a scan would find it, which follows no link."""
    behind_link = any(os.path.islink(root / parent) for parent in parents(path))
    return None if behind_link else read_entry(root / path, blobs)


def with_obstacles(root: Path, targets: Entries) -> dict[str, Entry | None]:
    """`targets`, and all that has to go because it is in their way."""
    whole = dict(targets)
    for path, entry in targets.items():
        if entry is None:
            continue
        blocked = next((above for above in parents(path) if not _is_folder(root / above)), None)
        if blocked and os.path.lexists(root / blocked):
            whole.setdefault(blocked, None)
        elif has_content(entry) and _is_folder(root / path):
            whole |= {
                inner.relative_to(root).as_posix(): None for inner in (root / path).rglob("*")
            }
    return whole


def write_entries(
    root: Path, targets: Entries, blobs: Blobs, before_removal: Callable[[], None] = lambda: None
) -> None:
    """Make each path what `targets` says. Nothing is ever written through a link."""
    ordered = sorted(targets.items(), key=lambda item: item[0].split("/"))
    with _unlocked(root, targets):
        for path, entry in reversed(ordered):
            if all(_is_folder(root / parent) for parent in parents(path)):
                if not (entry and entry.is_file):
                    before_removal()
                _clear(root / path, entry)
        for path, entry in ordered:
            if entry:
                _write(root / path, entry, blobs)
    for path, entry in reversed(ordered):
        if entry and entry.is_folder:
            (root / path).chmod(stat.S_IMODE(entry.mode))


def remove(path: Path) -> None:
    """Remove a link, or a folder and all in it, however much of that is read-only."""
    with _unlocked(path.parent, {}):
        if not _is_folder(path):
            path.unlink()
            return
        pending = [path]
        for folder in pending:
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                folder.chmod(stat.S_IRWXU)
            pending += filter(_is_folder, folder.iterdir())
        shutil.rmtree(path)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _clear(path: Path, wanted: Entry | None) -> None:
    if not _is_folder(path):
        # A file that takes another's place does so in one move.
        if not (wanted and stat.S_ISREG(wanted.mode)):
            path.unlink(missing_ok=True)
    elif not (wanted and wanted.is_folder):
        try:
            path.rmdir()
        except OSError as error:
            # A folder that still holds ignored files stays, for those are left alone.
            if wanted or error.errno != errno.ENOTEMPTY:
                raise


def _write(path: Path, entry: Entry, blobs: Blobs) -> None:
    if entry.is_folder:
        path.mkdir(parents=True, exist_ok=True)
    elif entry.is_file:
        with files.replacing(path, stat.S_IMODE(entry.mode)) as file:
            file.writelines(blobs.read(entry.digest))
    elif stat.S_ISLNK(entry.mode):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(blobs.get(entry.digest)))


@contextmanager
def _unlocked(root: Path, targets: Entries) -> Iterator[None]:
    """Make read-only folders writable for a while, or `chmod` would defeat protection."""

    def lock(folder: Path, mode: int) -> None:
        if _is_folder(folder):
            folder.chmod(mode)

    with ExitStack() as stack:
        for name in sorted({"", *(parent for path in targets for parent in parents(path))}):
            folder = root / name
            inside = all(_is_folder(root / parent) for parent in parents(name))
            if inside and _is_folder(folder) and not os.access(folder, os.W_OK | os.X_OK):
                mode = stat.S_IMODE(folder.stat().st_mode)
                folder.chmod(mode | stat.S_IRWXU)
                stack.callback(lock, folder, mode)
        yield

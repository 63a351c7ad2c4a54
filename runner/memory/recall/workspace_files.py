"""The workspace's text files in the index, kept in step with the disk."""

import time
from collections.abc import Iterator
from contextlib import suppress

from runner.memory.recall.index import Index
from runner.runtime import Runtime
from runner.workspace import files
from runner.workspace.workspace import OutOfBounds

PREFIX = "file:"
_LARGEST_FILE = 1_000_000
# Clocks of file systems are coarse, so a file this fresh may change again and look the same.
_SETTLING_SECONDS = 2


def follow(runtime: Runtime, index: Index) -> None:
    known = index.stamps()
    with index.database:
        for path, stamp in _searchable(runtime) if runtime.spec.memory.embedder else ():
            name = PREFIX + path
            if stamp and known.get(name) == stamp:
                del known[name]
                continue
            with suppress(OSError):  # What `read` could not show has nothing to find.
                text = runtime.recorder.redact(files.read_text(runtime.workspace.root / path))
                if "\0" not in text:
                    index.add(name, text, stamp=stamp)
                    known.pop(name, None)
        for name in known:
            index.remove(name)


def _searchable(runtime: Runtime) -> Iterator[tuple[str, str]]:
    """Each path with a stamp that changes when the file does, or an empty one if none can tell."""
    workspace = runtime.workspace
    for path in workspace.ignore.files(workspace.root):
        runtime.deadline.poll()
        try:
            real = workspace.resolve(path)
            status = real.stat()
        except (OutOfBounds, OSError):
            continue
        # A link may lead to an ignored file, and a name that is not text cannot be stored.
        is_plain = real == workspace.root / path and runtime.recorder.redact(path) == path
        if is_plain and status.st_size <= _LARGEST_FILE:
            settled = time.time() - status.st_ctime > _SETTLING_SECONDS
            yield path, f"{status.st_ino} {status.st_size} {status.st_ctime_ns}" if settled else ""

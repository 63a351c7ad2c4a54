"""One run at a time changes a folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.spec.problems import Refusal


class Occupied(Refusal):
    pass


@contextmanager
def holding(folder: Path, patience: float = 0) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file and holds across state folders."""
    descriptor, give_up_at = os.open(folder, os.O_RDONLY), time.monotonic() + patience
    try:
        while not _take(descriptor):
            if time.monotonic() >= give_up_at:
                raise Occupied(
                    f"another run is working in {folder}: wait for it (see `looprun runs`), "
                    "or give this one a copy with `workspace.isolate: true`"
                )
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

"""Finds and ends the processes that a run started, even after the run's own process was killed."""

import hashlib
import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MARKER = "LOOPRUN_OWNER"


class Reaper:
    """Each command leads a process group, and each of its descendants inherits a marker.

    The group catches a child that cleared its environment, and the marker one that left the group.
    """

    def __init__(self, scratch: Path) -> None:
        self.marker = {_MARKER: hashlib.sha256(os.fsencode(scratch)).hexdigest()[:24]}
        self._list = scratch / "process-groups"
        self._own: dict[int, float] = {}
        self._has_looked = False

    def expect_no_leftovers(self) -> None:
        """For a run that is only now beginning, which need not look through every process."""
        self._has_looked = True

    def adopt(self, leader: int) -> None:
        self._own[leader] = time.time()
        with self._list.open("a") as file:
            file.write(f"{leader} {self._own[leader]}\n")

    def end_group(self, leader: int) -> None:
        # On macOS a group of nothing but zombies answers with a permission error.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)

    def end_all(self) -> None:
        listed = self._list.read_text() if self._list.exists() else ""
        # Always look once: a crash can come between starting a command and listing it.
        if self._has_looked and not listed and not self._own:
            return
        self._has_looked = True
        entries = (line.split() for line in listed.splitlines())
        groups = {int(entry[0]): float(entry[1]) for entry in entries if len(entry) == 2}
        self._end(groups, by_marker=True)
        self._list.unlink(missing_ok=True)

    def end_own(self) -> None:
        """Spares those of a process that has taken the run over, which have the same marker."""
        self._end(self._own, by_marker=False)

    def _end(self, groups: dict[int, float], *, by_marker: bool) -> None:
        # Until none is left, because one may start another while it is being ended.
        while found := [each for each in _candidates() if self._is_ours(each, groups, by_marker)]:
            for process in found:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.005)
        self._own.clear()

    def _is_ours(self, process: psutil.Process, groups: dict[int, float], by_marker: bool) -> bool:
        try:
            marked = by_marker and process.environ().get(_MARKER) == self.marker[_MARKER]
            if not marked and not self._in_our_group(process, groups):
                return False
            process.send_signal(0)
            return process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, ProcessLookupError, PermissionError):
            return False  # It is gone, or another user's.

    def _in_our_group(self, process: psutil.Process, groups: dict[int, float]) -> bool:
        leader = os.getsid(process.pid)
        if leader not in groups:
            return False
        # Process ids are used again, so a leader counts only if it began when ours did.
        if psutil.pid_exists(leader):
            return abs(psutil.Process(leader).create_time() - groups[leader]) < 2
        return leader in self._own


def _candidates() -> Iterator[psutil.Process]:
    """Each command gets a session of its own, so the kernel's and ours need no closer look."""
    strangers = (0, os.getsid(0))
    for pid in psutil.pids():
        with suppress(psutil.Error, ProcessLookupError, PermissionError):
            if os.getsid(pid) not in strangers:
                yield psutil.Process(pid)

"""Giving back the disk that finished runs' copies take. The journal still has their files."""

import logging
from contextlib import suppress
from pathlib import Path

from runner.core.result import Result
from runner.journal.database import Busy
from runner.journal.store import Journal
from runner.workspace import tree
from runner.workspace.reaper import Reaper

_ENDED = ("passed", "stopped", "budget")
_TRIES = 3
_log = logging.getLogger("looprun")


def discard_if_delivered(journal: Journal, result: Result) -> None:
    folder = journal.folder(result.run)
    if not _is_delivered(result) or not folder.exists():
        return
    # While the run waited, a person may have edited a copy that it has since set aside.
    if (aside := set(folder.glob("earlier-*"))) and journal.state(result.run).handoffs:
        for part in set(folder.iterdir()) - aside:
            _remove(part)
    else:
        _remove(folder)


def clear_leftovers(journal: Journal) -> None:
    """End the commands that a killed process left in this state folder, and drop spent copies."""
    for folder in sorted(journal.home.glob("runs/*")):
        # A run that this journal lacks belongs to another that uses the same folder.
        if journal.exists(folder.name) and not _rests_in(folder, journal.saved_result(folder.name)):
            with suppress(Busy), journal.own(folder.name, patience=0):
                _clear(journal, folder)


def _clear(journal: Journal, folder: Path) -> None:
    Reaper(folder).end_all()
    result = journal.saved_result(folder.name)
    if _lies_in(folder, result):
        discard_if_delivered(journal, result)
    # While a run waited, a person may have edited the copy that it then left behind.
    elif result.status in _ENDED and not journal.state(result.run).handoffs:
        _remove(folder)


def _remove(path: Path) -> None:
    """Only disk is at stake, which is no reason to end a process that has other runs."""
    # Receipts for the run's last spans land in the folder at just this time, so try again.
    for tries_left in reversed(range(_TRIES)):
        try:
            if path.exists():
                tree.remove(path)
        except OSError as error:
            if not tries_left:
                _log.warning("%s is no longer needed, but cannot be removed: %s", path, error)
        else:
            return


def _is_delivered(result: Result) -> bool:
    """A pass has a message only when it has left work undelivered, and that work stays."""
    return result.passed and not result.message


def _rests_in(folder: Path, result: Result) -> bool:
    return result.status != "running" and _lies_in(folder, result) and not _is_delivered(result)


def _lies_in(folder: Path, result: Result) -> bool:
    """A run that is not isolated has no copy, and so no other place than this."""
    root = Path(result.workspace)
    return root.parent == folder or root.parts[-2:] != (result.run, "workspace")

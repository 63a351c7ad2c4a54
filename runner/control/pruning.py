"""Removing old runs, with all that they stored."""

import time

from runner.core.events import FINAL
from runner.journal.store import Journal
from runner.workspace.reaper import Reaper


def prune(journal: Journal, older_than: float, *, unfinished: bool, dry_run: bool) -> list[str]:
    """Remove old runs. One to be resumed, answered or audited goes only with `unfinished`."""
    old = journal.untouched_since(time.time() - older_than)
    removable = [
        result.run
        for result in journal.results()
        if result.run in old
        and not (result.is_due or result.status in ("queued", "running"))
        and (unfinished or (result.status in FINAL and result.audit != "due"))
    ]
    if removable and not dry_run:
        for run in removable:
            with journal.own(run):
                # After this nothing could find the commands that a crash left running.
                Reaper(journal.folder(run)).end_all()
                journal.delete(run)
        journal.compact()
    return removable

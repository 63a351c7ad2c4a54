"""Giving back the disk that finished runs' copies take. The journal still has their files."""

from runner.core.result import Result
from runner.journal.store import Journal
from runner.workspace import tree


def discard_if_delivered(journal: Journal, result: Result) -> None:
    """A pass has a message only when it has left work undelivered, and that work stays."""
    folder = journal.folder(result.run)
    if result.passed and not result.message and folder.exists():
        tree.remove(folder)

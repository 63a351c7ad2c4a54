"""Reaching a run that another process may be running."""

import time
from collections.abc import Iterator

from runner import telemetry
from runner.core.events import FINAL, Record, RunEnded, Steered
from runner.core.ports import Watcher
from runner.core.result import Result, result_of
from runner.journal.database import Busy
from runner.journal.recorder import JournalRecorder
from runner.journal.redaction import Redactor
from runner.journal.store import Journal
from runner.spec.problems import Refusal
from runner.workspace.reaper import Reaper

_CANCELLED = RunEnded("stopped", "cancelled")
_PATIENCE = 60
_FOLLOW_SECONDS = 0.1


def steer(journal: Journal, run: str, text: str) -> None:
    _require_unfinished(journal, run)
    journal.post(run, Redactor().event(Steered(text)))


def cancel(journal: Journal, run: str) -> Result:
    _require_unfinished(journal, run)
    journal.post(run, _CANCELLED)
    try:
        with journal.own(run, _PATIENCE):
            state = journal.state(run)
            Reaper(journal.folder(run)).end_all()
            if state.status not in FINAL:
                watcher = telemetry.watching(journal, state, Watcher())
                JournalRecorder(journal, state, watcher).record(_CANCELLED)
            return result_of(state)
    except Busy:
        raise Refusal(f"run {run} has been told to stop, and its process has not yet") from None


def follow(journal: Journal, run: str, after: int = 0) -> Iterator[Record]:
    """The run's records, and new ones as they come, until no process runs it or is about to."""
    while True:
        live = journal.saved_result(run).is_due or journal.is_live(run)
        before = after
        for record in journal.records(run, after):
            after = record.seq
            yield record
        if live:
            time.sleep(_FOLLOW_SECONDS)
        elif after == before:  # Otherwise one of them may be an answer that has only just come.
            return


def _require_unfinished(journal: Journal, run: str) -> None:
    if (status := journal.state(run).status) in FINAL:
        raise Refusal(f"run {run} has already ended ({status}): start a new one")

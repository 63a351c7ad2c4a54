"""The owner's hold on a run: it appends events and keeps the state folded up to date."""

import threading
import time
from collections.abc import Iterator

from runner.core import events as ev
from runner.core import fold
from runner.core.events import Event, Record, RunEnded, RunStarted, Ticked
from runner.core.ports import Stopped, Watcher
from runner.core.result import result_of
from runner.core.state import State
from runner.journal.database import JournalError
from runner.journal.redaction import Redactor
from runner.journal.store import Journal

INTERRUPTED = RunEnded("interrupted", "signal")
TICK_SECONDS = 15
_MAIL_SECONDS = 0.2
# The disk is flushed once for each effect. Between one of these and the next event nothing is paid
# for or changed, so they go with that event's flush, or with the one at the start of a wait.
_NO_EFFECT_FOLLOWS = (
    *(ev.StepStarted, ev.ToolFinished, ev.WindowCompacted, ev.Noticed, ev.Checked, ev.Verified),
    *(ev.WorkspaceReady, ev.FilesChanged, ev.SubgoalPassed, ev.SubgoalClosed),
)
_WAIT_SECONDS = 0.02


class JournalRecorder:
    def __init__(
        self,
        journal: Journal,
        state: State,
        watcher: Watcher | None = None,
        redactor: Redactor | None = None,
        interrupt: threading.Event | None = None,
    ) -> None:
        self.journal = journal
        self.state = state
        self.watcher = watcher or Watcher()
        self.blobs = journal.blobs(state.run)
        self._redactor = redactor or Redactor()
        self.redact = self._redactor.text
        self._interrupt = interrupt or threading.Event()
        self._owner = threading.current_thread()
        self._recorded_at = self._mail_read_at = time.monotonic()
        self._failure: JournalError | None = None
        self._is_synced = True

    def record(self, event: Event, mail: int | None = None) -> None:
        if self._failure:
            raise self._failure
        state, now = self.state, time.monotonic()
        step = state.step.number if state.step else None
        active = state.active.name if state.active else None
        record = Record(
            seq=state.seq + 1,
            at=round(time.time(), 3),
            elapsed=round(state.ledger.seconds + now - self._recorded_at, 6),
            subgoal=getattr(event, "subgoal", None) or active,
            step=event.step if isinstance(event, ev.StepStarted) else step,
            event=self._redactor.event(event),
        )
        was_running = state.status == "running"
        fold.apply(state, record)
        listed = None if was_running and state.status == "running" else result_of(state)
        try:
            self.journal.append(state.run, record, listed, mail)
            self._is_synced = False
            if listed or not _can_wait(event):
                self._sync()
        except JournalError as error:
            # The state now holds an event that the journal lacks, so nothing may follow from it.
            self._failure = error
            raise
        self._recorded_at = now
        self.watcher.on_record(record, state)

    def records(self, after: int = 0) -> Iterator[Record]:
        return self.journal.records(self.state.run, after)

    def unrecorded_seconds(self) -> float:
        return time.monotonic() - self._recorded_at

    def poll(self) -> None:
        if self._interrupt.is_set():
            raise Stopped(INTERRUPTED)
        if threading.current_thread() is not self._owner:
            return  # The journal is the owner's, who polls too while it waits for this thread.
        if not self._is_synced and self.unrecorded_seconds() > _WAIT_SECONDS:
            self._sync()
        if self.unrecorded_seconds() > TICK_SECONDS:
            self.record(Ticked())
        if time.monotonic() - self._mail_read_at > _MAIL_SECONDS:
            self._mail_read_at = time.monotonic()
            for _, event in self.journal.mail(self.state.run):
                if isinstance(event, RunEnded):
                    raise Stopped(event)

    def require_owner(self) -> None:
        # A lock is lost only with its connection, so any query tells. No clock does: the
        # monotonic one stands still while a machine sleeps.
        self.journal.exists(self.state.run)

    def is_owner(self) -> bool:
        try:
            self.require_owner()
        except JournalError:
            return False
        return True

    def take_mail(self) -> None:
        """Only between actions, so that none is torn."""
        for key, event in self.journal.mail(self.state.run):
            if self.state.status == "running":
                self.record(event, mail=key)
        if self._interrupt.is_set() and self.state.status == "running":
            self.record(INTERRUPTED)

    def _sync(self) -> None:
        self.journal.sync()
        self._is_synced = True


def _can_wait(event: Event) -> bool:
    if isinstance(event, ev.CallFinished):
        return bool(event.reply.message.calls)  # The start of the first of them comes next.
    return isinstance(event, _NO_EFFECT_FOLLOWS)


def create_run(journal: Journal, run: str, started: RunStarted) -> State:
    first = Record(
        seq=1, at=round(time.time(), 3), elapsed=0, subgoal=None, step=None, event=started
    )
    state = fold.begin(run, first)
    journal.create(first, result_of(state))
    return state

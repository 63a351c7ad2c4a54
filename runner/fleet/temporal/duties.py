"""What a worker does for Temporal, each in a thread with a connection of its own to the journal."""

import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from runner.control import queueing
from runner.control.launch import Launcher
from runner.core.events import Notified, Queued, RunEnded
from runner.core.result import Result, result_of
from runner.core.state import State
from runner.fleet import pauses
from runner.fleet.blueprint import Blueprint
from runner.fleet.copies import discard_if_delivered
from runner.fleet.temporal.workflows import MOST_ATTEMPTS, Order
from runner.journal.database import Busy, JournalError
from runner.journal.store import Journal
from runner.spec.problems import Failure, Refusal

_LOCK_SECONDS = 1


@dataclass(frozen=True)
class Duties:
    """Each returns False if it left its work to another worker, because this one is stopping."""

    queue: str
    frozen_after: float
    log: Callable[[str], None]
    stopping: threading.Event = field(default_factory=threading.Event)

    def carry_on(self, run: str, attempt: int) -> bool:
        return self._outliving_outages(run, partial(self._carry_on, run, attempt))

    def fire(self, run: str, order: Order) -> bool:
        return self._outliving_outages(run, partial(self._fire, run, order))

    def _outliving_outages(self, run: str, work: Callable[[Journal], bool]) -> bool:
        failures = 0
        while not self.stopping.is_set():
            try:
                with Journal() as journal:
                    return work(journal)
            except Failure as outage:
                self.log(f"run {run}: trying again, since {pauses.cause(outage)}")
            failures += 1
            self.stopping.wait(pauses.in_outage(failures))
        return False

    def _fire(self, run: str, order: Order, journal: Journal) -> bool:
        if not journal.exists(run):
            spec = Blueprint(order.invocation()).spec_for(run, {})
            queueing.submit(journal, spec, run, self.queue)
            self.log(f"run {run}: queued by the schedule {order.schedule}")
        return True

    def _carry_on(self, run: str, attempt: int, journal: Journal) -> bool:
        # The holder may be a person's command, which soon lets go, or a worker that Temporal gave
        # up on. If that one still works it is left to finish, and this one stands by.
        while not self.stopping.is_set():
            try:
                with journal.own(run, _LOCK_SECONDS):
                    return self._as_owner(run, attempt, journal)
            except Busy:
                journal.evict(run, self.frozen_after)
        return False

    def _as_owner(self, run: str, attempt: int, journal: Journal) -> bool:
        if not journal.exists(run):
            self.log(f"run {run}: it is not in {journal.database.name}, so there is nothing to do")
            return True
        state, launcher = journal.state(run), Launcher(journal, interrupt=self.stopping)
        if not state.queue or not (result_of(state).is_due or state.unsent):
            return True
        self.log(f"run {run}: taken up")
        result = _take_up(launcher, state, attempt)
        if result.is_due:
            launcher.recorder(journal.state(run)).record(Queued(state.queue))
            self.log(f"run {run}: handed on")
            return False
        discard_if_delivered(journal, result)
        self.log(f"run {run}: {result.status} ({result.reason})")
        return True


def _take_up(launcher: Launcher, state: State, attempt: int) -> Result:
    if attempt > MOST_ATTEMPTS:
        why = f"{MOST_ATTEMPTS} workers were lost or failed while they had it: see their logs."
        return _give_up(launcher, state.run, why)
    try:
        return launcher.take_up(state)
    except JournalError:
        raise
    except (Refusal, Failure) as error:
        why = f"The worker on {socket.gethostname()} cannot take it up: {error}"
        return _give_up(launcher, state.run, why)


def _give_up(launcher: Launcher, run: str, why: str) -> Result:
    """To try again would only fail again, where nobody sees it."""
    state = launcher.journal.state(run)
    recorder = launcher.recorder(state)
    if state.unsent:
        recorder.record(Notified(state.unsent.id, why))
    if result_of(state).is_due:
        recorder.record(RunEnded("error", "workspace", why))
    return result_of(state)

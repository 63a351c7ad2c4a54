"""Take tasks from a queue while there is room for them, and outlive the servers' troubles."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from runner.control.launch import Launcher
from runner.fleet import copies, pauses
from runner.fleet.queues import tasks
from runner.fleet.queues.breaker import Breaker
from runner.fleet.queues.handling import Decision, Handler
from runner.fleet.queues.protocol import BrokerError, Delivery, Queue, Unrunnable
from runner.journal.database import JournalError
from runner.journal.redaction import Redactor
from runner.journal.store import Journal
from runner.models.registry import Models
from runner.spec import units
from runner.spec.problems import Failure, Refusal
from runner.text import head_and_tail

_LOOK_SECONDS = 0.1
_LONGEST_REASON = 2_000


class Log(Protocol):
    def notice(self, text: str) -> None: ...

    def task(self, task: str, decision: Decision) -> None:
        """The broker has been told."""


@dataclass
class Consumer:
    queue: Queue
    handler: Handler
    log: Log
    jobs: int = 1
    until_empty: bool = False
    draining: threading.Event = field(default_factory=threading.Event)
    interrupt: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._models, self._breaker = Models(), Breaker(self.handler.pause)
        self._idle_journals: deque[Journal] = deque()
        self._is_open = self.found_it_empty = False

    def consume(self) -> None:
        """Until it has drained or, with `until_empty`, no task is left."""
        try:
            with ThreadPoolExecutor(self.jobs) as pool:
                busy = self._feed(pool)
            for future in busy:
                future.result()
        finally:
            self._close_idle_journals()
            self.queue.close()

    def _feed(self, pool: ThreadPoolExecutor) -> set[Future[None]]:
        busy: set[Future[None]] = set()
        failures = 0
        while not self.draining.is_set():
            is_full = len(busy) >= self.jobs
            done, busy = wait(busy, _LOOK_SECONDS if is_full else 0, FIRST_COMPLETED)
            for future in done:
                future.result()
            if is_full:
                continue
            try:
                if delivery := self._receive():
                    busy.add(pool.submit(self._handle, delivery))
                elif self.until_empty and not busy and self.queue.is_empty():
                    self.found_it_empty = True
                    break
                failures = 0
            except (BrokerError, JournalError) as error:
                if self.until_empty and not self._is_open:
                    raise
                failures += 1
                self._sit_out(error, pauses.in_outage(failures))
        return busy

    def _receive(self) -> Delivery | None:
        if rest := self._breaker.seconds_left():
            self._sleep(min(rest, 1))
            return None
        # No task is taken while there is no journal to run it in.
        with self._journal() as journal:
            journal.exists("any")
            if not self._is_open:
                for notice in (*self.queue.open(), f"Taking tasks from {self.queue.name}."):
                    self.log.notice(notice)
                copies.clear_leftovers(journal)
                self._is_open = True
        delivery = self.queue.receive()
        if delivery and (self.draining.is_set() or self._breaker.seconds_left()):
            delivery.give_back(0)
            return None
        return delivery

    def _handle(self, delivery: Delivery) -> None:
        with _renewing(delivery, self.handler.settings.claim / 3):
            decision = self._decide(delivery)
        try:
            _carry_out(delivery, decision)
        except BrokerError as error:
            self.log.notice(f"Task {delivery.id} will be delivered again, because {error}")
        else:
            self.log.task(delivery.id, decision)

    def _decide(self, delivery: Delivery) -> Decision:
        begun_at = time.monotonic()
        try:
            task = tasks.read(self.queue.identity, delivery)
            with self._journal() as journal:
                launcher = Launcher(journal, interrupt=self.interrupt, models=self._models)
                decision = self.handler.decide(launcher, task)
        except Unrunnable as error:
            return Decision("dead_letter", Redactor().text(str(error)))
        except JournalError as error:
            decision = Decision("give_back", pauses.cause(error), pause=self.handler.pause)
        except (Refusal, Failure) as error:
            if self.until_empty:  # Nobody is going to mend it meanwhile.
                self.draining.set()
                delivery.give_back(0)
                raise
            why = f"this consumer cannot run it: {error}"
            decision = Decision("give_back", why, pause=self.handler.pause)
        if decision.is_news and decision.action == "acknowledge":
            self._breaker.note_success()
        elif decision.is_news and (rest := self._breaker.note_failure(task.run, begun_at)):
            self.log.notice(f"Tasks keep failing, so none is taken for {units.show_seconds(rest)}.")
        return decision

    @contextmanager
    def _journal(self) -> Iterator[Journal]:
        """One that no other thread is using."""
        try:
            journal = self._idle_journals.pop()
        except IndexError:
            journal = Journal()
        is_lost = False
        try:
            yield journal
        except JournalError:
            is_lost = True
            raise
        finally:
            if is_lost:
                journal.database.close()
                self._close_idle_journals()  # A restart has cut them all off.
            else:
                self._idle_journals.append(journal)

    def _close_idle_journals(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle_journals.pop().database.close()

    def _sit_out(self, error: Failure, seconds: float) -> None:
        pause = units.show_seconds(seconds)
        self.log.notice(f"Trying again in {pause}, because {pauses.cause(error)}")
        self._sleep(seconds)

    def _sleep(self, seconds: float) -> None:
        # A signal's handler sets the event in this thread, which therefore may not hold its lock.
        until = time.monotonic() + seconds
        while not self.draining.is_set() and time.monotonic() < until:
            time.sleep(_LOOK_SECONDS)


def _carry_out(delivery: Delivery, decision: Decision) -> None:
    if decision.action == "dead_letter":
        run = decision.result.run if decision.result else None
        delivery.copy_to_dead_letters(head_and_tail(decision.why, _LONGEST_REASON), run)
    if decision.action in ("acknowledge", "dead_letter"):
        delivery.acknowledge()
    elif decision.action == "give_back":
        delivery.give_back(decision.pause)


@contextmanager
def _renewing(delivery: Delivery, every: float) -> Iterator[None]:
    """A run goes on if its claim is lost: the journal's lock keeps other consumers off it."""
    over = threading.Event()

    def renew() -> None:
        while not over.wait(every):
            with suppress(BrokerError):  # The next may get through in time.
                if not delivery.renew():
                    return

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()

"""Running the rows that are due, so many at a time, until none is left or the batch must stop."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from msgspec.structs import replace

from runner.core.ports import RunError
from runner.core.result import EXIT_CODES, Result
from runner.fleet.batch.launcher import RowLauncher, Shared
from runner.fleet.batch.roster import Roster, Work
from runner.fleet.blueprint import Blueprint
from runner.fleet.copies import discard_if_delivered
from runner.journal.store import Journal
from runner.spec.problems import Failure, Refusal

# So many errors of one kind, with nothing else between them, are no row's own.
ERRORS_IN_A_ROW = 20


class Conductor:
    def __init__(
        self, blueprint: Blueprint, roster: Roster, shared: Shared, settings: Mapping[str, Any]
    ) -> None:
        self._blueprint, self._roster, self._shared = blueprint, roster, shared
        self._settings = settings
        self._due = roster.due()
        self._turns = threading.Lock()
        self._streak: tuple[str | None, int] = (None, 0)
        self.interrupt = threading.Event()
        self.common_error: Result | None = None

    @property
    def is_out_of_money(self) -> bool:
        return bool(self._shared.purse and self._shared.purse.has_run_out)

    def clear_copies(self, journal: Journal) -> None:
        """Of rows that passed outside the batch, or just before it was killed."""
        for result in self._roster.results():
            _without_copy(journal, result)

    def run(self, jobs: int, report: Callable[[int, Result, Result], None]) -> None:
        """`report` gets a row's line, and its result before and after, for one row at a time."""
        with ThreadPoolExecutor(jobs, "row") as pool:
            workers = [pool.submit(self._work, report) for _ in range(jobs)]
            if wait(workers, return_when=FIRST_EXCEPTION).not_done:
                self.interrupt.set()
        for worker in workers:
            worker.result()

    def exit_code(self) -> int:
        if self.is_out_of_money:
            return EXIT_CODES["budget"]
        statuses = {status for status, *_ in self._roster.endings()} - {"passed"}
        # A run that is handed to a worker has gone well. A row that was never begun has not.
        codes = (EXIT_CODES["interrupted" if each == "queued" else each] for each in statuses)
        return min(codes, default=0)

    def _work(self, report: Callable[[int, Result, Result], None]) -> None:
        with Journal() as journal:
            launcher = RowLauncher(journal, self.interrupt, self._shared)
            while work := self._next():
                before = self._roster.result(work.line)
                result = self._attend(launcher, work, before)
                with self._turns:
                    self._roster.save(work.line, result)
                    self._count_errors(result)
                    report(work.line, before, result)

    def _next(self) -> Work | None:
        with self._turns:
            if self.interrupt.is_set() or self.is_out_of_money or self.common_error:
                return None
            return next(self._due, None)

    def _attend(self, launcher: RowLauncher, work: Work, before: Result) -> Result:
        make = partial(self._blueprint.spec_for, work.run, work.inputs, work.files)
        try:
            result = launcher.attend(work.run, make, self._settings)
        except (Refusal, Failure) as error:
            return replace(before, status="error", reason=None, message=str(error), handoff=None)
        finally:
            if self._shared.purse:
                self._shared.purse.settle(work.run)
        return _without_copy(launcher.journal, result)

    def _count_errors(self, result: Result) -> None:
        reason, times = self._streak
        times = (times + 1 if result.reason == reason else 1) if result.status == "error" else 0
        self._streak = result.reason, times
        if times >= ERRORS_IN_A_ROW:
            self.common_error = result


def _without_copy(journal: Journal, result: Result) -> Result:
    try:
        discard_if_delivered(journal, result)
    except OSError as error:
        return replace(result, message=f"Its copy stays: {RunError.from_disk(error)}")
    return result

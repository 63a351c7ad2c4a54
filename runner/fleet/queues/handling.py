"""One delivery of a task: take its run as far as it goes, and decide what the broker is told."""

import time
from dataclasses import dataclass
from typing import Literal

from runner.control.launch import Launcher
from runner.core.events import RunEnded
from runner.core.result import Result, result_of
from runner.fleet import copies, pauses
from runner.fleet.blueprint import Blueprint
from runner.fleet.queues import tasks
from runner.fleet.queues.protocol import Settings
from runner.journal.database import Busy
from runner.journal.store import Journal


@dataclass(frozen=True)
class Decision:
    action: Literal["acknowledge", "dead_letter", "give_back", "leave"]
    why: str = ""
    result: Result | None = None  # Only where this delivery has something to say of the run.
    pause: float = 0
    is_news: bool = True  # False when nothing was tried, so that nothing has been learnt.


@dataclass(frozen=True)
class Handler:
    blueprint: Blueprint
    settings: Settings
    pause: float

    def decide(self, launcher: Launcher, task: tasks.Task) -> Decision:
        """Raises `Unrunnable`, or whatever trouble this consumer or its journal has."""
        journal, run = launcher.journal, task.run
        if journal.exists(run):
            if decision := self._without_running(journal, run):
                return decision
            # Renewals come thrice in a claim, so one that froze has been silent for longer.
            journal.evict(run, silent_for=self.settings.claim / 2)
        try:
            result = launcher.attend(
                run, lambda: tasks.spec_for(task, self.blueprint, launcher.models)
            )
        except Busy:
            return Decision("leave", f"run {run} is with another process", is_news=False)
        if result.status == "interrupted":
            return Decision("give_back", result=result, is_news=False)
        if result.status != "error":
            copies.discard_if_delivered(journal, result)
            return Decision("acknowledge", result=result)
        count = len(_errors_at(journal, run))
        why = f"attempt {count} of {self.settings.attempts} failed: {result.message}"
        if count >= self.settings.attempts:
            return Decision("dead_letter", why, result)
        return Decision("give_back", why, result, pauses.after(count, self.pause))

    def _without_running(self, journal: Journal, run: str) -> Decision | None:
        state = journal.state(run)
        if state.status in ("passed", "stopped", "budget", "waiting") and not state.unsent:
            return Decision("acknowledge", "delivered again", result_of(state), is_news=False)
        if state.status == "error" and (errors := _errors_at(journal, run)):
            whole = pauses.after(len(errors), self.pause)
            if (left := min(errors[-1] + whole - time.time(), whole)) > 0:
                return Decision("give_back", pause=left, is_news=False)
        return None


def _errors_at(journal: Journal, run: str) -> list[float]:
    """A broker's count of deliveries would also hold crashes and outages against the task."""
    return [
        record.at
        for record in journal.records(run)
        if isinstance(record.event, RunEnded) and record.event.status == "error"
    ]

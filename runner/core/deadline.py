"""The cap on time, for whatever waits."""

from dataclasses import dataclass

from runner.core.budget import time_left
from runner.core.ports import OverBudget, Recorder
from runner.spec.model import Spec


@dataclass(frozen=True)
class Deadline:
    spec: Spec
    recorder: Recorder

    def seconds_left(self) -> float:
        seconds, _ = time_left(self.recorder.state.accounts(self.spec))
        return seconds - self.recorder.unrecorded_seconds()

    def poll(self) -> None:
        """Like `Recorder.poll`, and raises `OverBudget` when the time is up."""
        self.recorder.poll()
        if self.seconds_left() <= 0:
            raise OverBudget(time_left(self.recorder.state.accounts(self.spec))[1])

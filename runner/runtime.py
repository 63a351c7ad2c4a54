"""What checks, tools and makers are handed while a run executes."""

from dataclasses import dataclass

from runner.core.deadline import Deadline
from runner.core.ports import Recorder
from runner.core.state import State
from runner.models.meter import Meter
from runner.spec.model import Spec
from runner.workspace.guard import Guard
from runner.workspace.workspace import Workspace


@dataclass(frozen=True)
class Runtime:
    spec: Spec
    recorder: Recorder
    workspace: Workspace
    guard: Guard
    meter: Meter

    @property
    def state(self) -> State:
        return self.recorder.state

    @property
    def deadline(self) -> Deadline:
        return self.meter.deadline

"""What checks, tools and makers are handed while a run executes."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from runner.core.deadline import Deadline
from runner.core.ports import Recorder
from runner.core.state import State
from runner.models.meter import Meter
from runner.spec.model import Spec
from runner.workspace.guard import Guard
from runner.workspace.opening import Origin
from runner.workspace.workspace import Workspace

_T = TypeVar("_T")


class Resources(ExitStack):
    """What is opened when it is first needed and closed when the run halts, such as a server."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[Hashable, Any] = {}

    def get(self, key: Hashable, opener: Callable[[], AbstractContextManager[_T]]) -> _T:
        if key not in self._open:
            self._open[key] = self.enter_context(opener())
        return cast(_T, self._open[key])

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """For what needs no closing."""
        return self.get(key, lambda: nullcontext(make()))


@dataclass(frozen=True)
class Runtime:
    spec: Spec
    recorder: Recorder
    workspace: Workspace
    guard: Guard
    meter: Meter
    resources: Resources = field(default_factory=Resources)
    origin: Origin = field(default_factory=Origin)
    # By kind of check or commit, what `looprun test` calls in place of the real thing.
    stand_ins: Mapping[type, Callable[..., Any]] = field(default_factory=dict)

    @property
    def state(self) -> State:
        return self.recorder.state

    @property
    def deadline(self) -> Deadline:
        return self.meter.deadline

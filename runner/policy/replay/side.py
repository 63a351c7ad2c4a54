"""One of the two runs that a replay keeps in step: the recorded one, and the one on trial."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace

from runner.core import fold
from runner.core.actions import Action, Halt
from runner.core.budget import Account
from runner.core.decide import decide
from runner.core.events import Event, Record, SubgoalBound
from runner.core.state import State
from runner.policy.replay.outcome import CannotKnow
from runner.spec import build, load
from runner.spec.model import Source, Spec
from runner.spec.plans import Unfillable


@dataclass
class Side:
    spec: Spec
    state: State

    @classmethod
    def begin(cls, spec: Spec, run: str, first: Record) -> Self:
        return cls(spec, fold.begin(run, first))

    def decide(self) -> Action | Halt:
        return decide(self.spec, self.state)

    def accounts(self, subgoal: str | None = None) -> list[Account]:
        return self.state.accounts(self.spec, subgoal)

    def apply(self, record: Record) -> None:
        fold.apply(self.state, record)
        if isinstance(record.event, SubgoalBound):
            self.go_under(self.spec)

    def record(self, event: Event, elapsed: float | None = None) -> None:
        """An event that the journal lacks. It takes no time, and no number."""
        state = self.state
        seconds = state.ledger.seconds if elapsed is None else elapsed
        self.apply(Record(state.seq, state.started, seconds, None, None, event))

    def go_under(self, spec: Spec) -> None:
        try:
            self.spec = build.bound(spec, self.state.bindings)
        except Unfillable as error:
            raise CannotKnow(f"the spec does not fit what the run read: {error}") from error


def rebuilt(source: Source, run: str, settings: Mapping[str, Any] | None = None) -> Spec:
    """No file of the workspace is read, so any folder serves for one that is gone."""
    if not os.path.isdir(source.workspace):
        source = replace(source, workspace=os.getcwd())
    return load.rebuild(source, run, settings)


def amendments(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The `--set`s that make one stored document of another."""
    if not isinstance(after, dict) or not isinstance(before, dict | None):
        yield ".".join(path), after
        return
    for key, value in after.items():
        if value != (earlier := (before or {}).get(key)):
            yield from amendments(earlier, value, (*path, key))

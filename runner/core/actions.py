"""What `decide` can tell the loop to do next."""

from dataclasses import dataclass

from runner.core.events import Event, HandedOff, Purpose, Undo
from runner.core.messages import ToolCall
from runner.core.state import Mark
from runner.spec.model import Commit, SubGoal


@dataclass(frozen=True)
class Task:
    """Begin a step: build the maker's fresh window."""

    subgoal: SubGoal


@dataclass(frozen=True)
class AskMaker:
    subgoal: SubGoal


@dataclass(frozen=True)
class UseTool:
    subgoal: SubGoal
    call: ToolCall


@dataclass(frozen=True)
class Observe:
    subgoal: SubGoal


@dataclass(frozen=True)
class Verify:
    subgoal: SubGoal
    purpose: Purpose


@dataclass(frozen=True)
class PutBack:
    why: Undo
    to: Mark


@dataclass(frozen=True)
class Deliver:
    key: str
    commit: Commit


@dataclass(frozen=True)
class Notify:
    handoff: HandedOff


@dataclass(frozen=True)
class Halt:
    """The run has ended, or waits for a person."""


# A decision that needs no effect on the world is simply the event to record.
Action = Task | AskMaker | UseTool | Observe | Verify | PutBack | Deliver | Notify | Event

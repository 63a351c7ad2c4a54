"""What `decide` can tell the loop to do next."""

from dataclasses import dataclass

from runner.core.events import Event, HandedOff, Purpose, Undo
from runner.core.messages import ToolCall
from runner.core.state import Mark
from runner.spec.model import AgentSpec, Commit, SubGoal


@dataclass(frozen=True)
class Bind:
    """Read a sub-goal's `if`, its list and the outputs that it uses."""

    subgoal: SubGoal


@dataclass(frozen=True)
class Tick:
    subgoal: SubGoal
    done: bool


@dataclass(frozen=True)
class Task:
    """Begin a step: build the maker's fresh window."""

    subgoal: SubGoal


@dataclass(frozen=True)
class AskMaker:
    subgoal: SubGoal


@dataclass(frozen=True)
class UseTools:
    """The first of `calls` is due. The others may run with it, where all of them only read."""

    subgoal: SubGoal
    calls: tuple[ToolCall, ...]


@dataclass(frozen=True)
class Report:
    """Hand a sub-agent's last word to the maker that delegated to it."""

    subgoal: SubGoal


@dataclass(frozen=True)
class RunAgent:
    subgoal: SubGoal
    agent: AgentSpec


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
    subgoal: SubGoal | None  # None for a commit of the whole run.


@dataclass(frozen=True)
class Notify:
    handoff: HandedOff


@dataclass(frozen=True)
class Halt:
    """The run has ended, or waits for a person, or its spec must be made anew from its bindings."""


# A decision that needs no effect on the world is simply the event to record.
Action = (
    Bind
    | Tick
    | Task
    | AskMaker
    | UseTools
    | Report
    | RunAgent
    | Observe
    | Verify
    | PutBack
    | Deliver
    | Notify
    | Event
)

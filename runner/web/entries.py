"""The entries of a run's timeline."""

from dataclasses import dataclass, field
from typing import ClassVar

from runner.core import events as ev
from runner.core.budget import Charge
from runner.core.messages import ToolCall
from runner.core.verdict import Round, Verdict


@dataclass
class ToolUse:
    call: ToolCall
    outcome: str = ""  # Empty until it has a result.
    result: str = ""


@dataclass
class Call:
    """To a model, or to an agent program."""

    kind: ClassVar = "call"
    seq: int
    last_seq: int
    number: int
    role: str
    model: str
    reply: str | None = None
    error: str = ""
    charge: Charge | None = None
    tools: list[ToolUse] = field(default_factory=list)


@dataclass
class Note:
    kind: ClassVar = "note"
    seq: int
    title: str
    text: str = ""
    tone: str = ""


@dataclass
class Heading:
    kind: ClassVar = "heading"
    seq: int
    title: str


@dataclass
class Checks:
    """A round that belongs to no step."""

    kind: ClassVar = "checks"
    seq: int
    title: str
    round: Round


@dataclass
class Step:
    kind: ClassVar = "step"
    seq: int
    last_seq: int
    subgoal: str
    started: ev.StepStarted
    entries: list["Entry"] = field(default_factory=list)
    turns: int = 0
    charge: Charge = field(default_factory=Charge)
    seconds: float = 0
    changed: tuple[str, ...] = ()
    tampered: set[str] = field(default_factory=set)
    touched_protected: bool = False
    verdicts: list[Verdict] = field(default_factory=list)
    round: Round | None = None

    @property
    def number(self) -> int:
        return self.started.step


Entry = Call | Note | Heading | Checks | Step

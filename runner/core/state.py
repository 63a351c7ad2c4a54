"""Where a run stands. Only `fold` changes it, so it is always a function of the journal."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Literal

from runner.core.brakes import Scores, Swings, Trail
from runner.core.budget import Account, Cap, Ledger
from runner.core.events import CallStarted, Ending, HandedOff, Observed, Status
from runner.core.messages import Reply
from runner.core.verdict import Round, Verdict
from runner.core.window import Window
from runner.spec.model import ModelSpec, Source, Spec

GoalStatus = Literal["pending", "active", "passed"]


@dataclass
class Step:
    number: int
    window: Window
    ending: Ending | None = None  # Set when the maker's part is over.
    reply: str = ""
    cut_off: bool = False
    actions: deque[str] = field(default_factory=lambda: deque(maxlen=12))
    observed: Observed | None = None

    @property
    def turns(self) -> int:
        return self.window.turns


@dataclass(frozen=True)
class Episode:
    """What a finished step tried, and how it came out."""

    step: int
    ending: Ending
    actions: tuple[str, ...]
    account: str
    round: Round


@dataclass
class Stint:
    """One spell of a sub-goal being active. The brakes start afresh with each."""

    subgoal: str
    steps: int = 0
    ending: Ending | None = None  # The last step's, until a handoff has dealt with it.
    scores: Scores = field(default_factory=Scores)
    trail: Trail = field(default_factory=Trail)


@dataclass
class Goal:
    name: str
    status: GoalStatus = "pending"
    ledger: Ledger = field(default_factory=Ledger)
    round: Round | None = None
    verified_at: int = 0  # The `State.revision` that `round` is about.
    stints: int = 0
    passes: int = 0
    closed: bool = False
    revised: bool = False  # A person asked for changes, and no step has been taken since.
    revisions: list[str] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    attempts: list[str] = field(default_factory=list)  # Blobs written to `output`, oldest first.
    retry_rule: int | None = None


@dataclass
class State:
    run: str
    name: str
    source: Source
    goals: dict[str, Goal]
    started: float
    seq: int = 0
    status: Status = "running"
    reason: str | None = None
    message: str = ""
    ledger: Ledger = field(default_factory=Ledger)
    # Goes up whenever the files may have changed, which makes every earlier verdict stale.
    revision: int = 0
    stint: Stint | None = None
    step: Step | None = None
    verdicts: list[Verdict] = field(default_factory=list)  # Of the round that is under way.
    swings: Swings = field(default_factory=Swings)
    guidance: list[str] = field(default_factory=list)

    open_calls: dict[int, CallStarted] = field(default_factory=dict)
    answers: dict[str, Reply] = field(default_factory=dict)
    replies: Counter[tuple[str, str]] = field(default_factory=Counter)  # By role and model.

    cap: Cap | None = None
    # False while a step that the cap cut short can still be verified, and so still pass.
    cap_blocks: bool = False
    handoff: HandedOff | None = None
    handoffs: int = 0
    unsent: HandedOff | None = None
    approved: set[str] = field(default_factory=set)
    retries: Counter[int] = field(default_factory=Counter)

    @property
    def active(self) -> Goal | None:
        return self.goals[self.stint.subgoal] if self.stint else None

    @property
    def ledgers(self) -> list[Ledger]:
        return [self.ledger, self.active.ledger] if self.active else [self.ledger]

    def accounts(self, spec: Spec) -> list[Account]:
        accounts = [Account(spec.budget, self.ledger)]
        if goal := self.active:
            accounts.append(Account(spec.subgoals[goal.name].budget, goal.ledger, goal.name))
        return accounts

    def with_status(self, *statuses: GoalStatus) -> list[Goal]:
        return [goal for goal in self.goals.values() if goal.status in statuses]

    def is_stale(self, goal: Goal) -> bool:
        return goal.verified_at != self.revision

    def maker(self, spec: Spec, subgoal: str) -> ModelSpec:
        rule = self.goals[subgoal].retry_rule
        stronger = (
            spec.handoff[rule].model if rule is not None and rule < len(spec.handoff) else None
        )
        return stronger or spec.subgoals[subgoal].model

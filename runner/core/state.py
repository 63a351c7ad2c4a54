"""Where a run stands. Only `fold` changes it, so it is always a function of the journal."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from runner.core.brakes import Scores, Swings, Trail
from runner.core.budget import Account, Cap, Ledger
from runner.core.events import (
    Audit,
    CallStarted,
    Ending,
    FilesSaved,
    HandedOff,
    Observed,
    PlanItem,
    Status,
    Undo,
)
from runner.core.messages import Reply
from runner.core.verdict import Round, Verdict
from runner.core.window import Window
from runner.spec.model import Binding, Maker, Source, Spec

GoalStatus = Literal["pending", "active", "passed", "skipped", "not_needed"]


@dataclass(frozen=True)
class Mark:
    """The files at one moment, and what was known of the active sub-goal then."""

    snapshot: str
    base: str
    adopted: int = 0
    round: Round | None = None
    wrote: bool = False
    worked: bool = False
    revised: bool = False
    pauses: int = 0


@dataclass
class Files:
    root: str
    ignore: str = ""
    start: str = ""
    snapshot: str = ""
    base: str = ""
    ready: bool = False
    shared_since: float | None = None
    moves: int = 0
    unsaved: bool = False  # A tool has run since the last snapshot.
    changed: set[str] = field(default_factory=set)
    tampered: set[str] = field(default_factory=set)
    byproducts: set[str] = field(default_factory=set)
    adopted: list[str] = field(default_factory=list)  # What the user changed, in order.
    # By step, the snapshots before and after each stretch of the maker's work. A pause ends one.
    stretches: dict[int, list[tuple[str, str]]] = field(default_factory=dict)
    by_step: dict[int, str] = field(default_factory=dict)  # The snapshot that each step left.
    saved: list[FilesSaved] = field(default_factory=list)
    branches: dict[str, str] = field(default_factory=dict)
    # Each file that `for_each` has read, with the snapshot that has it as it must stay.
    lists: dict[str, str] = field(default_factory=dict)
    # Whether a check of the round under way has rewritten work, and whose have since the last step.
    rewritten: bool = False
    rewriters: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Delivery:
    result: dict[str, Any]
    files: Mark
    steps: int  # How many the run had taken.


@dataclass
class Step:
    number: int
    own: Window
    before: Mark
    delegate: Window | None = None
    turns: int = 0  # A sub-agent's count too.
    agent_call: int | None = None  # Of an agent program that has been started and has not ended.
    tampered: set[str] = field(default_factory=set)
    ending: Ending | None = None  # Set when the maker's part is over.
    reply: str = ""
    cut_off: bool = False
    actions: deque[str] = field(default_factory=lambda: deque(maxlen=12))
    observed: Observed | None = None

    @property
    def window(self) -> Window:
        """The conversation that goes on next."""
        return self.delegate or self.own

    def tell(self, text: str) -> None:
        for window in filter(None, (self.own, self.delegate)):
            window.tell(text)


@dataclass(frozen=True)
class Episode:
    """What a finished step tried, and how it came out."""

    step: int
    ending: Ending
    actions: tuple[str, ...]
    account: str
    round: Round
    before: Mark
    changed: tuple[str, ...]
    tampered: tuple[str, ...]
    undone: bool = False


@dataclass
class Stint:
    """One spell of a sub-goal being active. The brakes start afresh with each."""

    subgoal: str
    steps: int = 0
    ending: Ending | None = None  # The last step's, until a handoff has dealt with it.
    scores: Scores = field(default_factory=Scores)
    trail: Trail = field(default_factory=Trail)
    start: Mark | None = None  # Before its first step.
    setback: bool = False  # The last step failed, and left things worse than it found them.
    copies: bool = False  # The maker has answered an attempt with that same attempt.
    undo: Undo | None = None  # What a handoff rule has ordered.


@dataclass
class Goal:
    name: str
    status: GoalStatus = "pending"
    place: tuple[int, int] | None = None  # Of an item: its number, and how many there are.
    checklist: str = ""  # The file that has its box.
    ticked: bool = False
    # The lists as they were when it passed, if ticks have changed them since.
    lists_seen: dict[str, str] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    round: Round | None = None
    verified_at: int = 0  # The `State.revision` that `round` is about.
    stints: int = 0
    passes: int = 0
    closed: bool = False  # All that follows its latest pass has been done.
    was_closed: bool = False
    revised: bool = False  # A person asked for changes, and no step has been taken since.
    revisions: list[str] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    folded: int = 0  # How many of `episodes` are told only by `digest`.
    digest: str = ""
    plan: tuple[PlanItem, ...] = ()
    attempts: list[str] = field(default_factory=list)  # Blobs written to `output`, oldest first.
    retry_rules: list[int] = field(default_factory=list)
    start: Mark | None = None  # Before its first step ever.
    wrote: bool = False  # This run has written its `output`.
    worked: bool = False
    reply: str = ""
    judged: dict[tuple[str, str], Verdict] = field(default_factory=dict)  # By check and subject.
    # By check, how many tests must run. After the user edits tests, those in `recount` start over.
    floors: dict[str, int] = field(default_factory=dict)
    recount: set[str] = field(default_factory=set)


@dataclass
class State:
    run: str
    name: str
    source: Source
    goals: dict[str, Goal]
    started: float
    files: Files
    spec_hash: str | None = None
    spec_commit: str | None = None
    seq: int = 0
    status: Status = "running"
    queue: str | None = None  # Only workers of this queue may run it.
    reason: str | None = None
    message: str = ""
    audit: Audit | None = None
    audit_note: str = ""
    ledger: Ledger = field(default_factory=Ledger)
    # Goes up whenever the files may have changed, which makes every earlier verdict stale.
    revision: int = 0
    pauses: int = 0
    stint: Stint | None = None
    step: Step | None = None
    verdicts: list[Verdict] = field(default_factory=list)  # Of the round that is under way.
    swings: Swings = field(default_factory=Swings)
    guidance: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    results: int = 0
    bindings: dict[str, Binding] = field(default_factory=dict)
    # A person's answer to a `human` check, until the check has run again and taken it.
    review: tuple[str, Verdict] | None = None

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

    commits: dict[str, Delivery] = field(default_factory=dict)
    # Commits that were begun and not finished, each with what it had prepared.
    open_commits: dict[str, str] = field(default_factory=dict)
    commit_in_doubt: str | None = None  # Names an attempt that neither finished nor failed.

    @property
    def active(self) -> Goal | None:
        return self.goals[self.stint.subgoal] if self.stint else None

    def ledgers(self, subgoal: str | None = None) -> list[Ledger]:
        """The run's, and that of `subgoal` or else of the active one."""
        goal = self.goals[subgoal] if subgoal else self.active
        return [self.ledger, goal.ledger] if goal else [self.ledger]

    def accounts(self, spec: Spec, subgoal: str | None = None) -> list[Account]:
        accounts = [Account(spec.budget, self.ledger)]
        if goal := self.goals[subgoal] if subgoal else self.active:
            accounts.append(Account(spec.subgoals[goal.name].budget, goal.ledger, goal.name))
        return accounts

    def with_status(self, *statuses: GoalStatus) -> list[Goal]:
        return [goal for goal in self.goals.values() if goal.status in statuses]

    def own_paths(self, goal: Goal) -> list[str]:
        """What the steps of `goal` have changed, the one under way included."""
        step = self.step if goal is self.active else None
        latest = step.observed.changed if step and step.observed else ()
        kept = (episode.changed for episode in goal.episodes if not episode.undone)
        return sorted({*latest, *(path for changed in kept for path in changed)})

    def mark(self) -> Mark:
        files, goal = self.files, self.active
        mark = Mark(files.snapshot, files.base, len(files.adopted), pauses=self.pauses)
        if not goal:
            return mark
        return replace(
            mark, round=goal.round, wrote=goal.wrote, worked=goal.worked, revised=goal.revised
        )

    @property
    def next_result_id(self) -> str:
        """Each `ToolFinished` of a run has the next of r1, r2 and so on."""
        return f"r{self.results + 1}"

    @property
    def is_handing_over(self) -> bool:
        """The run's own commits come after the last check, and may do as they like with files."""
        return any(key.startswith("commit.") for key in (*self.commits, *self.open_commits))

    def is_stale(self, goal: Goal) -> bool:
        return goal.round is not None and goal.verified_at != self.revision

    def maker(self, spec: Spec, subgoal: str) -> Maker:
        used = [
            spec.handoff[at] for at in self.goals[subgoal].retry_rules if at < len(spec.handoff)
        ]
        stronger = [rule.maker for rule in used if rule.maker]
        return stronger[-1] if stronger else spec.subgoals[subgoal].maker

"""Everything that can happen in a run. This is the stored format: add to it, and change nothing."""

import re
from typing import Any, Literal

from msgspec import Struct

from runner.core.budget import Cap, Charge, Demand
from runner.core.compaction import Cuts
from runner.core.messages import Reply, Role, Usage
from runner.core.verdict import Verdict
from runner.spec.model import Binding, Source, Then

Status = Literal[
    "queued", "running", "passed", "error", "waiting", "budget", "stopped", "interrupted"
]
FINAL: tuple[Status, ...] = ("passed", "stopped")  # A run in any other status may yet go on.
Ending = Literal[
    "replied", "turns", "gave_up", "repeats", "budget", "interrupted", "timeout", "lost"
]
# Steps that ended through no fault of the maker, with its work perhaps half done.
CUT_SHORT: tuple[Ending, ...] = ("budget", "interrupted", "lost")
Purpose = Literal["baseline", "step", "recheck"]
# A `command` is one of the spec's own that is no check: `setup` or a commit.
Actor = Literal["maker", "check", "command", "user", "looprun"]
SaveReason = Literal["tamper", "check", "user", "undo", "commit", "restore"]
Undo = Literal["best", "rollback", "skip"]
Answer = Literal["approve", "revise", "reject"]
Audit = Literal["due", "good", "bad"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


class _Event(Struct, frozen=True, omit_defaults=True, tag=_snake_case, tag_field="type"):
    pass


class RunStarted(_Event, frozen=True):
    name: str
    source: Source
    subgoals: tuple[str, ...]
    spec_hash: str | None = None
    spec_commit: str | None = None


class SpecAmended(_Event, frozen=True):
    source: Source


class RunResumed(_Event, frozen=True):
    pass


class Queued(_Event, frozen=True):
    """The run waits for a worker of this Temporal task queue. From now on only workers run it."""

    queue: str


class RunEnded(_Event, frozen=True):
    status: Status
    reason: str
    message: str = ""
    sampled: bool = False  # This pass is up for a person to re-read.


class Audited(_Event, frozen=True):
    """A person has re-read a passed run. A later finding replaces an earlier one."""

    good: bool
    note: str = ""


class Noticed(_Event, frozen=True):
    """Something that the user should know. It changes nothing."""

    text: str


class Ticked(_Event, frozen=True):
    """Marks the time during a long wait, so that a crash cannot give it back to the budget."""


class Steered(_Event, frozen=True):
    text: str


class CapReached(_Event, frozen=True):
    cap: Cap


class SubgoalBound(_Event, frozen=True):
    """Its `if`, its list and the outputs that it uses have been read, once and for all."""

    subgoal: str
    binding: Binding


class ItemTicked(_Event, frozen=True):
    subgoal: str
    done: bool  # False takes the tick away from an item that no longer passes.


class SubgoalStarted(_Event, frozen=True):
    subgoal: str


class SubgoalPassed(_Event, frozen=True):
    subgoal: str


class SubgoalReopened(_Event, frozen=True):
    subgoal: str


class SubgoalClosed(_Event, frozen=True):
    """All that follows a pass has been done."""

    subgoal: str


class StepStarted(_Event, frozen=True):
    step: int
    system: str
    opening: str


class CallStarted(_Event, frozen=True):
    call: int
    role: Role
    model: str
    reserved: Charge
    max_tokens: int
    # For a call outside the maker's conversation: the blob that holds its prompt, and a name by
    # which a resumed run finds the reply again.
    prompt: str = ""
    question: str = ""
    subgoal: str | None = None  # Whose budget pays, where that is not the active sub-goal.
    kept_back: Demand = Demand()  # For the judges. A replay under a lower cap needs it.


class CallFinished(_Event, frozen=True):
    call: int
    reply: Reply
    usage: Usage
    charge: Charge


class CallFailed(_Event, frozen=True):
    call: int
    error: str
    charge: Charge


class ToolStarted(_Event, frozen=True):
    call: str
    tool: str


class ToolFinished(_Event, frozen=True):
    call: str
    text: str
    outcome: Literal["ok", "error", "unknown", "gave_up"] = "ok"
    blob: str = ""  # The whole result, where `text` is only its head and tail.


class Delegated(_Event, frozen=True):
    """A sub-agent's window opens. The `ToolFinished` of `call` closes it."""

    call: str
    system: str
    opening: str


class AgentStarted(_Event, frozen=True):
    call: int
    agent: str
    reserved: Charge  # What stays charged if the program never reports.


class AgentFinished(_Event, frozen=True):
    call: int
    reply: str
    charge: Charge
    ending: Ending = "replied"


class AgentFailed(_Event, frozen=True):
    """The program could not work. A resumed run starts it again, in the same step."""

    call: int
    charge: Charge


class Noted(_Event, frozen=True):
    text: str


class PlanItem(Struct, frozen=True):
    text: str
    done: bool = False


class Planned(_Event, frozen=True):
    items: tuple[PlanItem, ...]


class WindowCompacted(_Event, frozen=True):
    """The one way in which a conversation is ever rewritten."""

    cuts: Cuts
    # Each of these replaces what the window had, unless it is empty.
    system: str = ""
    opening: str = ""
    summary: str = ""
    ceiling: int = 0  # After a provider has found the prompt too long: the bytes to keep under.


class EpisodesFolded(_Event, frozen=True):
    count: int  # How many of the active sub-goal's steps the summary now stands for.
    summary: str


class RepeatsWarned(_Event, frozen=True):
    text: str


class StepCut(_Event, frozen=True):
    ending: Ending


class Observed(_Event, frozen=True):
    """The maker's part of a step is over. With a `problem`, the step fails without its checks."""

    problem: str = ""
    output: str = ""  # The blob that was written to the sub-goal's `output`.
    changed: tuple[str, ...] = ()  # By this step.
    worked: bool = False  # Whether the sub-goal's steps, taken together, have changed any file.


class Checked(_Event, frozen=True):
    verdict: Verdict


class Verified(_Event, frozen=True):
    """Closes a round: the `Checked` events since the last one are its verdicts."""

    subgoal: str
    purpose: Purpose
    checks: int


class HandedOff(_Event, frozen=True):
    """A checkpoint, a brake or a cap met its handoff rule."""

    id: str
    reason: str
    then: Then
    subgoal: str | None
    blocker: str
    rule: int | None = None
    notify: bool = False
    rollback: bool = False
    message: str = ""
    gate: str = ""  # Names the one passage through a checkpoint that an approval opens.
    check: str | None = None  # The `human` check that asks.
    tool: str | None = None
    args: dict[str, Any] | None = None


class Notified(_Event, frozen=True):
    handoff: str
    error: str = ""


class Answered(_Event, frozen=True):
    handoff: str
    answer: Answer
    text: str = ""


class WorkspaceOpened(_Event, frozen=True):
    root: str  # Where the work is done: the original, or the isolated copy.
    ignore: str  # The blob of the ignore rules, which are frozen from here on.
    snapshot: str
    protected: tuple[str, ...]  # For people to read.
    shared_since: float | None = None  # For a row of a batch, when that batch first began.


class WorkspaceReady(_Event, frozen=True):
    branches: dict[str, str] = {}  # Where git's branches stood, for a run that commits to one.


class Moved(_Event, frozen=True):
    """The isolated copy is gone or on another machine, so a new one is made from the snapshot."""

    root: str


class FilesChanged(_Event, frozen=True):
    """`base` is the files as they would be without the maker. The run's changes are the rest."""

    by: Actor
    snapshot: str
    base: str
    paths: tuple[str, ...] = ()
    joined: tuple[str, ...] = ()  # Paths that have become changes of the run,
    left: tuple[str, ...] = ()  # and paths that no longer are.
    byproducts: tuple[str, ...] = ()  # Files that a check made.
    protected: bool = False  # Whether any of `paths` is protected.


class FilesSaved(_Event, frozen=True):
    """Versions of files that are about to be replaced, or may be. `restore --saved` finds them."""

    why: SaveReason
    root: str
    entries: str
    paths: tuple[str, ...]


class Undone(_Event, frozen=True):
    why: Undo


class SubgoalSkipped(_Event, frozen=True):
    subgoal: str


class CommitStarted(_Event, frozen=True):
    key: str  # Its place in the spec.
    prepared: str = ""  # What a retry should look for, such as the id of a git commit.


class CommitFinished(_Event, frozen=True):
    key: str
    result: dict[str, Any]  # Empty when there was nothing to deliver.


class CommitFailed(_Event, frozen=True):
    key: str


Event = (
    RunStarted
    | SpecAmended
    | RunResumed
    | Queued
    | RunEnded
    | Audited
    | Noticed
    | Ticked
    | Steered
    | CapReached
    | SubgoalBound
    | ItemTicked
    | SubgoalStarted
    | SubgoalPassed
    | SubgoalReopened
    | SubgoalClosed
    | StepStarted
    | CallStarted
    | CallFinished
    | CallFailed
    | ToolStarted
    | ToolFinished
    | Delegated
    | AgentStarted
    | AgentFinished
    | AgentFailed
    | Noted
    | Planned
    | WindowCompacted
    | EpisodesFolded
    | RepeatsWarned
    | StepCut
    | Observed
    | Checked
    | Verified
    | HandedOff
    | Notified
    | Answered
    | WorkspaceOpened
    | WorkspaceReady
    | Moved
    | FilesChanged
    | FilesSaved
    | Undone
    | SubgoalSkipped
    | CommitStarted
    | CommitFinished
    | CommitFailed
)


class Record(Struct, frozen=True):
    """An event as the journal holds it."""

    seq: int
    at: float  # Seconds since the epoch.
    elapsed: float  # The run's working time so far.
    subgoal: str | None
    step: int | None
    event: Event

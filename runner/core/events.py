"""Everything that can happen in a run. This is the stored format: add to it, and change nothing."""

import re
from typing import Any, Literal

from msgspec import Struct

from runner.core.budget import Cap, Charge
from runner.core.messages import Reply, Role, Usage
from runner.core.verdict import Verdict
from runner.spec.model import Source

Status = Literal["running", "passed", "error", "waiting", "budget", "stopped", "interrupted"]
Ending = Literal["replied", "turns", "gave_up", "repeats", "budget"]
Purpose = Literal["baseline", "step", "recheck"]
Answer = Literal["approve", "revise", "reject"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


class _Event(Struct, frozen=True, omit_defaults=True, tag=_snake_case, tag_field="type"):
    pass


class RunStarted(_Event, frozen=True):
    name: str
    source: Source
    subgoals: tuple[str, ...]


class SpecAmended(_Event, frozen=True):
    source: Source


class RunResumed(_Event, frozen=True):
    pass


class RunEnded(_Event, frozen=True):
    status: Status
    reason: str
    message: str = ""


class Noticed(_Event, frozen=True):
    """Something that the user should know. It changes nothing."""

    text: str


class Steered(_Event, frozen=True):
    text: str


class CapReached(_Event, frozen=True):
    cap: Cap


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


class RepeatsWarned(_Event, frozen=True):
    text: str


class StepCut(_Event, frozen=True):
    ending: Ending


class Observed(_Event, frozen=True):
    """The maker's part of a step is over. With a `problem`, the step fails without its checks."""

    problem: str = ""
    output: str = ""  # The blob that was written to the sub-goal's `output`.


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
    then: Literal["ask", "stop", "retry"]
    subgoal: str | None
    blocker: str
    rule: int | None = None
    notify: bool = False
    message: str = ""
    gate: str = ""  # Names the one passage through a checkpoint that an approval opens.
    tool: str | None = None
    args: dict[str, Any] | None = None


class Notified(_Event, frozen=True):
    handoff: str
    error: str = ""


class Answered(_Event, frozen=True):
    handoff: str
    answer: Answer
    text: str = ""


Event = (
    RunStarted
    | SpecAmended
    | RunResumed
    | RunEnded
    | Noticed
    | Steered
    | CapReached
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
    | RepeatsWarned
    | StepCut
    | Observed
    | Checked
    | Verified
    | HandedOff
    | Notified
    | Answered
)


class Record(Struct, frozen=True):
    """An event as the journal holds it."""

    seq: int
    at: float  # Seconds since the epoch.
    elapsed: float  # The run's working time so far.
    subgoal: str | None
    step: int | None
    event: Event

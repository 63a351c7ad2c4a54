"""A run as `--json` prints it and `runner.run` returns it."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from runner.core.events import Audit, HandedOff, Status
from runner.core.state import State

EXIT_CODES: dict[Status, int] = {
    "passed": 0,
    "queued": 0,
    "error": 1,
    "waiting": 3,
    "budget": 4,
    "stopped": 5,
    "interrupted": 130,
}


class Spend(Struct, frozen=True):
    calls: int
    tokens: int
    usd: float | None
    seconds: float
    estimated: bool  # Some call is charged at an estimate or at its reservation.


class Handoff(Struct, frozen=True):
    id: str
    completed: list[str]
    remaining: list[str]
    blocker: str
    tool: str | None
    args: dict[str, Any] | None
    subgoal: str | None
    message: str


class Result(Struct, frozen=True):
    run: str
    name: str
    status: Status
    reason: str | None
    message: str
    started: str
    steps: int
    inputs: dict[str, Any]
    subgoals: dict[str, str]
    usage: Spend
    workspace: str
    changed: list[str]
    tampered: list[str]
    commits: list[dict[str, Any]]
    handoff: Handoff | None
    cap: str | None  # The key to raise, when the budget ran out.
    spec_hash: str | None = None  # Of the resolved spec, as the run began.
    spec_commit: str | None = None  # Ends in `-dirty` if the spec's files were not as committed.
    failed_checks: dict[str, int] = {}  # After how many steps each check failed.
    audit: Audit | None = None
    audit_note: str = ""
    queue: str | None = None  # Of the workers that run it, if it was submitted to them.

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def is_due(self) -> bool:
        """Whether a worker has it or is to take it up. Only a worker's own end interrupts it."""
        return bool(self.queue) and self.status in ("queued", "running", "interrupted")


def result_of(state: State) -> Result:
    cap = state.cap if "budget" in (state.status, state.reason) else None
    return Result(
        run=state.run,
        name=state.name,
        status=state.status,
        reason=state.reason,
        message=state.message,
        started=datetime.fromtimestamp(state.started, UTC).isoformat(timespec="seconds"),
        steps=state.ledger.steps,
        inputs=state.source.inputs,
        subgoals={goal.name: goal.status for goal in state.goals.values()},
        usage=usage_of(state),
        workspace=state.files.root,
        changed=sorted(state.files.changed),
        tampered=sorted(state.files.tampered),
        commits=[done.result for done in state.commits.values() if done.result],
        handoff=handoff_of(state, state.handoff) if state.handoff else None,
        cap=cap.key(state.source) if cap else None,
        spec_hash=state.spec_hash,
        spec_commit=state.spec_commit,
        failed_checks=_failed_checks(state),
        audit=state.audit,
        audit_note=state.audit_note,
        queue=state.queue,
    )


def without_owner(result: Result) -> Result:
    """`result`, given that no process is running it."""
    if result.status != "running":
        return result
    if result.queue:
        return replace(result, status="queued", message="Its worker was lost. Another takes over.")
    message = "The process that ran it died."
    return replace(result, status="interrupted", reason="signal", message=message)


def _failed_checks(state: State) -> dict[str, int]:
    rounds = (episode.round for goal in state.goals.values() for episode in goal.episodes)
    return dict(Counter(each.check for done in rounds for each in done.shown() if not each.passed))


def usage_of(state: State) -> Spend:
    total = state.ledger.total
    return Spend(
        calls=state.ledger.calls,
        tokens=round(total.tokens),
        usd=None if total.usd is None else round(total.usd, 10),
        seconds=round(state.ledger.seconds, 2),
        estimated=total.estimated,
    )


def handoff_of(state: State, event: HandedOff) -> Handoff:
    return Handoff(
        id=event.id,
        completed=[goal.name for goal in state.with_status("passed")],
        remaining=[goal.name for goal in state.with_status("active", "pending", "skipped")],
        blocker=event.blocker,
        tool=event.tool,
        args=event.args,
        subgoal=event.subgoal,
        message=event.message,
    )

"""What Temporal keeps track of. A workflow lives only while its run is due."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar

from temporalio import workflow
from temporalio.common import RetryPolicy, SearchAttributeKey

from runner import dispatch
from runner.spec.invocation import Invocation

CARRY_ON = "looprun.carry_on"
FIRE = "looprun.fire"
FIRING_WORKFLOW = "looprun.firing"
# An attempt ends only with its worker, or with a fault in looprun. A run that has cost this many
# may be the cause, so it is ended before it takes the whole fleet down.
MOST_ATTEMPTS = 10
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=10), maximum_attempts=2 * MOST_ATTEMPTS)
_NO_LIMIT = timedelta(days=3650)  # Temporal demands a limit. A run's own is its budget.
_SCHEDULED_AT = SearchAttributeKey.for_datetime("TemporalScheduledStartTime")


@dataclass(frozen=True)
class Order:
    """What a schedule submits. Its paths are absolute, and are read at each firing."""

    schedule: str
    path: str
    inputs: dict[str, Any]
    settings: dict[str, Any]
    model: str | None
    agent: str | None
    workspace: str | None
    policy: str | None

    def invocation(self) -> Invocation:
        folder = Path(self.workspace) if self.workspace else None
        return Invocation(
            Path(self.path), self.inputs, self.settings, self.model, self.agent, folder, self.policy
        )


def run_of_firing(schedule: str, at: datetime) -> str:
    return f"{schedule}-{at.astimezone(UTC):%Y%m%dT%H%M%SZ}"


@workflow.defn(name=dispatch.RUN_WORKFLOW, sandboxed=False)
class Run:
    # The worker sets this as it starts. Replaying a history does not depend on it.
    heartbeat_timeout: ClassVar[timedelta]

    def __init__(self) -> None:
        self._is_woken = False

    @workflow.run
    async def run(self) -> None:
        while True:
            self._is_woken = False
            # A wake that comes while the activity ends is about something that it has not seen.
            if await _carry_out(CARRY_ON, workflow.info().workflow_id) and not self._is_woken:
                return

    @workflow.signal(name=dispatch.WAKE_SIGNAL)
    def wake(self) -> None:
        self._is_woken = True


@workflow.defn(name=FIRING_WORKFLOW, sandboxed=False)
class Firing:
    @workflow.run
    async def run(self, order: Order) -> None:
        info = workflow.info()
        at = info.typed_search_attributes.get(_SCHEDULED_AT) or info.workflow_start_time
        while not await _carry_out(FIRE, run_of_firing(order.schedule, at), order):
            pass


async def _carry_out(activity: str, *args: object) -> bool:
    """False if the worker was told to stop, and left the rest to another."""
    is_done: bool = await workflow.execute_activity(
        activity,
        args=args,
        start_to_close_timeout=_NO_LIMIT,
        heartbeat_timeout=Run.heartbeat_timeout,
        retry_policy=_RETRIES,
    )
    return is_done

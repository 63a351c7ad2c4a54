"""A worker process: it polls Temporal, and keeps a heartbeat going for each of its threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError
from temporalio.worker import Worker

from runner import dispatch
from runner.fleet.temporal import workflows
from runner.fleet.temporal.duties import Duties
from runner.spec.problems import Refusal

_BEATS_TO_A_TIMEOUT = 4
_LOOK_SECONDS = 0.1
_EXPLAINED = ApplicationErrorCategory.BENIGN  # Spares the log a traceback.


def serve(duties: Duties, jobs: int) -> None:
    """Work until `duties.stopping` is set, and then hand the runs on."""
    workflows.Run.heartbeat_timeout = timedelta(seconds=duties.frozen_after)
    with ThreadPoolExecutor(jobs, "run") as threads:
        asyncio.run(_serve(_Activities(duties, threads), jobs))


class _Activities:
    def __init__(self, duties: Duties, threads: ThreadPoolExecutor) -> None:
        self.duties, self._threads = duties, threads

    @activity.defn(name=workflows.CARRY_ON)
    async def carry_on(self, run: str) -> bool:
        attempt = activity.info().attempt
        try:
            return await self._with_heartbeats(lambda: self.duties.carry_on(run, attempt))
        except Refusal as refusal:  # As when a newer looprun wrote it. Another worker may be one.
            self.duties.log(f"run {run}: left to other workers, since {refusal}")
            raise ApplicationError(str(refusal), category=_EXPLAINED) from None

    @activity.defn(name=workflows.FIRE)
    async def fire(self, run: str, order: workflows.Order) -> bool:
        try:
            return await self._with_heartbeats(lambda: self.duties.fire(run, order))
        except Refusal as refusal:
            self.duties.log(f"schedule {order.schedule}: no run {run}, because of this: {refusal}")
            raise ApplicationError(str(refusal), non_retryable=True, category=_EXPLAINED) from None

    async def _with_heartbeats(self, work: Callable[[], bool]) -> bool:
        working = asyncio.get_running_loop().run_in_executor(self._threads, work)
        timeout = activity.info().heartbeat_timeout
        assert timeout
        while not working.done():
            # Temporal cancels an attempt whose heartbeats it has missed, as after its own outage.
            # The lock decides who runs a run, so the work goes on, and no paid call is thrown away.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([working], timeout=timeout.total_seconds() / _BEATS_TO_A_TIMEOUT)
            if not working.done():
                activity.heartbeat()
        return working.result()


async def _serve(activities: _Activities, jobs: int) -> None:
    client, duties = await dispatch.connect(), activities.duties
    address = client.service_client.config.target_host
    worker = Worker(
        client,
        task_queue=duties.queue,
        workflows=[workflows.Run, workflows.Firing],
        activities=[activities.carry_on, activities.fire],
        max_concurrent_activities=jobs,
        # A history has a dozen events. Kept on one worker, it would wait for that one if it died.
        max_cached_workflows=0,
        disable_eager_activity_execution=True,
        max_heartbeat_throttle_interval=workflows.Run.heartbeat_timeout / _BEATS_TO_A_TIMEOUT,
    )
    try:
        ours = DescribeNamespaceRequest(namespace=client.namespace)
        await client.workflow_service.describe_namespace(ours, timeout=dispatch.PATIENCE)
    except RPCError as error:
        raise dispatch.unusable(address, error) from error
    try:
        async with worker:
            duties.log(f"worker: taking up to {jobs} at once from {duties.queue} at {address}")
            while not duties.stopping.is_set():
                await asyncio.sleep(_LOOK_SECONDS)
            duties.log("worker: handing its runs on")
    finally:
        # A signal's handler sets the event in this thread, which therefore keeps off its lock.
        if not duties.stopping.is_set():
            duties.stopping.set()

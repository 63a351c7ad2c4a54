"""Making, listing and removing schedules. Temporal keeps them, and reads their cron lines."""

import os
from datetime import datetime

from msgspec import Struct
from temporalio import client as temporal
from temporalio.service import RPCError, RPCStatusCode

from runner import dispatch
from runner.fleet.blueprint import Blueprint
from runner.fleet.temporal.workflows import FIRING_WORKFLOW, Order, run_of_firing
from runner.journal.store import RUN_ID
from runner.spec import load
from runner.spec.invocation import Invocation
from runner.spec.problems import Refusal

_LONGEST_NAME = 80  # Leaves room in a run's id for the time.
_MEMO = "looprun"


class Scheduled(Struct, frozen=True):
    schedule: str
    spec: str
    cron: str
    time_zone: str
    queue: str
    next: str | None
    last_run: str | None  # The run that the latest firing made, or was to make.
    problem: str | None  # Why that firing made none.


def order_for(name: str | None, asked: Invocation) -> Order:
    """Refuses what a firing would, and pins what this folder and this environment lend to it."""
    spec = Blueprint(asked).spec_for("scheduled", {})
    name, source = name or spec.name, spec.source
    if not RUN_ID.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise Refusal(
            f"`{name}` cannot be a schedule's name: give --id up to {_LONGEST_NAME} letters, "
            "digits, - _ and ."
        )
    written = load.origins(asked)
    lent = {key: value for key, (value, origin) in written.items() if origin == "LOOPRUN_MODEL"}
    has_own_model = asked.model and "models.maker" in written
    return Order(
        schedule=name,
        path=source.path,
        inputs={key: source.inputs[key] for key in asked.inputs},
        settings={**(lent if os.environ.get("LOOPRUN_MODEL") else {}), **asked.settings},
        model=written["models.maker"][0] if has_own_model else asked.model,
        agent=asked.agent,
        workspace=source.workspace if asked.workspace or "workspace.path" not in written else None,
        policy=source.policy.path if source.policy else None,
    )


def create(order: Order, cron: str, time_zone: str, queue: str) -> Scheduled:
    name = order.schedule
    schedule = temporal.Schedule(
        temporal.ScheduleActionStartWorkflow(FIRING_WORKFLOW, order, id=name, task_queue=queue),
        temporal.ScheduleSpec(cron_expressions=[cron], time_zone_name=time_zone),
        # Temporal's default would drop the firings that come while no worker is up.
        temporal.SchedulePolicy(overlap=temporal.ScheduleOverlapPolicy.ALLOW_ALL),
    )
    about = {"spec": order.path, "cron": cron, "time_zone": time_zone, "queue": queue}

    async def request(client: temporal.Client) -> Scheduled:
        try:
            handle = await client.create_schedule(name, schedule, memo={_MEMO: about})
        except temporal.ScheduleAlreadyRunningError:
            fix = f"remove it with `looprun unschedule {name}`, or choose another --id"
            raise Refusal(f"there is already a schedule {name}: {fix}") from None
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            raise Refusal(
                f"Temporal refuses this schedule ({error}): write --cron as five fields, such as "
                '"0 9 * * MON-FRI", and --time-zone as a name such as Europe/Paris'
            ) from None
        made = await _described(client, name)
        if not made or not made.next:
            await handle.delete()
            raise Refusal(f"--cron `{cron}` names no time that will come: check its day and month")
        return made

    return dispatch.ask(request)


def listed() -> list[Scheduled]:
    async def request(client: temporal.Client) -> list[Scheduled]:
        names = sorted([each.id async for each in await client.list_schedules()])
        return [found for name in names if (found := await _described(client, name))]

    return dispatch.ask(request)


def remove(name: str) -> Scheduled:
    async def request(client: temporal.Client) -> Scheduled:
        if not (found := await _described(client, name)):
            raise Refusal(f"there is no schedule `{name}`: see `looprun schedules`")
        await client.get_schedule_handle(name).delete()
        return found

    return dispatch.ask(request)


async def _described(client: temporal.Client, name: str) -> Scheduled | None:
    """None also for a schedule of some other program's."""
    try:
        found = await client.get_schedule_handle(name).describe()
        about = await found.memo_value(_MEMO, None)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
    if not about:
        return None
    coming: datetime | None = next(iter(found.info.next_action_times), None)
    last = next(reversed(found.info.recent_actions), None)
    return Scheduled(
        name,
        **about,
        next=coming.isoformat() if coming else None,
        last_run=run_of_firing(name, last.scheduled_at) if last else None,
        problem=await _problem(client, last.action) if last else None,
    )


async def _problem(client: temporal.Client, firing: temporal.ScheduleActionExecution) -> str | None:
    assert isinstance(firing, temporal.ScheduleActionExecutionStartWorkflow)
    handle = client.get_workflow_handle(firing.workflow_id, run_id=firing.first_execution_run_id)
    try:
        if (await handle.describe()).status == temporal.WorkflowExecutionStatus.RUNNING:
            return "no worker has made its run yet"
        await handle.result()
    except temporal.WorkflowFailureError as failure:
        return str(failure.cause.__cause__ or failure.cause)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:  # Temporal forgets old workflows.
            raise
    return None

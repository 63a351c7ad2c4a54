"""The client's side of Temporal: where it is, and how to have a worker look at a run."""

import os
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from runner import extras
from runner.spec.problems import Failure, Refusal
from runner.text import one_line

if TYPE_CHECKING:
    from temporalio.client import Client

_Reply = TypeVar("_Reply")

RUN_WORKFLOW = "looprun.run"
WAKE_SIGNAL = "wake"
PATIENCE = timedelta(seconds=15)


def require_set_up(needed_by: str) -> None:
    extras.require("fleet", needed_by)
    # With a journal in each machine's own folder, a worker would drop the runs that it cannot see.
    if not os.environ.get("LOOPRUN_DATABASE_URL", "").strip():
        raise Refusal(
            f"{needed_by} needs a journal that all machines share: set LOOPRUN_DATABASE_URL to a "
            "PostgreSQL database. On one machine, `looprun batch` needs no server"
        )


def wake(run: str, queue: str, *, is_new: bool = False) -> None:
    """Have a worker look at `run` after this moment. It does whatever the journal then says."""

    async def request(client: "Client") -> None:
        from temporalio.common import WorkflowIDConflictPolicy as Conflict

        # A pruned run of the same id may have left its workflow on a queue that has no worker.
        conflict = Conflict.TERMINATE_EXISTING if is_new else Conflict.USE_EXISTING
        await client.start_workflow(
            RUN_WORKFLOW,
            id=run,
            task_queue=queue,
            start_signal=WAKE_SIGNAL,
            id_conflict_policy=conflict,
        )

    ask(request)


def ask(request: Callable[["Client"], Awaitable[_Reply]]) -> _Reply:
    """Make `request` of Temporal, and wait for it."""
    # Imported on demand, as is the SDK, so that a run on one machine starts without them.
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    extras.require("fleet", "a run on workers")

    async def connected() -> _Reply:
        from temporalio.service import RPCError

        client = await connect()
        try:
            return await request(client)
        except RPCError as error:
            raise unusable(client.service_client.config.target_host, error) from error

    # In a thread of its own, since the caller's may already have an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, connected()).result()


async def connect() -> "Client":
    import asyncio

    from temporalio.client import Client
    from temporalio.envconfig import ClientConfig

    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise Refusal(f"Temporal's configuration cannot be read ({error}): mend it") from error
    if not (address := config.get("target_host")):
        raise Refusal(
            "Temporal's address is not known: set TEMPORAL_ADDRESS to its HOST:PORT, or "
            "TEMPORAL_PROFILE to a profile in temporal.toml"
        )
    try:
        return await asyncio.wait_for(Client.connect(**config), PATIENCE.total_seconds())
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise unusable(address, error) from error


def unusable(address: str, error: Exception) -> Failure:
    return Failure(
        f"Temporal at {address} cannot be used ({one_line(str(error), 300) or 'no answer'}): check "
        "that it is up, and that TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE are right. Then try again"
    )

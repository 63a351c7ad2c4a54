"""Commands for a fleet of workers on Temporal."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from runner import dispatch
from runner.cli.durations import in_seconds
from runner.cli.options import spec_options
from runner.cli.output import complain, json_option, print_json, say
from runner.cli.signals import stopping_cleanly
from runner.control import queueing, remote
from runner.control.launch import new_id
from runner.core import fold
from runner.core.events import Record
from runner.core.result import EXIT_CODES, Result, result_of
from runner.core.summary import summary
from runner.fleet import pauses
from runner.fleet.blueprint import Blueprint
from runner.fleet.copies import clear_leftovers
from runner.journal.database import JournalError
from runner.journal.store import RUN_ID, Journal
from runner.report import tables
from runner.report.plain import PlainView
from runner.spec.invocation import Invocation
from runner.spec.problems import Refusal

if TYPE_CHECKING:
    from runner.fleet.temporal.schedules import Scheduled


def _queue(_: click.Context, __: click.Parameter, name: str) -> str:
    if not RUN_ID.fullmatch(name):
        raise Refusal(
            f"`{name}` cannot be a queue's name: use up to 100 letters, digits, - _ and ."
        )
    return name


_queue_option = click.option(
    "--queue",
    metavar="NAME",
    default="looprun",
    envvar="LOOPRUN_QUEUE",
    callback=_queue,
    help="Temporal's task queue. By default LOOPRUN_QUEUE, or else looprun.",
)


@click.command()
@spec_options
@click.option("--id", "wanted_id", metavar="ID", help="The run's id. One id makes one run.")
@_queue_option
@click.option("--wait", is_flag=True, help="Follow the run until it halts, and exit as it did.")
@json_option
def submit(wanted_id: str | None, queue: str, wait: bool, as_json: bool, **given: Any) -> None:
    """Queue an isolated run of SPEC for a worker."""
    dispatch.require_set_up("`looprun submit`")
    run = new_id(wanted_id)
    spec = Blueprint(Invocation(**given)).spec_for(run, {})
    with Journal() as journal:
        result = queueing.submit(journal, spec, run, queue)
        if wait:
            result = _watch(journal, run)
    complain(summary(result))
    if as_json:
        print_json(result)
    else:
        say(run)
    sys.exit(0 if result.is_due else EXIT_CODES[result.status])


def _watch(journal: Journal, run: str) -> Result:
    view, records = PlainView(), _records(journal, run)
    view.line(f"Following run {run}. Ctrl-C leaves it to the workers.")
    state = fold.begin(run, next(records))
    for record in records:
        fold.apply(state, record)
        view.on_record(record, state)
    view.line("")
    return result_of(state)


def _records(journal: Journal, run: str) -> Iterator[Record]:
    """The run outlives an outage of the journal, so whoever waits for it does too."""
    seen = failures = 0
    while True:
        try:
            for record in remote.follow(journal, run, seen):
                seen, failures = record.seq, 0
                yield record
        except JournalError as outage:
            complain(f"Still waiting, though {pauses.cause(outage)}")
            failures += 1
            time.sleep(pauses.in_outage(failures))
        else:
            return


@click.command()
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    default=4,
    show_default=True,
    help="Runs at a time.",
)
@_queue_option
@click.option(
    "--heartbeat-timeout",
    metavar="DURATION",
    callback=in_seconds,
    default="30s",
    show_default=True,
    help="How long a worker may be silent before another takes its runs.",
)
def worker(jobs: int, queue: str, heartbeat_timeout: float) -> None:
    """Run what is submitted, until SIGTERM or Ctrl-C hands its runs on to other workers."""
    dispatch.require_set_up("`looprun worker`")
    if not 1 <= heartbeat_timeout <= 86_400:
        raise Refusal("--heartbeat-timeout must lie between 1s and 1d")
    from runner.fleet.temporal.duties import Duties
    from runner.fleet.temporal.worker import serve

    # This also finds a wrong URL, which would later look like an outage to be sat out.
    with Journal() as journal:
        clear_leftovers(journal)
    duties = Duties(queue, heartbeat_timeout, PlainView().line)
    with stopping_cleanly(duties.stopping):
        serve(duties, jobs)


@click.command()
@spec_options
@click.option("--cron", required=True, metavar="LINE", help='When, as in "0 9 * * MON-FRI".')
@click.option(
    "--time-zone",
    default="UTC",
    show_default=True,
    metavar="NAME",
    help="The time zone of --cron, such as Europe/Paris.",
)
@click.option("--id", "name", metavar="NAME", help="The schedule's name, instead of the spec's.")
@_queue_option
@json_option
def schedule(
    name: str | None, cron: str, time_zone: str, queue: str, as_json: bool, **given: Any
) -> None:
    """Have the workers run SPEC at set times, as its file then is."""
    dispatch.require_set_up("`looprun schedule`")
    from runner.fleet.temporal.schedules import create, order_for

    made = create(order_for(name, Invocation(**given)), cron, time_zone, queue)
    if as_json:
        print_json(made)
    else:
        say(f"The schedule {made.schedule} first fires at {made.next}.")


@click.command()
@json_option
def schedules(as_json: bool) -> None:
    """List the schedules, with how each last fired."""
    dispatch.require_set_up("`looprun schedules`")
    from runner.fleet.temporal.schedules import listed

    found = listed()
    if as_json:
        print_json(found)
    else:
        say(_table(found) if found else "There are no schedules.")


def _table(found: list["Scheduled"]) -> str:
    heading = ("SCHEDULE", "CRON", "ZONE", "QUEUE", "NEXT", "LAST RUN", "SPEC")
    rows = (
        (it.schedule, it.cron, it.time_zone, it.queue, it.next or "", it.last_run or "", it.spec)
        for it in found
    )
    problems = (f"There is no run {it.last_run}: {it.problem}" for it in found if it.problem)
    return "\n\n".join([tables.table(heading, rows), *problems])


@click.command()
@click.argument("name")
@json_option
def unschedule(name: str, as_json: bool) -> None:
    """Remove the schedule NAME. The runs that it has made stay."""
    dispatch.require_set_up("`looprun unschedule`")
    from runner.fleet.temporal.schedules import remove

    removed = remove(name)
    if as_json:
        print_json(removed)
    else:
        say(f"Removed the schedule {name}.")

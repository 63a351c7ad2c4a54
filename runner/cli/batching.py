"""`looprun batch`: one run for each row of a file."""

import hashlib
import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import click
import msgspec

from runner.cli.options import spec_options
from runner.cli.output import json_option
from runner.cli.signals import stopping_cleanly
from runner.control import provenance
from runner.control.launch import Launcher
from runner.fleet.batch import report
from runner.fleet.batch.conductor import ERRORS_IN_A_ROW, Conductor
from runner.fleet.batch.deliveries import Deliveries
from runner.fleet.batch.enrolment import Enrolment
from runner.fleet.batch.ground import Ground
from runner.fleet.batch.launcher import Shared
from runner.fleet.batch.naming import Naming
from runner.fleet.batch.roster import Roster
from runner.fleet.batch.rows import Rows
from runner.fleet.blueprint import Blueprint
from runner.journal.database import Busy
from runner.journal.store import Journal
from runner.models.purse import Purse
from runner.report.plain import PlainView
from runner.spec import units
from runner.spec.invocation import Invocation
from runner.spec.problems import Refusal
from runner.text import plural
from runner.workspace import sandbox


def _dollars(_: click.Context, __: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    try:
        if 0 < (usd := float(given.removeprefix("$"))) < math.inf:
            return usd
    except ValueError:
        pass
    raise click.BadParameter(f"`{given}` is no sum above 0: write US dollars, as in 2.50")


@click.command()
@spec_options
@click.option(
    "--inputs",
    "file",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="JSON Lines or CSV, with the inputs of one run in each row.",
)
@click.option(
    "--encoding", default="utf-8", metavar="NAME", help="The encoding of FILE, if it is not UTF-8."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    default=4,
    show_default=True,
    help="How many rows run at a time.",
)
@click.option(
    "--max-usd",
    callback=_dollars,
    metavar="X",
    help="A cap over all rows, which counts what they spent earlier too.",
)
@click.option("--id", "name", metavar="NAME", help="Under a new name, every row starts afresh.")
@click.option(
    "--restart", is_flag=True, help="Give a new run to each row that neither passed nor waits."
)
@json_option
def batch(
    file: Path,
    encoding: str,
    jobs: int,
    max_usd: float | None,
    name: str | None,
    restart: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Run SPEC once for each row of FILE. Run again, it skips what passed and resumes the rest.

    Exits 0 if all rows pass, 4 if --max-usd stopped it, and else with the lowest other code among
    its rows.
    """
    blueprint, view = Blueprint(Invocation(**given)), PlainView()
    with Journal() as journal, closing(Roster()) as roster, _alone(journal, blueprint, file, name):
        enrolment = Enrolment(
            blueprint,
            Rows(file, encoding, blueprint.declared),
            Launcher(journal),
            roster,
            Deliveries(roster),
            Naming(blueprint, journal, roster, name, restart),
            given["settings"],
            is_capped=max_usd is not None,
            jobs=jobs,
        )
        enrolment.take_all()
        conductor = Conductor(blueprint, roster, _shared(enrolment, max_usd), given["settings"])
        conductor.clear_copies(journal)
        total, due, jobs = enrolment.total, enrolment.due, max(min(jobs, enrolment.due), 1)
        plan = f"{due:,} to run, {jobs} at a time" if due else "none to run"
        place = blueprint.workspace
        view.line(
            f"looprun batch {enrolment.first.name} in {place}: {plural(total, 'row')}, {plan}"
        )
        for remark in enrolment.remarks():
            view.line(remark)
        progress = (report.Bar if sys.stderr.isatty() else report.Lines)(
            total, due, enrolment.spent
        )
        with closing(progress), stopping_cleanly(conductor.interrupt):
            conductor.run(jobs, progress.on_row)
        view.line(f"\n{report.closing(roster, total)}")
        for advice in _next_steps(conductor, roster, max_usd):
            view.line(advice)
        if as_json:
            _print_results(roster)
        sys.exit(conductor.exit_code())


@contextmanager
def _alone(journal: Journal, blueprint: Blueprint, file: Path, name: str | None) -> Iterator[None]:
    """Two processes on one batch would each have the whole of --max-usd."""
    identity = [*map(os.path.realpath, (blueprint.path, blueprint.workspace, file)), name]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    with ExitStack() as stack:
        try:
            stack.enter_context(journal.own(f"batch-{digest}"))
        except Busy:
            raise Refusal(
                "another process is running this batch: wait for it, or stop it"
            ) from None
        yield


def _shared(enrolment: Enrolment, max_usd: float | None) -> Shared:
    spec, file = enrolment.first, enrolment.rows.path
    sandbox.require(spec.workspace)
    # A copy of the whole list for each row would make the cost grow as the square of the rows.
    is_used = file.name in json.dumps(spec.source.document, ensure_ascii=False)
    return Shared(
        models=enrolment.launcher.models,
        purse=Purse(max_usd, enrolment.spent) if max_usd else None,
        deliveries=enrolment.deliveries,
        ground=Ground(enrolment.roster, None if is_used else file.resolve(), enrolment.began),
        ignore=enrolment.launcher.survey(spec),
        spec_commit=provenance.spec_commit(spec.source),
    )


def _next_steps(conductor: Conductor, roster: Roster, max_usd: float | None) -> Iterator[str]:
    statuses = {status for status, *_ in roster.endings()}
    if conductor.is_out_of_money:
        yield f"--max-usd {units.show_usd(max_usd)} stopped the batch. Raise it to go on."
    elif conductor.common_error:
        yield (
            f"{ERRORS_IN_A_ROW} rows in a row ended in the same kind of error, so no more were "
            f"begun. The last one said:\n{conductor.common_error.message}"
        )
    elif "budget" in statuses:
        yield "To raise the rows' own caps, add --set, as in `--set budget.steps=20`."
    if "waiting" in statuses:
        yield "`looprun inbox` lists the rows that wait for an answer."
    if statuses & {"queued", "error", "budget", "interrupted"}:
        yield "Run the batch again to go on. `looprun show RUN` tells more of a row."


def _print_results(roster: Roster) -> None:
    """As `print_json` would, with one row in memory at a time."""
    for number, result in enumerate(roster.results()):
        click.echo(f"{',' if number else '['}{json.dumps(msgspec.to_builtins(result))}")
    click.echo("]")

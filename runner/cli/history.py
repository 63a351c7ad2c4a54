"""Commands that read one run, or clear old ones away."""

import os
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from runner.cli.durations import in_seconds
from runner.cli.output import json_option, print_json, say
from runner.control import pruning, remote
from runner.control import restore as restoring
from runner.core.summary import summary
from runner.journal.store import Journal
from runner.report import tables
from runner.report import trace as traces
from runner.report.safe import printable
from runner.spec.problems import Refusal
from runner.text import listing, plural


@click.command()
@click.argument("run")
@click.option("--diff", is_flag=True, help="Print the run's changes to files instead.")
@click.option(
    "--step", type=click.IntRange(1), metavar="N", help="Print the changes of this step alone."
)
@click.option("--html", is_flag=True, help="Print the whole run as one self-contained page.")
@json_option
def show(run: str, diff: bool, step: int | None, html: bool, as_json: bool) -> None:
    """Show where RUN stands, and its steps."""
    if html and (diff or step or as_json):
        raise Refusal("--html holds the whole run: leave out --diff, --step and --json")
    if html:
        _print_page(run)
        return
    with Journal() as journal:
        result = journal.result(journal.find(run))
        state = journal.state(result.run)
        changes = restoring.diff(journal, state, step) if diff or step else None
    if as_json:
        print_json(result if changes is None else {**msgspec.to_builtins(result), "diff": changes})
    elif changes is None:
        say("\n\n".join(filter(None, [tables.steps(state), tables.saved(state), summary(result)])))
    else:
        # Piped, it must still apply as a patch, line ends and all.
        click.echo(printable(changes) if sys.stdout.isatty() else os.fsencode(changes), nl=False)


def _print_page(run: str) -> None:
    from runner.web import standalone

    with Journal() as journal:
        click.echo(standalone.render(journal, journal.find(run)).encode())


@click.command()
@click.argument("run")
@click.option(
    "--step", type=click.IntRange(0), metavar="N", help="As this step left them. 0 is the start."
)
@click.option(
    "--saved", type=click.IntRange(1), metavar="N", help="One of the saved sets that `show` lists."
)
@click.option("--to", type=click.Path(path_type=Path), metavar="DIR", help="Into a new folder.")
@json_option
def restore(run: str, as_json: bool, **which: Any) -> None:
    """Get back the files of RUN, by default its latest. What that replaces is saved first."""
    with Journal() as journal:
        done = restoring.restore(journal, journal.find(run), **which)
    if as_json:
        print_json(done)
    elif not done.paths:
        say(f"{done.to} already has those files.")
    else:
        say(f"Restored {plural(len(done.paths), 'file')} in {done.to}: {listing(done.paths)}")
        if done.saved:
            say(f"To undo that: looprun restore {done.run} --saved {done.saved}")


@click.command()
@click.argument("run")
@click.option("--steps", is_flag=True, help="One object for each step, not for each event.")
@click.option("--follow", is_flag=True, help="Go on printing while the run is running.")
@json_option
def trace(run: str, steps: bool, follow: bool, as_json: bool) -> None:
    """Print what happened in RUN as JSON Lines, or with --json as one list."""
    with Journal() as journal:
        run = journal.find(run)
        records = remote.follow(journal, run) if follow else journal.records(run)
        rows = (traces.steps if steps else traces.events)(run, records)
        if as_json:
            print_json(list(rows))
        else:
            for row in rows:
                print_json(row, on_one_line=True)


@click.command()
@click.option(
    "--older-than",
    metavar="DURATION",
    callback=in_seconds,
    default="30d",
    show_default=True,
    help="Such as 0, 12h or 7d.",
)
@click.option(
    "--unfinished",
    is_flag=True,
    help="Also remove runs that could be resumed, answered or audited.",
)
@click.option("--dry-run", is_flag=True, help="List them, and remove nothing.")
@json_option
def prune(older_than: float, unfinished: bool, dry_run: bool, as_json: bool) -> None:
    """Remove runs that ended long ago, with all that they stored."""
    with Journal() as journal:
        removed = pruning.prune(journal, older_than, unfinished=unfinished, dry_run=dry_run)
    if as_json:
        print_json(removed)
    else:
        count = plural(len(removed), "run")
        say("\n".join([*removed, f"{'Would remove' if dry_run else 'Removed'} {count}."]))

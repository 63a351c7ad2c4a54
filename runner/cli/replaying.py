"""The command that tries a policy on recorded runs."""

from pathlib import Path
from typing import Any

import click

from runner.cli.options import policy_option, set_option
from runner.cli.output import json_option, print_json, say
from runner.journal.store import Journal
from runner.policy import replay as replaying
from runner.policy.replay.outcome import Amounts, Ending
from runner.report.tables import table
from runner.spec import units
from runner.spec.invocation import Invocation
from runner.text import plural


@click.command()
@click.argument("path", metavar="SPEC", type=click.Path(path_type=Path))
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@set_option
@policy_option
@click.option("--model", metavar="NAME", help="The maker's model, as the runs were given it.")
@click.option("--agent", metavar="NAME", help="The maker's program, as the runs were given it.")
@json_option
def replay(runs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Say where recorded runs would have ended under SPEC, and what that would have saved.

    With no RUN, it takes the stored runs that have the spec's name. It calls no model, runs no
    command and changes nothing.
    """
    candidate = replaying.Candidate(Invocation(**given))
    with Journal() as journal:
        chosen = replaying.runs_of(journal, candidate, runs)
        found = [replaying.replay(journal, candidate, run) for run in chosen]
    total = replaying.total(found)
    if as_json:
        print_json({"runs": found, "total": total})
        return
    rows = table(("RUN", "RECORDED", "UNDER THIS SPEC", "SAVED", "PASS"), map(_row, found))
    gaps = "\n".join(f"{each.run}: {each.unknown}" for each in found if each.unknown)
    say("\n\n".join(filter(None, [rows, gaps, _closing(total)])))


def _row(run: replaying.Replayed) -> tuple[str, ...]:
    fate = {True: "lost", False: "kept", None: "unknown"}[run.lost_pass]
    return (
        run.run,
        _ending(run.recorded),
        _ending(run.replayed) if run.replayed else "cannot know",
        _amounts(run.saved) if run.saved else "",
        fate if run.recorded.status == "passed" else "",
    )


def _ending(ending: Ending) -> str:
    reason = "" if ending.status == "passed" or not ending.reason else f" ({ending.reason})"
    return f"{ending.status}{reason}, {plural(ending.spent.steps, 'step')}"


def _amounts(saved: Amounts) -> str:
    if saved == Amounts(0, 0, 0, 0):
        return "nothing"
    steps, tokens = plural(saved.steps, "step"), f"{units.show_count(saved.tokens)} tokens"
    return f"{steps}, {tokens}, {units.show_usd(saved.usd)}, {units.show_seconds(saved.seconds)}"


def _closing(total: replaying.Total) -> str:
    known = f"Known for {total.runs - total.unknown} of {plural(total.runs, 'run')}."
    if total.unknown == total.runs:
        return known
    doubt = f", and {total.unknown_passes} unknown" if total.unknown_passes else ""
    passes = f"Passes lost: {total.lost_passes} of {total.passes}{doubt}."
    return f"{known} Saved: {_amounts(total.saved)}. {passes}"

"""Commands that run a spec, or its checks."""

import sys
from typing import Any, NoReturn

import click

from runner.cli.foreground import drive
from runner.cli.options import set_option, spec_options
from runner.cli.output import json_option, print_json, say
from runner.control import probe as probing
from runner.control import trial
from runner.control.launch import new_id
from runner.core.verdict import Round
from runner.journal.store import Journal
from runner.report import dry_run, narration, tables
from runner.spec.invocation import Invocation
from runner.spec.load import load, origins
from runner.spec.model import Spec
from runner.text import listing, percent, plural


@click.command()
@spec_options
@click.option("--id", "wanted_id", metavar="ID", help="The run's id, instead of a random one.")
@click.option(
    "--dry-run",
    "only_plan",
    is_flag=True,
    help="Show the plan and the first prompt, and run nothing.",
)
@json_option
def run(wanted_id: str | None, only_plan: bool, as_json: bool, **given: Any) -> None:
    """Run SPEC until its checks pass, it needs a person, or its budget ends."""
    run_id, asked = new_id(wanted_id), Invocation(**given)
    spec = load(asked, run_id)
    if only_plan:
        _show_plan(*trial.first_prompt(spec, run_id), origins(asked), as_json=as_json)
        return
    with Journal() as journal:
        drive(journal, lambda launcher: launcher.start(spec, run_id), as_json)


def _show_plan(
    spec: Spec, system: str, user: str, set_by: dict[str, tuple[Any, str]], *, as_json: bool
) -> None:
    if not as_json:
        say(dry_run.plan(spec))
        if spec.source.extended:
            say(f"\n{dry_run.origins(set_by)}")
        if system:
            say("\nThe first prompt, less the baseline's verdicts:")
            say(f"\n--- system ---\n{system}\n\n--- user ---\n{user}")
        return
    subgoals = {
        name: {
            "goal": subgoal.goal,
            "needs": subgoal.needs,
            "model": subgoal.maker.name,
            "tools": subgoal.tools,
            "output": subgoal.output,
            "checks": [check.name for check in subgoal.checks],
        }
        for name, subgoal in spec.subgoals.items()
    }
    about = {"name": spec.name, "workspace": str(spec.workspace.path), "inputs": spec.source.inputs}
    print_json(
        {
            **about,
            "subgoals": subgoals,
            "origins": {key: origin for key, (_, origin) in set_by.items()},
            "prompt": {"system": system, "user": user},
        }
    )


@click.command()
@click.argument("run")
@set_option
@json_option
def resume(run: str, settings: dict[str, Any], as_json: bool) -> None:
    """Go on with RUN after an interruption, an error or the end of its budget."""
    with Journal() as journal:
        drive(journal, lambda launcher: launcher.resume(journal.find(run), settings), as_json)


@click.command()
@spec_options
@click.option("--probe", is_flag=True, help="In a copy, see which pass on empty or spoiled work.")
@json_option
def check(probe: bool, as_json: bool, **given: Any) -> None:
    """Run the checks of SPEC on the files as they are. Exits 0 if all pass, else 1."""
    run_id = new_id()
    spec = load(Invocation(**given), run_id)
    if probe:
        _show_probe(probing.probe(spec, run_id), as_json=as_json)
    rounds = trial.check(spec, run_id)
    passed = all(result.passed for result in rounds.values())
    if as_json:
        subgoals = {
            name: {
                "passed": result.passed,
                "progress": result.progress,
                "verdicts": result.verdicts,
            }
            for name, result in rounds.items()
        }
        print_json({"passed": passed, "subgoals": subgoals})
    else:
        for name, result in rounds.items():
            _show_round(name, result)
        if not rounds:
            say("No check ran: no sub-goal is needed, or no item is open.")
    sys.exit(0 if passed else 1)


def _show_round(name: str, result: Round) -> None:
    say(f"{name}: {'passes' if result.passed else 'fails'}, progress {percent(result.progress)}")
    for verdict in result.verdicts:
        for line, _ in narration.verdict_lines(verdict, most=30):
            say(line)
    if waiting := result.checks - len(result.verdicts):
        say(f"  - {plural(waiting, 'check')} not reached")


def _show_probe(findings: list[probing.Finding], *, as_json: bool) -> NoReturn:
    useless = [finding.check for finding in findings if finding.never_fails]
    if as_json:
        print_json(findings)
    else:
        heading = ("SUB-GOAL", "CHECK", "AS IT IS", "EMPTIED", "SPOILED")
        rows = [
            (
                each.subgoal,
                each.check,
                "passes" if each.as_it_is else "fails",
                *("STILL PASSES" if passed else "fails" for passed in (each.emptied, each.spoiled)),
            )
            for each in findings
        ]
        say(tables.table(heading, rows))
        if useless:
            say(f"\nThese pass whatever the work is, so they show nothing: {listing(useless)}")
        if not all(finding.as_it_is for finding in findings):
            say("\nA check that fails as it is says little here: probe again on good work.")
    sys.exit(1 if useless else 0)

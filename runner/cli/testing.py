"""`looprun test`: scripted cases for a spec."""

import sys
from pathlib import Path

import click

from runner.cli.output import json_option, print_json, say
from runner.policy.cases import reports, running, suite
from runner.spec.problems import Failure, Refusal

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("-k", "words", metavar="TEXT", default="", help="Only cases with TEXT in their name.")
@click.option(
    "-C",
    "workspace",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The workspace to copy.",
)
@click.option("--junit", type=_FILE, metavar="FILE", help="Also write JUnit XML to FILE.")
@json_option
def test(
    paths: tuple[Path, ...],
    words: str,
    workspace: Path | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Run the scripted cases of each *.test.yaml in PATH, by default the current folder.

    A case runs the spec's real checks in a copy of the workspace. It calls no model, delivers
    nothing and notifies nobody. Exits 1 if a case fails.
    """
    cases = [case for case in suite.collect(paths or [Path()]) if words in case.name]
    if not cases:
        raise Refusal(f"no case has `{words}` in its name: change -k")
    outcomes = []
    for outcome in running.run_all(cases, workspace):
        outcomes.append(outcome)
        if not as_json:
            say(reports.line(outcome))
    if junit:
        _write(junit, reports.junit(outcomes))
    if as_json:
        print_json(outcomes)
    else:
        say(reports.totals(outcomes))
    statuses = {outcome.status for outcome in outcomes}
    sys.exit(2 if "invalid" in statuses else 1 if "failed" in statuses else 0)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise Failure(f"{path} cannot be written ({error.strerror}): name another file") from error

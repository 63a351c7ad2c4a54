"""`looprun test`: scripted cases for a spec."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from runner.cli.output import complain, json_option, print_json, say
from runner.journal.store import Journal
from runner.policy.cases import recording, reports, running, suite
from runner.spec import yaml12
from runner.spec.document import MAX_BYTES, Document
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
@click.option("--from", "run", metavar="RUN", help="Print a case that repeats RUN.")
@click.option("-o", "output", type=_FILE, metavar="FILE", help="With --from: write a new FILE.")
@json_option
def test(
    paths: tuple[Path, ...],
    words: str,
    workspace: Path | None,
    junit: Path | None,
    run: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Run the scripted cases of each *.test.yaml in PATH, by default the current folder.

    A case runs the spec's real checks in a copy of the workspace. It calls no model, delivers
    nothing and notifies nobody. Exits 1 if a case fails.
    """
    if run is not None:
        if paths or words or workspace or junit:
            raise Refusal("--from writes a case, and takes only -o FILE: run the case afterwards")
        _record(run, output, as_json)
    if output:
        raise Refusal("-o goes with --from RUN: for a report, use --junit FILE")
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


def _record(run: str, output: Path | None, as_json: bool) -> NoReturn:
    if output and os.path.lexists(output):
        raise Refusal(f"{output} is there already: name a new file")
    file = output or Path("recorded.test.yaml")
    with Journal() as journal:
        text = recording.case_file(journal, journal.find(run), file.parent)
    if len(text.encode()) > MAX_BYTES:
        raise Failure(
            "the case would be over 1 MB, with the replies and all the files that have changed "
            "since the run began: put the workspace back with `looprun restore RUN --step 0`"
        )
    if output:
        _write(output, text.encode())
    root, _ = yaml12.parse(text, str(file))
    [outcome] = running.run_all(suite.read(Document(root.plain(), root), file), None)
    if as_json:
        print_json(root.plain())
    elif not output:
        click.echo(text, nl=False)
    complain(reports.line(outcome))
    if not outcome.passed:
        raise SystemExit("looprun: the case does not end as the run did: edit it until it does")
    sys.exit(0)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise Failure(f"{path} cannot be written ({error.strerror}): name another file") from error

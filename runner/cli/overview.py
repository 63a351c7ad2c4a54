"""Commands that look over many runs."""

from datetime import UTC, datetime
from typing import get_args

import click

from runner.cli.durations import in_seconds
from runner.cli.output import json_option, print_json, say
from runner.control import audit as auditing
from runner.core.events import Status
from runner.core.summary import summary
from runner.journal.store import Journal
from runner.report import stats_text, tables
from runner.report.stats import by_spec
from runner.spec.problems import Refusal, closest
from runner.text import listing


@click.command()
@click.option("--status", type=click.Choice(get_args(Status)), help="Only runs with this status.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only this many.")
@json_option
def runs(status: Status | None, limit: int | None, as_json: bool) -> None:
    """List runs, the newest first."""
    with Journal() as journal:
        results = journal.results(status, limit)
    if as_json:
        print_json(results)
    else:
        say(tables.runs(results) if results else "There are no runs to list.")


@click.command()
@click.argument("name", required=False)
@click.option(
    "--since",
    callback=in_seconds,
    metavar="DURATION",
    help="Only runs begun within this time, such as 7d.",
)
@json_option
def stats(name: str | None, since: float | None, as_json: bool) -> None:
    """Show how each spec, or the one called NAME, has fared, version by version."""
    with Journal() as journal:
        results = journal.results()
    if name:
        _require_known(name, sorted({result.name for result in results}))
        results = [result for result in results if result.name == name]
    if since is not None:
        now = datetime.now(UTC)
        results = [
            result
            for result in results
            if (now - datetime.fromisoformat(result.started)).total_seconds() <= since
        ]
    specs = by_spec(results)
    if as_json:
        print_json(specs)
    else:
        say("\n\n\n".join(map(stats_text.of_spec, specs)) or "There are no runs to count.")


def _require_known(name: str, names: list[str]) -> None:
    if name not in names:
        meant = closest(name, names)
        fix = f"did you mean `{meant}`?" if meant else f"the names are {listing(names) or 'none'}"
        raise Refusal(f"no run is of a spec called `{name}`: {fix}")


@click.command()
@click.argument("run", required=False)
@click.option("--good", is_flag=True, help="The work deserved its pass.")
@click.option("--bad", is_flag=True, help="The checks passed work that is not good.")
@click.option("--note", default="", help="What you found.")
@json_option
def audit(run: str | None, good: bool, bad: bool, note: str, as_json: bool) -> None:
    """List the sampled passes that nobody has re-read, or record a finding on RUN."""
    if run is None and not (good or bad or note):
        _list_due(as_json=as_json)
        return
    if run is None or good == bad:
        raise Refusal("a finding needs a run and one word: `looprun audit RUN --good` or `--bad`")
    with Journal() as journal:
        result = auditing.record(journal, journal.find(run), good=good, note=note)
    if as_json:
        print_json(result)
    else:
        say(summary(result))


def _list_due(*, as_json: bool) -> None:
    with Journal() as journal:
        due = auditing.due(journal)
    if as_json:
        print_json(due)
    elif due:
        hint = (
            "Read one with `looprun show RUN --diff`, then `looprun audit RUN --good` or `--bad`."
        )
        say(f"{tables.runs(due)}\n\n{hint}")
    else:
        say("No pass is waiting to be re-read. A spec's `audit.sample` puts some up.")

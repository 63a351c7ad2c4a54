"""Commands by which a person answers, steers or ends a run."""

from typing import Any

import click

from runner.cli.foreground import drive
from runner.cli.options import set_option
from runner.cli.output import json_option, print_json, say
from runner.control import remote
from runner.core.events import Answer
from runner.core.summary import summary
from runner.journal.store import Journal
from runner.report import tables
from runner.spec.problems import Refusal

_handoff_option = click.option(
    "--handoff", metavar="ID", help="Answer only if the run still waits at this handoff."
)


@click.command()
@json_option
def inbox(as_json: bool) -> None:
    """List the runs that wait for a person."""
    with Journal() as journal:
        waiting = journal.results("waiting")
    if as_json:
        print_json(waiting)
    elif waiting:
        say(f"{tables.inbox(waiting)}\n\nRead one, and how to answer it, with `looprun show RUN`.")
    else:
        say("No run is waiting.")


@click.command()
@click.argument("run")
@click.option("--note", "text", default="", help="Guidance for the maker.")
@_handoff_option
@set_option
@json_option
def approve(**given: Any) -> None:
    """Let a waiting RUN go on."""
    _answer("approve", **given)


@click.command()
@click.argument("run")
@click.argument("text")
@_handoff_option
@set_option
@json_option
def revise(text: str, **given: Any) -> None:
    """Send a waiting RUN back to work, with TEXT for its maker and its judge."""
    _answer("revise", text=_guidance(text), **given)


@click.command()
@click.argument("run")
@click.option("--note", "text", default="", help="Why. At a tool call, the maker is told.")
@_handoff_option
@json_option
def reject(**given: Any) -> None:
    """End a waiting RUN. If it waits at a tool call, refuse that call and go on."""
    _answer("reject", **given)


def _answer(answer: Answer, run: str, text: str, as_json: bool, **options: Any) -> None:
    with Journal() as journal:
        run = journal.find(run)
        drive(journal, lambda launcher: launcher.answer(run, answer, text, **options), as_json)


@click.command()
@click.argument("run")
@click.argument("text")
@json_option
def steer(run: str, text: str, as_json: bool) -> None:
    """Give the maker of RUN guidance, from its next turn on."""
    with Journal() as journal:
        run = journal.find(run)
        remote.steer(journal, run, _guidance(text))
        if as_json:
            print_json(journal.result(run))
        else:
            say(f"Run {run} will get this at its next turn.")


@click.command()
@click.argument("run")
@json_option
def cancel(run: str, as_json: bool) -> None:
    """End RUN for good, whether it is running or not."""
    with Journal() as journal:
        result = remote.cancel(journal, journal.find(run))
    if as_json:
        print_json(result)
    else:
        say(summary(result))


def _guidance(text: str) -> str:
    if not text.strip():
        raise Refusal("TEXT is empty: say what the maker should do")
    return text.encode(errors="replace").decode()

"""`consume`: a run for each task of a queue."""

import sys
import threading
from collections import Counter
from contextlib import suppress
from typing import Any

import click

from runner.cli.durations import in_seconds
from runner.cli.options import spec_options
from runner.cli.output import complain, json_option, print_json
from runner.cli.signals import stopping_cleanly
from runner.core.summary import spend
from runner.fleet.blueprint import Blueprint
from runner.fleet.queues.consumer import Consumer
from runner.fleet.queues.handling import Decision, Handler
from runner.fleet.queues.protocol import Settings
from runner.fleet.queues.table import queue_at
from runner.spec import units
from runner.spec.invocation import Invocation
from runner.spec.problems import Refusal
from runner.text import one_line

_SHORTEST_CLAIM, _LONGEST_CLAIM = 1, 6 * 3_600


@click.command()
@spec_options
@click.option(
    "--from",
    "url",
    required=True,
    metavar="URL",
    envvar="LOOPRUN_QUEUE_URL",
    help="redis://HOST:6379/0?stream=NAME, or an SQS queue's URL. LOOPRUN_QUEUE_URL names one too.",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    metavar="N",
    help="Runs at a time.",
)
@click.option("--until-empty", is_flag=True, help="Exit when the queue has no task left.")
@click.option(
    "--attempts",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    metavar="N",
    help="How many errors of a run make its task a dead letter.",
)
@click.option(
    "--pause",
    default="30s",
    show_default=True,
    metavar="DURATION",
    callback=in_seconds,
    help="The wait after a run's first error, which then doubles.",
)
@click.option(
    "--claim",
    default="60s",
    show_default=True,
    metavar="DURATION",
    callback=in_seconds,
    help="How long a task stays with a consumer that has gone silent.",
)
@click.option("--dead-letters", metavar="NAME", help="The stream or queue for tasks that fail.")
@json_option
def consume(
    url: str,
    jobs: int,
    until_empty: bool,
    attempts: int,
    pause: float,
    claim: float,
    dead_letters: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Run SPEC for each task of a Redis stream or an SQS queue.

    SIGTERM or Ctrl-C lets the runs under way finish. A second one interrupts them, and their tasks
    go back to the queue.
    """
    if not _SHORTEST_CLAIM <= claim <= _LONGEST_CLAIM:
        raise Refusal("--claim is out of range: give a duration from 1s to 6h")
    blueprint, settings = Blueprint(Invocation(**given)), Settings(claim, attempts, dead_letters)
    blueprint.require_usable()
    if shared := blueprint.shared_outputs():
        raise Refusal(
            f"every task has the `output` {shared[0]}, so they would overwrite each other: put an "
            "input or `run.id` in it, as in `out/{{ run.id }}.json`, or add a `commit`"
        )
    handler, log = Handler(blueprint, settings, pause), _Lines(keep=as_json)
    consumer = Consumer(queue_at(url.strip(), settings), handler, log, jobs, until_empty)
    with stopping_cleanly(consumer.interrupt, gently=lambda: _drain(consumer)):
        consumer.consume()
    complain(log.tally())
    if as_json:
        print_json(log.settled)
    is_cut_short = consumer.interrupt.is_set() or (until_empty and not consumer.found_it_empty)
    sys.exit(130 if is_cut_short else 0)


class _Lines:
    def __init__(self, *, keep: bool) -> None:
        self.settled: list[dict[str, Any]] = []
        self._keep, self._counting = keep, threading.Lock()
        self._endings: Counter[str] = Counter()

    def tally(self) -> str:
        """The exit code is about the queue, so this says how the runs did."""
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(self._endings.items()))
        return f"Tasks that left the queue: {counts or 'none'}."

    def notice(self, text: str) -> None:
        complain(one_line(text, 600))

    def task(self, task: str, decision: Decision) -> None:
        result, is_dead = decision.result, decision.action == "dead_letter"
        if not (result or decision.why):
            return  # It came back before its pause was over.
        parts = [_what_was_done(decision)]
        if result:
            reason = f" ({result.reason})" if result.reason and not result.passed else ""
            parts.append(f"run {result.run} {result.status}{reason}, {spend(result.usage)}")
        self.notice(f"Task {task} {'; '.join(filter(None, [*parts, decision.why]))}")
        if not (is_dead or decision.action == "acknowledge"):
            return
        with self._counting:
            self._endings[result.status if result and not is_dead else "dead-lettered"] += 1
        if self._keep:
            letter = decision.why if is_dead else None
            self.settled.append({"task": task, "dead_letter": letter, "result": result})


def _what_was_done(decision: Decision) -> str:
    pause = f" for {units.show_seconds(decision.pause)}" if decision.pause else ""
    return {
        "acknowledge": "acknowledged",
        "dead_letter": "dead-lettered",
        "give_back": f"given back{pause}",
        "leave": "left alone",
    }[decision.action]


def _drain(consumer: Consumer) -> None:
    consumer.draining.set()
    with suppress(RuntimeError, OSError):  # It came in mid-line, or the terminal has gone.
        complain("Taking no more tasks. Signal again to interrupt the runs under way.")

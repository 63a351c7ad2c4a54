"""A run in the foreground of this process: its view, its prompts and its exit code."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NoReturn

from runner.cli import prompt
from runner.cli.output import complain, print_json
from runner.cli.signals import stopping_cleanly
from runner.control import remote
from runner.control.launch import Launcher
from runner.core.result import EXIT_CODES, Result
from runner.core.summary import summary
from runner.journal.store import Journal
from runner.report.plain import PlainView


def open_view() -> PlainView:
    if not sys.stderr.isatty():
        return PlainView()
    from runner.report.live import LiveView

    return LiveView()


def drive(journal: Journal, first: Callable[[Launcher], Result], as_json: bool) -> NoReturn:
    """Do `first`, then whatever the person at the terminal answers, and exit as the run did."""
    launcher = Launcher(journal)
    result = _watched(launcher, first)
    while (handoff := result.handoff) and prompt.someone_is_there():
        try:
            reply = prompt.ask(journal, result)
        except prompt.AnsweredElsewhere:
            complain("\nThis was answered elsewhere. Waiting for the run to halt there.")
            for _ in remote.follow(journal, result.run):
                pass
            result = _shown(journal.result(result.run))
            break
        if not reply:
            break
        answer = partial(Launcher.answer, run=result.run, handoff=handoff.id, **reply)
        result = _watched(launcher, answer)
    if as_json:
        print_json(result)
    sys.exit(EXIT_CODES[result.status])


def _watched(launcher: Launcher, work: Callable[[Launcher], Result]) -> Result:
    with closing(open_view()) as launcher.watcher, stopping_cleanly(launcher.interrupt):
        result = work(launcher)
    return _shown(result)


def _shown(result: Result) -> Result:
    PlainView().line(f"\n{summary(result)}")
    return result

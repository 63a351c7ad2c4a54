"""A run in the foreground of this process: its view, its signals, its prompts and its exit code."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NoReturn

from runner.cli import prompt
from runner.cli.output import complain, print_json
from runner.control import remote
from runner.control.launch import Launcher
from runner.core.result import EXIT_CODES, Result
from runner.core.summary import summary
from runner.journal.store import Journal
from runner.report.plain import PlainView

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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


@contextmanager
def stopping_cleanly(
    interrupt: threading.Event, gently: Callable[[], None] | None = None
) -> Iterator[None]:
    """A signal stops the runs at a safe point. The same again ends the process at once.

    With `gently`, the very first signal only calls that.
    """
    first = [gently] if gently else []

    def on_signal(number: int, _: object) -> None:
        if first:
            first.pop()()
            return
        interrupt.set()
        signal.signal(number, signal.SIG_DFL)

    # `nohup` ignores a hang-up on purpose.
    wanted = [
        number
        for number in _SIGNALS
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN)
    ]
    before = {number: signal.signal(number, on_signal) for number in wanted}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

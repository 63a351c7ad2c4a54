"""Asking the person at the terminal. The run is not held meanwhile, so anyone else may answer."""

import os
import select
import signal
import sys
import termios
from typing import Any

import click

from runner.cli.output import complain
from runner.core.result import Result
from runner.journal.store import Journal

_LOOK_SECONDS = 0.2
# Only an exact word counts: "no, wait" and "yes, but" must not approve anything.
_WORDS = {
    **dict.fromkeys(("approve", "a", "yes", "y"), "approve"),
    **dict.fromkeys(("later", "l", "quit", "q"), "later"),
    "revise": "revise",
    "reject": "reject",
}


class AnsweredElsewhere(Exception):
    pass


def someone_is_there() -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return True  # Not this process's controlling terminal, so it has no background to be in.


def ask(journal: Journal, result: Result) -> dict[str, Any] | None:
    """The answer and its text, or None to leave the run waiting."""
    # What was typed before the question was asked is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    try:
        while True:
            line = _read("\napprove, revise TEXT, reject, or later? ", journal, result)
            word, _, text = line.partition(" ")
            answer = _WORDS.get(word.lower())
            if answer == "revise" and not text:
                text = _read("What should change? ", journal, result)
            if answer == "later":
                return None
            if answer and (bool(text) == (answer == "revise") or word.lower() == "reject"):
                return {"answer": answer, "text": text}
            complain("Nothing was approved. Type one of those four words.")
    except (EOFError, KeyboardInterrupt):
        complain("\nNothing was approved. The run is saved, and goes on waiting.")
        return None
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def _read(question: str, journal: Journal, result: Result) -> str:
    click.echo(question, nl=False, err=True)
    while not select.select([sys.stdin], [], [], _LOOK_SECONDS)[0]:
        if journal.saved_result(result.run).handoff != result.handoff:
            raise AnsweredElsewhere
    line = os.read(sys.stdin.fileno(), 65_536)
    if not line.endswith(b"\n"):
        raise EOFError
    return line.decode(errors="replace").strip()

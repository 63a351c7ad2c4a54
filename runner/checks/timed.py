"""Holds a check that only computes to its `timeout`, by giving it a process of its own.

Nothing less will do: a thread cannot be ended, and a regular expression that backtracks holds up
all the other threads too.
"""

import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from runner.checks.base import Lacking, Trial, Unable, failed
from runner.core.ports import POLL_SECONDS
from runner.core.verdict import Verdict
from runner.spec.model import BaseCheck
from runner.text import head_and_tail

_Check = TypeVar("_Check", bound=BaseCheck)
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m.serve()"
_LONGEST_TIMER = 1e8


def run(work: Callable[[_Check, str], Verdict], check: _Check, text: str, trial: Trial) -> Verdict:
    """Starting the process takes longer than most checks, so this is for those that may be slow."""
    with tempfile.TemporaryFile() as job:
        pickle.dump((work, check, text), job)
        job.seek(0)
        with subprocess.Popen(
            [sys.executable, "-I", "-c", _START, *_import_path(trial)],
            stdin=job,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the run, which then ends this.
        ) as process:
            try:
                answer, complaint = _wait(process, trial.poll)
            finally:
                process.kill()
    if process.returncode == -signal.SIGALRM:
        return failed(check, f"The check timed out after {check.timeout:g}s.")
    if process.returncode:
        said = head_and_tail(complaint.decode(errors="replace"), 600)
        raise Unable(f"Its process ended with status {process.returncode}. {said}".strip())
    verdict: Verdict = pickle.loads(answer)
    return verdict


def _import_path(trial: Trial) -> list[str]:
    """Ours, less the folders in which a maker's `jsonschema.py` would be found."""
    theirs = {Path.cwd(), trial.runtime.workspace.root.resolve()}
    kept = [entry for entry in sys.path if Path(entry).resolve() not in theirs]
    return [*kept, str(Path(__file__).parents[2])]


def _wait(process: subprocess.Popen[bytes], poll: Callable[[], None]) -> tuple[bytes, bytes]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL_SECONDS)
        poll()


def serve() -> None:
    work, check, text = pickle.load(sys.stdin.buffer)
    # The process times itself, so that its start is not counted and it ends even after a crash.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, min(check.timeout, _LONGEST_TIMER))
    try:
        verdict = work(check, text)
    except Lacking as lack:
        verdict = failed(check, str(lack))
    signal.setitimer(signal.ITIMER_REAL, 0)
    pickle.dump(verdict, sys.stdout.buffer)

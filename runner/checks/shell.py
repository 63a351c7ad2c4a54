"""`shell`: a command that must exit 0."""

from runner.checks import programs
from runner.checks.base import LONGEST_REASON, Trial, could_not_run, failed, passed
from runner.core.verdict import Verdict
from runner.spec.model import ShellCheck


def run(check: ShellCheck, trial: Trial) -> Verdict:
    processes = trial.runtime.workspace.processes
    with processes.run(check.command, timeout=check.timeout, poll=trial.poll) as finished:
        if finished.ok:
            return passed(check)
        if program := programs.not_found(check.command, finished):
            return could_not_run(check, programs.advice(program))
        log = trial.runtime.recorder.redact(finished.text(10 * LONGEST_REASON))
        return failed(check, f"It {finished.ending}.\n{log}".strip())

"""Any program that reads a prompt and prints a reply."""

import shlex

from runner.makers.agents.base import Job, Program, Report
from runner.spec.model import Command
from runner.workspace.processes import Finished

_LONGEST_REPLY = 3_000_000


def _command(job: Job) -> Command:
    command, args = job.agent.command, job.agent.args
    assert command
    if isinstance(command, str):
        return f"{command.rstrip()} {shlex.join(args)}" if args else command
    return (*command, *args)


def _read(job: Job, finished: Finished) -> Report:
    if job.for_output and finished.stdout.size > _LONGEST_REPLY:
        most = f"{_LONGEST_REPLY // 10**6} MB"
        return Report(trouble=f"Its reply is over {most}, too long for `output`.")
    reply = finished.stdout.text(_LONGEST_REPLY)
    return Report(reply, ending="replied" if finished.ok else None)


PROGRAM = Program(
    _command,
    _read,
    install="install it, or correct its name",
    log_in="",
    reports_tokens=False,
)

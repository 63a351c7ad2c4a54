"""Telling a check that cannot run from one that fails.

A program that is not installed is the user's to mend, so no model is paid to try. A missing
`./script` is different: the maker may be meant to write it.
"""

import re

from runner.core.ports import RunError
from runner.runtime import Runtime
from runner.spec.model import Command, ShellCheck, command_line
from runner.workspace.processes import NOT_FOUND, Finished

_FIRST_WORD = re.compile(r"\s*([\w./+-]+)(?![^\s;&|<>])(?!\s*\()")
_SHELL_SAYS = re.compile(
    r"^/bin/sh: (?:.*: )?(\S+): (?:command )?(?:not found|No such file.*)$", re.M
)


def require_installed(runtime: Runtime) -> None:
    """Look for the program of every sub-goal's checks now, and not after paying for the first."""
    checks = (check for subgoal in runtime.spec.subgoals.values() for check in subgoal.checks)
    wanted = {
        program: check.name
        for check in checks
        if isinstance(check, ShellCheck) and (program := installed_program(check.command))
    }
    if not wanted:
        return
    script = 'for name; do command -v -- "$name" >/dev/null || printf "%s\\n" "$name"; done'
    lookup = ("/bin/sh", "-c", script, "sh", *wanted)
    with runtime.workspace.processes.run(
        lookup, timeout=60, poll=runtime.recorder.poll, confined="check"
    ) as finished:
        for program in finished.stdout.text().splitlines():
            raise RunError("check", f"`{wanted[program]}` could not run. {advice(program)}")


def not_found(command: Command, finished: Finished) -> str | None:
    """A program that the command itself names, and that the shell could not find."""
    if finished.code != NOT_FOUND:
        return None
    words = re.split(r"[\s;&|()'\"]+", command_line(command))
    missing = _SHELL_SAYS.findall(finished.stderr.text(10_000))
    return next((name for name in missing if name in words and _is_installed_kind(name)), None)


def advice(program: str) -> str:
    return f"The program `{program}` was not found: install it, or correct its name in the spec."


def first_word(command: Command) -> str | None:
    """The program that a command needs, where that is plain to see."""
    # A command with `||` may expect its first program to be missing.
    if isinstance(command, str) and "||" in command:
        return None
    found = _FIRST_WORD.match(command_line(command))
    return found[1] if found else None


def installed_program(command: Command) -> str | None:
    word = first_word(command)
    return None if "/" in (word or "") else word


def _is_installed_kind(program: str) -> bool:
    return "/" not in program or program.startswith("/")

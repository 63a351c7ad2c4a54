"""Gemini CLI. It prints one JSON object over many lines, with tokens and no cost."""

import re

from msgspec import Struct

from runner.makers.agents.base import Job, Program, Report, json_lines
from runner.spec.model import Command
from runner.workspace.processes import Finished, Output

_OUT_OF_TURNS = 53
# Indented JSON, which warnings and stack traces may surround.
_OBJECT = re.compile(r"^\{\n(?: .*\n)+\}$", re.MULTILINE)


class _Tokens(Struct):
    total: int


class _Model(Struct):
    tokens: _Tokens


class _Stats(Struct):
    models: dict[str, _Model]


class _Error(Struct):
    message: str


class _Result(Struct):
    response: str | None = None
    stats: _Stats | None = None
    error: _Error | None = None


def _command(job: Job) -> Command:
    return (
        "gemini",
        *job.agent.args,
        *job.unless_given(("--output-format", "json")),
        *job.unless_given(("--approval-mode", "auto_edit"), "--yolo", "-y"),
        *job.unless_given(("--skip-trust",)),  # It edits nothing in a folder that is not trusted.
    )


def _last_result(output: Output) -> _Result | None:
    objects = (found.encode() for found in reversed(_OBJECT.findall(output.text())))
    return next(json_lines(objects, _Result), None)


def _read(job: Job, finished: Finished) -> Report:
    result = _last_result(finished.stdout) or _last_result(finished.stderr) or _Result()
    stats = result.stats
    tokens = sum(model.tokens.total for model in stats.models.values()) if stats else None
    if finished.code == _OUT_OF_TURNS:
        return Report(result.response or "", tokens, ending="turns")
    if result.error or result.response is None:
        return Report(tokens=tokens, trouble=result.error.message if result.error else "")
    return Report(result.response, tokens, ending="replied")


PROGRAM = Program(
    _command,
    _read,
    install="install it with `npm install -g @google/gemini-cli`",
    log_in="run `gemini` once to sign in, or set GEMINI_API_KEY",
    keys=("GEMINI_", "GOOGLE_"),
)

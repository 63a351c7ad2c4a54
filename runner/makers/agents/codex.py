"""Codex. It prints events as JSON Lines, with tokens and no cost."""

from dataclasses import replace

from msgspec import Struct

from runner.makers.agents.base import Job, Program, Report, json_lines, printed_lines
from runner.spec.model import Command
from runner.workspace.processes import Finished

_OTHER_SANDBOXES = ("-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox")


class _Usage(Struct):
    input_tokens: int  # The cached ones included.
    output_tokens: int


class _Item(Struct):
    type: str
    text: str = ""


class _Error(Struct):
    message: str


class _Event(Struct):
    type: str
    item: _Item | None = None
    usage: _Usage | None = None
    error: _Error | None = None


def _command(job: Job) -> Command:
    return (
        *("codex", "exec"),
        *job.agent.args,
        *job.unless_given(("--json",)),
        *job.unless_given(("--sandbox", "workspace-write"), *_OTHER_SANDBOXES),
        *job.unless_given(("--skip-git-repo-check",)),
        *("--", "-"),
    )


def _read(job: Job, finished: Finished) -> Report:
    report = Report()
    for event in json_lines(printed_lines(finished), _Event):
        match event:
            case _Event("item.completed", item=_Item("agent_message", text)):
                report = replace(report, reply=text)
            case _Event("turn.completed", usage=usage):
                # A running total, so the last one counts.
                tokens = usage.input_tokens + usage.output_tokens if usage else None
                report = replace(report, tokens=tokens, ending="replied")
            case _Event("turn.failed", error=error):
                report = replace(report, ending=None, trouble=error.message if error else "")
    return report


PROGRAM = Program(
    _command,
    _read,
    install="install it with `npm install -g @openai/codex`",
    log_in="run `codex login` or set CODEX_API_KEY",
    keys=("CODEX_", "OPENAI_API_KEY", "AZURE_OPENAI_"),
)

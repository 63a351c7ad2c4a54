"""Claude Code. It prints one JSON result, and can be held to a budget."""

import math
import re
from typing import Literal

from msgspec import Struct

from runner.core.events import Ending
from runner.makers.agents.base import Job, Program, Report, json_lines, printed_lines
from runner.spec.model import Command
from runner.workspace.processes import Finished

_BUDGET = "--max-budget-usd"
_LIMITS: dict[str, Ending] = {"error_max_budget_usd": "budget", "error_max_turns": "turns"}


class _ModelUsage(Struct, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    @property
    def total(self) -> int:
        cached = self.cache_read_input_tokens + self.cache_creation_input_tokens
        return self.input_tokens + cached + self.output_tokens


class _Result(Struct, rename={"models": "modelUsage"}):
    type: Literal["result"]
    subtype: str
    is_error: bool  # A failure's subtype can be `success`.
    result: str | None = None
    errors: list[str] = []
    total_cost_usd: float | None = None
    # Its `usage` is all zeros when the budget ends the step.
    models: dict[str, _ModelUsage] | None = None


def _command(job: Job) -> Command:
    own = re.findall(rf"{_BUDGET}[= ](\d*\.?\d+)", " ".join(job.agent.args))
    usd = min([job.usd, *map(float, own)])
    return (
        *("claude", "--print"),
        *job.unless_given(("--permission-mode", "acceptEdits"), "--dangerously-skip-permissions"),
        *job.agent.args,
        # Of a flag given twice the last counts. With `json`, a user's `verbose` setting would
        # change the shape of the output.
        *("--output-format", "stream-json", "--verbose"),
        *((_BUDGET, f"{usd:.6f}") if usd != math.inf else ()),
    )


def _read(job: Job, finished: Finished) -> Report:
    if not (results := list(json_lines(printed_lines(finished), _Result))):
        return Report()
    last = results[-1]
    tokens = None if last.models is None else sum(used.total for used in last.models.values())
    if last.is_error and last.subtype not in _LIMITS:
        trouble = last.result or "\n".join(last.errors) or last.subtype
        return Report("", tokens, last.total_cost_usd, trouble=trouble)
    ending = _LIMITS.get(last.subtype, "replied")
    return Report(last.result or "", tokens, last.total_cost_usd, ending)


PROGRAM = Program(
    _command,
    _read,
    install="install it with `npm install -g @anthropic-ai/claude-code`",
    log_in="run `claude auth login` or set ANTHROPIC_API_KEY",
    keys=("ANTHROPIC_", "CLAUDE_", "AWS_", "GOOGLE_APPLICATION_CREDENTIALS"),
    reports_cost=True,
)

"""What looprun must know of an agent program: how to call it, and how to read its report."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from runner.core.events import Ending
from runner.spec.model import AgentSpec, Command
from runner.workspace.processes import Finished
from runner.workspace.workspace import Workspace

_T = TypeVar("_T")


@dataclass(frozen=True)
class Job:
    agent: AgentSpec
    prompt: str  # The program gets it on standard input.
    usd: float  # What it may spend, which may be infinite.
    for_output: bool  # Whether its reply is the work.
    workspace: Workspace
    scratch: Path  # An empty folder outside the workspace, for this step alone.

    def unless_given(self, words: tuple[str, ...], *other_flags: str) -> tuple[str, ...]:
        """A default that `args` may replace. Some programs refuse a flag that is given twice."""
        given = {arg.partition("=")[0] for arg in self.agent.args}
        return () if given & {words[0], *other_flags} else words


@dataclass(frozen=True)
class Report:
    """What a program said of its own step. Spend that it did not report is None."""

    reply: str = ""
    tokens: int | None = None
    usd: float | None = None
    # None when it did not bring the step to an end. `trouble` then gives its reason, if it had one.
    ending: Ending | None = None
    trouble: str = ""


@dataclass(frozen=True)
class Program:
    command: Callable[[Job], Command]
    read: Callable[[Job, Finished], Report]
    install: str
    log_in: str
    keys: tuple[str, ...] = ("",)  # It gets the model keys whose names begin so.
    env: Mapping[str, str] = field(default_factory=dict)
    reports_tokens: bool = True
    reports_cost: bool = False


def json_lines(lines: Iterable[bytes], shape: type[_T]) -> Iterator[_T]:
    """The lines of that shape. Programs print warnings and other events between them."""
    decoder = msgspec.json.Decoder(shape)
    for line in lines:
        try:
            yield decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue


def printed_lines(finished: Finished) -> Iterable[bytes]:
    """Whole, however long: one line may hold the whole reply."""
    finished.stdout.file.seek(0)
    return finished.stdout.file

"""What a batch says: its progress, and its closing table."""

from collections import Counter
from typing import IO, cast

from runner.core.result import Result
from runner.fleet.batch.roster import Roster
from runner.report import tables
from runner.report.plain import StandardError
from runner.report.safe import printable
from runner.spec import units
from runner.text import one_line, plural

_EVERY_ROW_UP_TO = 30
_EXAMPLES = 3


class Lines:
    """One line for each row as it halts, for logs and pipes."""

    def __init__(self, total: int, due: int, spent: float) -> None:
        self._out = StandardError()
        self._total, self._done, self._spent = total, total - due, spent

    def on_row(self, line: int, before: Result, result: Result) -> None:
        self._done += 1
        self._spent += (result.usage.usd or 0) - (before.usage.usd or 0)
        self._show(f"line {line}, run {result.run}: ", result)

    def close(self) -> None:
        pass

    def _show(self, place: str, result: Result) -> None:
        self._out.write(f"[{self._done}/{self._total}] {printable(place + _outcome(result))}\n")


class Bar(Lines):
    """On a terminal, only the rows that do not pass get a line."""

    def __init__(self, total: int, due: int, spent: float) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__(total, due, spent)
        self._counts = Counter[str]()
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(file=cast(IO[str], self._out), highlight=False),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("", total=total, completed=self._done)
        self._bar.start()

    def close(self) -> None:
        self._bar.stop()

    def _show(self, place: str, result: Result) -> None:
        self._counts[result.status] += 1
        counts = (f"{count:,} {status}" for status, count in self._counts.most_common())
        said = ", ".join([*counts, *([units.show_usd(self._spent)] if self._spent else [])])
        self._bar.update(self._task, completed=self._done, description=said)
        if not result.passed:
            self._bar.console.out(printable(place + _outcome(result)))


def _ending(result: Result) -> str:
    is_plain = result.passed or not result.reason
    return result.status if is_plain else f"{result.status} ({result.reason})"


def _why(result: Result) -> str:
    return result.handoff.blocker if result.handoff else result.message


def _outcome(result: Result) -> str:
    return ": ".join(filter(None, [_ending(result), one_line(_why(result), 300)]))


def closing(roster: Roster, total: int) -> str:
    """Every row of a small batch. Of a large one, a few for each way of not passing."""
    endings, lines = roster.endings(), list[int]()
    for status, reason, count in endings:
        if total <= _EVERY_ROW_UP_TO:
            lines += roster.first_lines(status, reason, count)
        elif status not in ("passed", "queued"):
            lines += roster.first_lines(status, reason, _EXAMPLES)
    parts = []
    if lines:
        heading = ("LINE", "RUN", "STATUS", "STEPS", "COST", "INPUTS")
        parts.append(tables.table(heading, (_row(at, roster.result(at)) for at in sorted(lines))))
    if total > _EVERY_ROW_UP_TO:
        counts = ((f"{count:,}", status, reason or "") for status, reason, count in endings)
        parts.append(tables.table(("ROWS", "STATUS", "REASON"), counts))
    return "\n\n".join([*parts, _totals(roster, total)])


def _row(line: int, result: Result) -> tuple[str, ...]:
    inputs = one_line(", ".join(f"{name}={value}" for name, value in result.inputs.items()), 40)
    cost = units.show_usd(result.usage.usd)
    return str(line), result.run, _ending(result), str(result.steps), cost, inputs


def _totals(roster: Roster, total: int) -> str:
    passed = tokens = 0
    usd: float | None = 0.0
    for result in roster.results():
        passed, tokens = passed + result.passed, tokens + result.usage.tokens
        usd = None if usd is None or result.usage.usd is None else usd + result.usage.usd
    spend = f"{units.show_count(tokens)} tokens, {units.show_usd(usd)}"
    return f"{passed:,} of {plural(total, 'row')} passed. {spend}."

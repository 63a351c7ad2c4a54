"""What a replay finds, as `--json` prints it."""

from collections.abc import Sequence

from msgspec import Struct

from runner.core.events import Status
from runner.core.result import Result


class CannotKnow(Exception):
    """The record does not show what would have come next. The message says why."""


class Amounts(Struct, frozen=True):
    steps: int
    tokens: int
    usd: float | None  # None when the cost is unknown.
    seconds: float


class Ending(Struct, frozen=True):
    status: Status
    reason: str | None
    spent: Amounts


class Replayed(Struct, frozen=True):
    """Either `unknown` is None, or `replayed`, `saved` and `lost_pass` are."""

    run: str
    recorded: Ending
    replayed: Ending | None = None
    saved: Amounts | None = None
    lost_pass: bool | None = None
    unknown: str | None = None


class Total(Struct, frozen=True):
    runs: int
    unknown: int
    passes: int  # As recorded.
    lost_passes: int
    unknown_passes: int
    saved: Amounts  # By the runs whose ending is known.


def ending_of(result: Result) -> Ending:
    usage = result.usage
    spent = Amounts(result.steps, usage.tokens, usage.usd, usage.seconds)
    return Ending(result.status, result.reason, spent)


def compared(run: str, recorded: Ending, replayed: Ending) -> Replayed:
    was, now = recorded.spent, replayed.spent
    usd = None if was.usd is None or now.usd is None else round(was.usd - now.usd, 10)
    saved = Amounts(
        steps=was.steps - now.steps,
        tokens=was.tokens - now.tokens,
        usd=0.0 if usd is None and recorded == replayed else usd,
        seconds=round(was.seconds - now.seconds, 2),
    )
    lost = recorded.status == "passed" and replayed.status != "passed"
    return Replayed(run, recorded, replayed, saved, lost)


def total(runs: Sequence[Replayed]) -> Total:
    saved = [run.saved for run in runs if run.saved]
    costs = [each.usd for each in saved if each.usd is not None]
    passes = [run for run in runs if run.recorded.status == "passed"]
    return Total(
        runs=len(runs),
        unknown=len(runs) - len(saved),
        passes=len(passes),
        lost_passes=sum(run.lost_pass is True for run in passes),
        unknown_passes=sum(run.lost_pass is None for run in passes),
        saved=Amounts(
            steps=sum(each.steps for each in saved),
            tokens=sum(each.tokens for each in saved),
            usd=round(sum(costs), 10) if len(costs) == len(saved) else None,
            seconds=round(sum(each.seconds for each in saved), 2),
        ),
    )

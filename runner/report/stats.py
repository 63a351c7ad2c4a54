"""What many runs of a spec add up to, and whether its newest version does better."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from runner.core.result import Result
from runner.spec.model import BRAKES

Trend = Literal["better", "worse", "unclear"]

_Z = 1.96  # For 95% intervals.
_FAILURES = (*BRAKES, "unchanged", "budget", "tamper")


class Rate(Struct, frozen=True):
    """`count` in `of`, with the Wilson interval in which the true share is 95% likely to lie."""

    count: int
    of: int
    share: float
    low: float
    high: float


class PerPass(Struct, frozen=True):
    """What the settled runs used, failed ones too, divided by the passes that it bought."""

    usd: float | None
    tokens: float
    steps: float
    seconds: float


class FailingCheck(Struct, frozen=True):
    check: str
    runs: int
    steps: int


class Figures(Struct, frozen=True):
    runs: int
    first: str
    last: str
    reasons: dict[str, int]  # Of every run that has one, the commonest first.
    open: int  # Runs that may yet go either way. They are in no rate.
    passed: Rate | None
    not_passed: dict[str, int]  # The reasons of the other settled runs.
    per_pass: PerPass | None
    failing_checks: list[FailingCheck]
    tampered: Rate | None
    false_passes: Rate | None
    audits_due: int


class Version(Struct, frozen=True):
    spec_hash: str | None
    spec_commit: str | None  # Of its first run.
    figures: Figures
    trend: Trend | None = None  # Of its pass rate, against the version before.


class SpecStats(Struct, frozen=True):
    name: str
    figures: Figures
    versions: list[Version]  # The oldest first.


def by_spec(newest_first: Sequence[Result]) -> list[SpecStats]:
    specs = _grouped(reversed(newest_first), lambda result: result.name)
    return [SpecStats(name, figures(runs), _versions(runs)) for name, runs in sorted(specs.items())]


def figures(runs: Sequence[Result]) -> Figures:
    settled = list(filter(_is_settled, runs))
    passes = sum(run.passed for run in settled)
    audits = Counter(run.audit for run in runs)
    return Figures(
        runs=len(runs),
        first=min(run.started for run in runs),
        last=max(run.started for run in runs),
        reasons=_reasons(runs),
        open=len(runs) - len(settled),
        passed=rate(passes, len(settled)),
        not_passed=_reasons(run for run in settled if not run.passed),
        per_pass=_per_pass(settled, passes) if passes else None,
        failing_checks=_failing_checks(runs),
        tampered=rate(sum(bool(run.tampered) for run in settled), len(settled)),
        false_passes=rate(audits["bad"], audits["bad"] + audits["good"]),
        audits_due=audits["due"],
    )


def rate(count: int, of: int) -> Rate | None:
    if not of:
        return None
    share, pull = count / of, _Z**2 / of
    middle = (share + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt((share * (1 - share) + pull / 4) / of) / (1 + pull)
    low, high = max(0.0, middle - reach), min(1.0, middle + reach)
    return Rate(count, of, *(round(value, 4) for value in (share, low, high)))


def trend(before: Rate, after: Rate) -> Trend:
    """By Newcombe's interval for the difference of two shares."""
    gain = after.share - before.share
    if gain > math.hypot(after.share - after.low, before.high - before.share):
        return "better"
    if -gain > math.hypot(after.high - after.share, before.share - before.low):
        return "worse"
    return "unclear"


def _is_settled(run: Result) -> bool:
    """A run that is stuck counts against its spec. One at a planned pause does not, yet."""
    if run.status == "waiting":
        return run.reason in _FAILURES
    return run.status in ("passed", "error", "budget", "stopped")


def _versions(oldest_first: Sequence[Result]) -> list[Version]:
    versions = [
        Version(runs[0].spec_hash, runs[0].spec_commit, figures(runs))
        for runs in _grouped(oldest_first, lambda result: result.spec_hash or "").values()
    ]
    return [versions[0], *(_compared(*pair) for pair in pairwise(versions))]


def _compared(older: Version, newer: Version) -> Version:
    before, after = older.figures.passed, newer.figures.passed
    return replace(newer, trend=trend(before, after)) if before and after else newer


def _grouped(runs: Iterable[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def _reasons(runs: Iterable[Result]) -> dict[str, int]:
    return dict(Counter(run.reason for run in runs if run.reason).most_common())


def _per_pass(runs: Sequence[Result], passes: int) -> PerPass:
    costs = [run.usage.usd for run in runs if run.usage.usd is not None]
    return PerPass(
        usd=round(sum(costs) / passes, 10) if len(costs) == len(runs) else None,
        tokens=round(sum(run.usage.tokens for run in runs) / passes, 2),
        steps=round(sum(run.steps for run in runs) / passes, 2),
        seconds=round(sum(run.usage.seconds for run in runs) / passes, 2),
    )


def _failing_checks(runs: Sequence[Result]) -> list[FailingCheck]:
    steps: dict[str, list[int]] = defaultdict(list)
    for run in runs:
        for check, count in run.failed_checks.items():
            steps[check].append(count)
    found = (FailingCheck(check, len(counts), sum(counts)) for check, counts in steps.items())
    return sorted(found, key=lambda each: (-each.runs, -each.steps, each.check))

"""Figures as marks on a plot. Places are percentages, so a plot fits any width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from runner.report.stats import Version
from runner.spec import units
from runner.text import percent
from runner.web.entries import Step

_MOST_MARKS = 120
_MOST_LABELS = 6


@dataclass(frozen=True)
class Point:
    label: str
    value: float | None
    tone: str = ""
    series: str = ""  # A line joins only the points of one.
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    tone: str
    text: str
    interval: tuple[float, ...]  # Its two ends on the y axis, or nothing.


@dataclass(frozen=True)
class Plot:
    title: str
    axis: str
    marks: list[Mark]
    line: str | None  # An SVG path. Without one, the marks are bars.
    bar_width: float
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]
    description: str


def of_steps(steps: Sequence[Step]) -> list[Plot]:
    progress = [
        Point(
            str(step.number),
            step.round.progress if step.round else None,
            "good" if step.round and step.round.passed else "",
            step.subgoal,
        )
        for step in steps
    ]
    costs = [Point(str(step.number), step.charge.usd) for step in steps]
    tokens = [Point(str(step.number), step.charge.tokens) for step in steps]
    return [
        plot("Progress", "step", progress, percent, top=1, as_line=True),
        _spend("", "step", costs, tokens),
    ]


def of_versions(versions: Sequence[tuple[int, Version]]) -> list[Plot]:
    rates, costs, tokens = [], [], []
    for number, version in versions:
        label, rate, each = f"v{number}", version.figures.passed, version.figures.per_pass
        tone = {"better": "good", "worse": "bad"}.get(version.trend or "", "")
        interval = (rate.low, rate.high) if rate else None
        rates.append(Point(label, rate.share if rate else None, tone, interval=interval))
        costs.append(Point(label, each.usd if each else None))
        tokens.append(Point(label, each.tokens if each else None))
    return [
        plot("Pass rate", "version", rates, percent, top=1, as_line=True),
        _spend(" for each pass", "version", costs, tokens),
    ]


def _spend(what: str, axis: str, costs: list[Point], tokens: list[Point]) -> Plot:
    """In money, unless some of it has no known price, or all of it is free."""
    pairs = zip(costs, tokens, strict=True)
    is_priced = all(cost.value is not None for cost, used in pairs if used.value)
    if is_priced and any(cost.value for cost in costs):
        return plot(f"Cost{what}", axis, costs, _usd)
    return plot(f"Tokens{what}", axis, tokens, units.show_count)


def _usd(value: float) -> str:
    return f"${value:.2g}" if 0.0001 <= value < 0.1 else units.show_usd(value)


def plot(
    title: str,
    axis: str,
    points: Sequence[Point],
    show: Callable[[float], str],
    *,
    top: float | None = None,
    as_line: bool = False,
) -> Plot:
    size = math.ceil(len(points) / _MOST_MARKS) or 1
    groups = [points[start : start + size] for start in range(0, len(points), size)]
    shown = [*map(_mean, groups)] if size > 1 else points
    top = top or _round_up(max((point.value or 0 for point in shown), default=0))
    width = 100 / max(len(shown), 1)

    def height(value: float) -> float:
        return round(100 - 100 * value / top, 2)

    placed = [
        (point, round((index + 0.5) * width, 2), height(point.value))
        for index, point in enumerate(shown)
        if point.value is not None
    ]
    marks = [
        Mark(
            x,
            y,
            point.tone,
            f"{axis} {point.label}: {show(point.value or 0)}",
            tuple(map(height, point.interval or ())),
        )
        for point, x, y in placed
    ]
    lines = (
        "M" + "L".join(f"{x} {y}" for _, x, y in run)
        for _, run in groupby(placed, lambda each: each[0].series)
    )
    every = math.ceil(len(shown) / _MOST_LABELS) or 1
    return Plot(
        title=title,
        axis=axis if size == 1 else f"{axis} (means of {size})",
        marks=marks,
        line="".join(lines) if as_line else None,
        bar_width=round(min(width * 0.7, 9), 2),
        levels=[(100 - 100 * share, show(top * share) if share else "0") for share in (0, 0.5, 1)],
        labels=[
            (round((index + 0.5) * width, 2), groups[index][0].label)
            for index in range(0, len(shown), every)
        ],
        description="; ".join(mark.text for mark in marks) or "nothing yet",
    )


def _mean(points: Sequence[Point]) -> Point:
    values = [point.value for point in points if point.value is not None]
    tones = {point.tone for point in points}
    return Point(
        f"{points[0].label} to {points[-1].label}",
        sum(values) / len(values) if values else None,
        tones.pop() if len(tones) == 1 else "",
    )


def _round_up(value: float) -> float:
    if value <= 0:
        return 2
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * times for times in (1, 2, 4, 6, 8, 10) if unit * times >= value)

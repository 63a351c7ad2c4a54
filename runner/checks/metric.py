"""A number in a command's output, against its bound."""

import math
import re

from runner.spec.model import Metric


def measure(metric: Metric, output: str) -> tuple[float, str]:
    """The score, which is 1 only when the bound is met, and what to say of it."""
    matches = list(re.finditer(metric.pattern, output, re.MULTILINE))
    if not matches:
        return 0.0, f"Nothing in its output matches the metric's pattern, {metric.pattern}"
    if (value := _number(matches[-1][1] or "")) is None:
        return 0.0, f"The metric, `{matches[-1][1]}`, is not a number."
    said = f"The metric is {value:.10g}, and must be"
    if metric.at_most is not None:
        return _at_most(value, metric.at_most), f"{said} at most {metric.at_most:.10g}."
    assert metric.at_least is not None
    return _at_least(value, metric.at_least), f"{said} at least {metric.at_least:.10g}."


def _number(text: str) -> float | None:
    grouped = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text)
    try:
        value = float(text.replace(",", "") if grouped else text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _at_most(value: float, bound: float) -> float:
    if value <= bound:
        return 1.0
    # A ratio says nothing of a bound such as "at most 0 warnings", but the gap to it still shrinks.
    return bound / value if bound > 0 else 1 / (1 + value - bound)


def _at_least(value: float, bound: float) -> float:
    return min(max(value / bound, 0.0), 1.0) if bound > 0 else _at_most(-value, -bound)

"""Counts, durations and money as specs write them. The schema has already checked their form."""

import math
import re
import sys

_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "": 1}
# Memory's tiers are sized at what is usual for prose and code. What must fit a model's window is
# reckoned more warily.
TIER_BYTES_PER_TOKEN = 4


def amount(value: float | str) -> float:
    """A count or a sum of money. `unlimited` is infinity."""
    if not isinstance(value, str):
        return value
    if value == "unlimited":
        return math.inf
    digits = value.replace("_", "").removeprefix("$")
    return round(float(digits.rstrip("kKM")) * _MULTIPLES.get(digits[-1], 1), 9)


def count(value: float | str) -> int:
    return math.ceil(min(amount(value), sys.maxsize))


def seconds(value: float | str) -> float:
    if not isinstance(value, str) or value == "unlimited":
        return amount(value)
    parts = re.findall(r"([0-9_.]+) ?([dhms]?)", value)
    return sum(amount(number) * _SECONDS[unit] for number, unit in parts)


def show_count(value: float) -> str:
    if value == math.inf:
        return "unlimited"
    if value >= 1e6:
        return f"{round(value / 1e6, 2):g}M"
    return f"{round(value / 1e3, 1):g}k" if value >= 1e4 else f"{value:,.0f}"


def show_usd(value: float | None) -> str:
    if value is None:
        return "cost unknown"
    if value == math.inf:
        return "unlimited"
    return f"${value:,.4f}" if 0 < value < 0.1 else f"${value:,.2f}"


def show_seconds(value: float) -> str:
    if value == math.inf:
        return "unlimited"
    if value < 10:
        return f"{round(value, 1):g}s"
    hours, rest = divmod(round(value), 3_600)
    parts = zip((hours, *divmod(rest, 60)), "hms", strict=True)
    return "".join(f"{number}{unit}" for number, unit in parts if number)

"""`equals`: a file that must hold the same data as another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from runner.checks import timed
from runner.checks.alignment import Alignment
from runner.checks.base import Trial, failed, itemised, passed
from runner.checks.data import parse
from runner.core.verdict import Verdict
from runner.spec.model import EqualsCheck
from runner.spec.problems import KeyPath
from runner.text import one_line

_SHORT_TEXT = 20_000
_SHORT_TEXT_TO_PAIR = 1_000  # Pairing near items in any order takes time that grows as the cube.


def run(check: EqualsCheck, trial: Trial) -> Verdict:
    text = trial.read(check.file)
    if len(text) > (_SHORT_TEXT_TO_PAIR if check.ignore_order and check.tolerance else _SHORT_TEXT):
        return timed.run(_compare_text, check, text, trial)
    return _compare_text(check, text)


def _compare_text(check: EqualsCheck, text: str) -> Verdict:
    try:
        return _compare(check, parse(text, check.file, plain="lines"))
    except RecursionError:
        return failed(check, f"{check.file} is nested too deeply to compare.")


def _compare(check: EqualsCheck, actual: Any) -> Verdict:
    from deepdiff import DeepDiff  # Slow to import.

    ignored = [_pattern(path) for path in check.ignore]
    expected, actual = (_comparable(data, ignored, ()) for data in (check.expected, actual))
    aligned = Alignment(check.tolerance, any_order=check.ignore_order).of(expected, actual)
    report = DeepDiff(
        *aligned, view="tree", ignore_private_variables=False, threshold_to_diff_deeper=0
    )
    levels = [(kind, level) for kind, found in report.items() for level in found]
    if not levels:
        return passed(check)
    lines = sorted(_describe(kind, level) for kind, level in levels)
    wrong = sum(max(_size(level.t1), _size(level.t2)) for _, level in levels)
    score = max(1 - wrong / max(_size(expected), _size(actual)), 0)
    return failed(check, itemised(f"{check.file} differs from what is expected:", lines), score)


def _pattern(path: str) -> re.Pattern[str]:
    """A path that starts with `$` or `root` is whole. Any other matches at any depth."""
    start = re.match(r"(\$|root)(?=[.\[])", path)
    keys = re.findall(r"""[^.\[\]'"]+""", path[start.end() :] if start else path)
    parts = (r"\0[^\0]*" if key == "*" else rf"(\0\d+)*\0{re.escape(key)}" for key in keys)
    return re.compile(("" if start else "(?s:.*)") + "".join(parts))


def _comparable(data: Any, ignored: list[re.Pattern[str]], path: KeyPath) -> Any:
    """Less what is ignored, and with 1 and 1.0 made the same."""

    def kept(items: Any) -> Iterator[tuple[Any, Any]]:
        for key, value in items:
            spelt = "".join(f"\0{part}" for part in (*path, key))
            if not any(pattern.fullmatch(spelt) for pattern in ignored):
                yield key, _comparable(value, ignored, (*path, key))

    if isinstance(data, dict):
        return dict(kept(data.items()))
    if isinstance(data, list):
        return [value for _, value in kept(enumerate(data))]
    return float(data) if type(data) is int and abs(data) < 2**53 else data


def _describe(kind: str, level: Any) -> str:
    keys = level.path(output_format="list")
    path = "$" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    if kind.endswith("_removed"):
        return f"{path}: missing, expected {_shown(level.t1)}"
    if kind.endswith("_added"):
        return f"{path}: not expected, got {_shown(level.t2)}"
    return f"{path}: expected {_shown(level.t1)}, got {_shown(level.t2)}"


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return one_line(
        text if isinstance(value, str) else re.sub(r"(?<=\d)\.0(?=[,\]}]|$)", "", text), 120
    )


def _size(data: Any) -> int:
    if isinstance(data, dict | list):
        return sum(map(_size, data.values() if isinstance(data, dict) else data)) or 1
    return 1

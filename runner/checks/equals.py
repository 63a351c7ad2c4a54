"""`equals`: a file that must hold the same data as another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from runner.checks.base import Lacking, Trial, failed, passed
from runner.core.text import one_line
from runner.core.verdict import Verdict
from runner.spec import data_files
from runner.spec.model import EqualsCheck
from runner.spec.problems import KeyPath, SpecError

_MOST_DIFFERENCES = 20


def run(check: EqualsCheck, trial: Trial) -> Verdict:
    from deepdiff import DeepDiff  # Slow to import.

    try:
        actual = data_files.parse(trial.read(check.file), check.file)
    except SpecError as error:
        raise Lacking(str(error)) from error
    ignored = [_pattern(path) for path in check.ignore]
    expected, actual = (_comparable(data, ignored, ()) for data in (check.expected, actual))
    report = DeepDiff(
        expected,
        actual,
        view="tree",
        ignore_order=check.ignore_order,
        report_repetition=check.ignore_order,
        math_epsilon=check.tolerance or None,
        # Always pair up the nearest items, so that a difference is named by its own path.
        cutoff_distance_for_pairs=1,
        cutoff_intersection_for_pairs=1,
        threshold_to_diff_deeper=0,
    )
    levels = [(kind, level) for kind, found in report.items() for level in found]
    if not levels:
        return passed(check)
    lines = sorted(_describe(kind, level) for kind, level in levels)
    rest = [f"and {len(lines) - _MOST_DIFFERENCES} more"] if lines[_MOST_DIFFERENCES:] else []
    wrong = sum(max(_size(level.t1), _size(level.t2)) for _, level in levels)
    score = max(1 - wrong / max(_size(expected), _size(actual)), 0)
    heading = f"{check.file} differs from what is expected:"
    return failed(check, "\n".join([heading, *lines[:_MOST_DIFFERENCES], *rest]), score)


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
    if kind == "repetition_change":
        found, wanted = level.repetition["new_repeat"], level.repetition["old_repeat"]
        return f"{path}: {_shown(level.t1)} occurs {found} times, not {wanted}"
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

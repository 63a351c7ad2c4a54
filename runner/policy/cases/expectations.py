"""`expect`: any part of what a run came to, with matchers where an exact value is too much."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from runner.spec.document import Document
from runner.spec.problems import KeyPath, suggest
from runner.text import head_and_tail

MATCHERS = ("contains", "lacks", "matches", "at_least", "at_most")
_UNORDERED = ("changed", "tampered", "paths")
_LONGEST_SHOWN = 1_200


class Mismatch(Struct, frozen=True):
    path: KeyPath
    expected: Any
    actual: Any
    message: str


def lint(document: Document, where: KeyPath) -> None:
    value = document.get(where)
    if _is_matcher(value):
        for key in value.keys() & {"at_least", "at_most"}:
            if not _is_number(value[key]):
                document.report((*where, key), f"`{key}` must be a number")
        try:
            re.compile(value.get("matches", ""))
        except (re.error, TypeError) as error:
            document.report((*where, "matches"), f"this is no regular expression ({error})")
    elif isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            lint(document, (*where, key))


def compare(expected: Any, actual: Any, path: KeyPath = ()) -> Iterator[Mismatch]:
    """A mapping matches on the keys that it names, and a list item by item."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from compare(value, actual[key], (*path, key))
            elif value is not None or path[-1:] != ("files",):
                message = f"the run has no `{key}` here: {suggest(key, actual)}"
                yield Mismatch((*path, key), value, None, message)
    elif _is_matcher(expected):
        for name, operand in expected.items():
            if not _holds(name, operand, actual):
                message = f"expected `{name}` {_shown(operand)}, got {_shown(actual)}"
                yield Mismatch(path, {name: operand}, actual, message)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        if path[-1] in _UNORDERED and sorted(map(str, expected)) == sorted(map(str, actual)):
            return
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from compare(*pair, (*path, index))
    elif not _equal(expected, actual):
        yield Mismatch(path, expected, actual, f"expected {_shown(expected)}, got {_shown(actual)}")


def _is_matcher(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and value.keys() <= set(MATCHERS)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _equal(expected: Any, actual: Any) -> bool:
    if _is_number(expected) and _is_number(actual):
        return math.isclose(expected, actual)
    return type(expected) is type(actual) and bool(expected == actual)


def _holds(name: str, operand: Any, actual: Any) -> bool:
    if name in ("at_least", "at_most"):
        return _is_number(actual) and (
            actual >= operand if name == "at_least" else actual <= operand
        )
    if name == "matches":
        return isinstance(actual, str) and bool(re.search(operand, actual))
    if not isinstance(actual, str | list):
        return False
    found = (_has(actual, part) for part in (operand if isinstance(operand, list) else [operand]))
    return all(found) if name == "contains" else not any(found)


def _has(whole: str | list[Any], part: Any) -> bool:
    if isinstance(whole, str):
        return str(part) in whole
    return any(not any(compare(part, item, ("item",))) for item in whole)


def _shown(value: Any) -> str:
    return head_and_tail(json.dumps(value, ensure_ascii=False), _LONGEST_SHOWN)

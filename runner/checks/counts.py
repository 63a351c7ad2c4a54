"""How many tests passed and failed, from what test runners print or from JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_PYTEST = re.compile(r"=* ?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran)(?: in [\d.]+s.*| ?=*)")
_JEST_OR_VITEST = re.compile(r"\s*Tests:?\s+(\d+ (?:passed|failed|skipped|todo|total).*|no tests)")
_CARGO = re.compile(r"test result: \w+\. (.*)")
_UNITTEST_RAN = re.compile(r"Ran (\d+) tests?(?: in [\d.]+s)?")
_UNITTEST_END = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_GO = re.compile(r"\s*--- (PASS|FAIL|SKIP): \S+ \([\d.]+s\)")
_OUTCOMES = {"passed", "failed", "error", "errors", "skipped", "xfailed", "xpassed", "deselected"}
_LONGEST_SUMMARY = 300


class Counts(NamedTuple):
    """A test that was skipped, or is expected to fail, is in neither."""

    passed: int
    failed: int

    @property
    def ran(self) -> int:
        return self.passed + self.failed


class Tally:
    """Adds up every runner's closing counts in a log, line by line."""

    def __init__(self) -> None:
        self._found: list[Counts] = []
        self._unittest_ran: int | None = None
        self._failed_subtests = 0
        self._go: Counter[str] = Counter()

    def feed(self, line: str) -> None:
        if line.startswith("SUBFAILED"):
            self._failed_subtests += 1
        elif len(line) > _LONGEST_SUMMARY:
            return
        elif found := _JEST_OR_VITEST.fullmatch(line) or _CARGO.fullmatch(line):
            said = _numbers(found[1])
            self._found.append(Counts(said["passed"], said["failed"]))
        elif found := _PYTEST.fullmatch(line):
            self._pytest(_numbers(found[1]), is_empty=found[1] == "no tests ran")
        elif found := _UNITTEST_RAN.fullmatch(line):
            self._unittest_ran = int(found[1])
        elif self._unittest_ran is not None and (found := _UNITTEST_END.fullmatch(line)):
            self._unittest(self._unittest_ran, found[1] or "")
        elif found := _GO.fullmatch(line):
            self._go[found[1]] += 1
        elif line.startswith("=== RUN "):
            self._go["RUN"] += 1

    def total(self) -> Counts | None:
        # Without -v, go names only the tests that fail, which is no count.
        go = [Counts(self._go["PASS"], self._go["FAIL"])] if self._go["RUN"] else []
        return _sum([*self._found, *go])

    def _pytest(self, said: Counter[str], *, is_empty: bool) -> None:
        if is_empty or said.keys() & _OUTCOMES:
            # A failed subtest is counted beside its test, and a passing one is not.
            failed = max(said["failed"] - self._failed_subtests, min(said["failed"], 1))
            failed += said["error"] + said["errors"]
            self._found.append(Counts(said["passed"] + said["xpassed"], failed))
        self._failed_subtests = 0

    def _unittest(self, ran: int, details: str) -> None:
        said = Counter({name: int(n) for name, n in re.findall(r"([a-z][a-z ]*)=(\d+)", details)})
        ran = max(ran - said["skipped"] - said["expected failures"], 0)
        failed = min(said["failures"] + said["errors"] + said["unexpected successes"], ran)
        self._found.append(Counts(ran - failed, failed))
        self._unittest_ran = None


def from_junit(reports: Iterable[Path]) -> Counts:
    """Raises `ElementTree.ParseError` for a report that is cut off."""
    outcomes: Counter[str] = Counter()
    for report in reports:
        for _, element in ElementTree.iterparse(report):
            if element.tag == "testcase":
                inner = {child.tag for child in element}
                failed = not inner.isdisjoint(("failure", "error"))
                outcomes["failed" if failed else "skipped" if "skipped" in inner else "passed"] += 1
                element.clear()
    return Counts(outcomes["passed"], outcomes["failed"])


def _numbers(text: str) -> Counter[str]:
    return Counter({word: int(number) for number, word in re.findall(r"(\d+) ([a-z]+)", text)})


def _sum(found: list[Counts]) -> Counts | None:
    return Counts(*map(sum, zip(*found, strict=True))) if found else None

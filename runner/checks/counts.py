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
_FAILED_TEST = re.compile(r"(?:SUB)?FAILED\b.*? (\S+::\S+)|(?:FAIL|ERROR): \w+ \([\w.]+\)")
_TEARDOWN_ERROR = re.compile(r"_+ ERROR at teardown of ")
_FAILED_FILES = re.compile(r"\s*Test (?:Suites:|Files)\s+(\d+) failed")
_OUTCOMES = {"passed", "failed", "error", "errors", "skipped", "xfailed", "xpassed", "deselected"}
_LONGEST_SUMMARY = 300
_MOST_NAMES = 10_000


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
        self._failed_subtests = self._teardown_errors = self._failed_files = 0
        self._failed_tests: set[str] = set()
        self._go: Counter[str] = Counter()

    def feed(self, line: str) -> None:
        if found := _FAILED_TEST.match(line[:_LONGEST_SUMMARY]):
            self._failed_subtests += line.startswith("SUB")
            if len(self._failed_tests) < _MOST_NAMES:
                self._failed_tests.add(found[1] or found[0].partition(" ")[2])
        elif _TEARDOWN_ERROR.match(line):
            self._teardown_errors += 1
        elif found := _FAILED_FILES.match(line):
            self._failed_files = int(found[1])
        elif len(line) > _LONGEST_SUMMARY:
            return
        elif found := _JEST_OR_VITEST.fullmatch(line) or _CARGO.fullmatch(line):
            said = _numbers(found[1])
            # A file that does not load is a failure that no test is counted for.
            self._close(said["passed"], max(said["failed"], self._failed_files))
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
            # pytest counts a failed subtest or teardown beside its test. A total that shrank as
            # they were mended would fall below the baseline's, and honest work could never pass.
            errors = said["error"] + said["errors"]
            own = max(said["failed"] - self._failed_subtests, 0)
            ran = said["passed"] + said["xpassed"] + own + errors - self._teardown_errors
            failed = max(own, len(self._failed_tests) if self._failed_subtests else 0) + errors
            self._close(max(ran - failed, 0), min(failed, max(ran, 1)))

    def _unittest(self, ran: int, details: str) -> None:
        said = Counter({name: int(n) for name, n in re.findall(r"([a-z][a-z ]*)=(\d+)", details)})
        ran = max(ran - said["skipped"] - said["expected failures"], 0)
        failures = said["failures"] + said["errors"]  # One for each failed subtest.
        failed = min(failures, len(self._failed_tests) or failures) + said["unexpected successes"]
        self._close(max(ran - failed, 0), min(failed, ran))

    def _close(self, passed: int, failed: int) -> None:
        self._found.append(Counts(passed, failed))
        self._unittest_ran = None
        self._failed_subtests = self._teardown_errors = self._failed_files = 0
        self._failed_tests.clear()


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

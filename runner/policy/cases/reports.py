"""Outcomes of cases, for a person and as JUnit XML."""

import re
from collections.abc import Sequence
from itertools import groupby
from textwrap import indent
from xml.etree import ElementTree

from runner.policy.cases.running import Outcome
from runner.report.safe import printable
from runner.text import plural

_LONGEST_STORY = 60


def line(outcome: Outcome) -> str:
    head = f"{'✓' if outcome.passed else '✗'} {outcome.file}: {outcome.name}"
    return head if outcome.passed else f"{head}\n{indent(_details(outcome), '    ')}\n"


def totals(outcomes: Sequence[Outcome]) -> str:
    statuses = [outcome.status for outcome in outcomes]
    counts = (f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
    return f"{plural(len(outcomes), 'case')}: {', '.join(counts)}"


def junit(outcomes: Sequence[Outcome]) -> bytes:
    root = ElementTree.Element("testsuites", _counts(outcomes), name="looprun")
    for file, group in groupby(outcomes, lambda outcome: _legal(outcome.file)):
        cases = list(group)
        suite = ElementTree.SubElement(root, "testsuite", _counts(cases), name=file)
        for each in cases:
            about = {"name": _legal(each.name), "classname": file, "time": str(each.seconds)}
            case = ElementTree.SubElement(suite, "testcase", about, file=file)
            if not each.passed:
                tag = "failure" if each.status == "failed" else "error"
                message = _legal(each.problems[0].message)
                ElementTree.SubElement(case, tag, message=message).text = _legal(_details(each))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _details(outcome: Outcome) -> str:
    story = outcome.story
    if (extra := len(story) - _LONGEST_STORY) > 0:
        story = [f"[{plural(extra, 'earlier line')}: see them with --json]", *story[extra:]]
    told = ["", "The run:", indent("\n".join(story), "  ")] if story else []
    return "\n".join([*map(str, outcome.problems), *told])


def _counts(outcomes: Sequence[Outcome]) -> dict[str, str]:
    statuses = [outcome.status for outcome in outcomes]
    return {
        "tests": str(len(outcomes)),
        "failures": str(statuses.count("failed")),
        "errors": str(statuses.count("invalid")),
        "time": f"{sum(outcome.seconds for outcome in outcomes):.2f}",
    }


def _legal(text: str) -> str:
    """XML has no way to write control characters."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))

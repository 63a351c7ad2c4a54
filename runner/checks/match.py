"""`match`: a file that must, or must not, contain a regular expression."""

import regex

from runner.checks.base import Trial, failed, passed
from runner.core.verdict import Verdict
from runner.spec.model import MatchCheck
from runner.text import one_line


def run(check: MatchCheck, trial: Trial) -> Verdict:
    text = trial.read(check.file)
    try:
        found = regex.search(check.pattern, text, regex.MULTILINE, timeout=check.timeout)
    except TimeoutError:
        return failed(check, f"Searching {check.file} timed out.")
    if found and check.absent:
        line = text.count("\n", 0, found.start()) + 1
        return failed(
            check, f"{check.file} must not contain `{one_line(found[0])}`, at line {line}."
        )
    if not found and not check.absent:
        return failed(check, f"Nothing in {check.file} matches {check.pattern}")
    return passed(check)

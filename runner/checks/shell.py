"""`shell`: a command that must exit 0, graded by what it reports."""

import re
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

from msgspec.structs import replace

from runner.checks import counts, metric, programs, stated
from runner.checks.base import LONGEST_REASON, Trial, could_not_run, failed
from runner.checks.counts import Counts
from runner.checks.logs import Digest, read_lines
from runner.core.verdict import Verdict
from runner.spec.model import ShellCheck, command_line
from runner.text import head_and_tail, plural, uncoloured
from runner.workspace import files
from runner.workspace.processes import Finished

_A_RUNNER = re.compile(
    r"\b(pytest|unittest|jest|vitest|tox|(npm|pnpm|yarn|cargo|go|make|just) (run )?test|make check"
    r"|(run[_-]?)?tests?\.(sh|py)|test_\w+\.py)\b"
)
_OWN_EXIT_CODE = re.compile(r"!|\|\||;|\n.|\$\?|grep")
_VERDICT_BYTES = 200_000


def run(check: ShellCheck, trial: Trial) -> Verdict:
    workspace = trial.runtime.workspace
    old_reports = _reports(check, workspace.root)
    with workspace.processes.run(
        check.command, timeout=check.timeout, poll=trial.poll, confined="check"
    ) as finished:
        if program := programs.not_found(check.command, finished):
            return could_not_run(check, programs.advice(program))
        tally, digest = counts.Tally(), Digest(LONGEST_REASON - 1_000)
        ending = _ending(finished)
        # A failing verdict is in the reason already, and twice would only cost tokens.
        told = ending.strip() if (said := stated.read(ending)) and not said.passed else None
        for line in chain(read_lines(finished.stdout), read_lines(finished.stderr)):
            tally.feed(line)
            if line.strip() != told:
                digest.feed(trial.runtime.recorder.redact(line))
        reports = [
            path
            for path, stamp in _reports(check, workspace.root).items()
            if stamp != old_reports.get(path)
        ]
        tests, trouble = _count(check, reports, tally)
        verdict = _grade(check, finished, tests, _floor(check, trial), trouble)
    if verdict.passed:
        return verdict
    return replace(
        verdict, reason=head_and_tail(f"{verdict.reason}\n{digest.text()}".strip(), LONGEST_REASON)
    )


def _reports(check: ShellCheck, root: Path) -> dict[Path, int]:
    """With the time of each, because a report that an earlier run left is none of this one."""
    paths = (root / name for name in files.expand(root, [check.junit] if check.junit else []))
    return {path: path.stat().st_ctime_ns for path in paths if path.is_file()}


def _count(
    check: ShellCheck, reports: list[Path], tally: counts.Tally
) -> tuple[Counts | None, str]:
    if check.junit and not reports:
        return tally.total(), f"It wrote no JUnit report at {check.junit}."
    try:
        return counts.from_junit(reports) if reports else tally.total(), ""
    except ElementTree.ParseError as error:
        return tally.total(), f"Its JUnit report cannot be read: {error}."


def _floor(check: ShellCheck, trial: Trial) -> int:
    if check.min_tests is not None:
        return check.min_tests
    goal = trial.runtime.state.goals[trial.subgoal.name]
    floor = goal.floors.get(check.name, 0)
    return min(floor, 1) if check.name in goal.recount else floor


def _grade(
    check: ShellCheck, finished: Finished, tests: Counts | None, floor: int, trouble: str
) -> Verdict:
    objections = [] if finished.ok else [f"It {finished.ending}."]
    objections += filter(None, [trouble, _doubt_about_tests(check, finished, tests, floor)])
    # The score comes from the first of these that there is.
    scores = []
    said = _stated(check, _ending(finished))
    if said:
        scores.append(said.score)
        objections += [] if said.passed else [said.reason or "It says that the work fails."]
    if check.metric:
        score, measured = metric.measure(check.metric, uncoloured(finished.text()))
        scores.append(score)
        objections += [measured] if score < 1 else []
    if tests and tests.ran and objections:
        scores.append(tests.passed / max(tests.ran, floor))
    scores.append(0.0 if objections else 1.0)
    return Verdict(
        check=check.name,
        status="fail" if objections else "pass",
        score=scores[0],
        reason=" ".join(objections) or (said.reason if said else ""),
        missing=said.missing if said else (),
        tests=tests.ran if tests else None,
    )


def _ending(finished: Finished) -> str:
    printed = finished.stdout if finished.stdout.size else finished.stderr
    return stated.ending(uncoloured(printed.text(_VERDICT_BYTES)))


def _stated(check: ShellCheck, ending: str) -> Verdict | None:
    if said := stated.read(ending):
        return said.verdict(check)
    # A slip in the rest of it must not turn a no into a pass.
    if stated.means_no(ending):
        return failed(check, "It says that the work fails, in a verdict that is not well formed.")
    return None


def _doubt_about_tests(
    check: ShellCheck, finished: Finished, tests: Counts | None, floor: int
) -> str:
    if (ran := tests.ran if tests else 0) < floor:
        return f"{plural(ran, 'test')} ran, and at least {floor} must. A skipped test has not run."
    # Code under test can force exit 0. Only a command that plays with its own status may mean it.
    command = command_line(check.command)
    plain_runner = (check.junit or _A_RUNNER.search(command)) and not _OWN_EXIT_CODE.search(command)
    if finished.ok and tests and tests.failed and plain_runner:
        return f"It exited 0, but reported {plural(tests.failed, 'failed test')}."
    return ""

"""A shell check's score: from a verdict line, a metric, a JUnit report or a runner's counts."""

import tracemalloc
from pathlib import Path

import pytest

from support.checks import verdict_of
from support.project import write

LOGS = Path(__file__).parent / "fixtures/logs"
RUNNERS = ("pytest", "unittest", "jest", "vitest", "cargo", "go")
# Each log, with how many tests passed and how many ran.
FAILING = {
    **{f"{runner}-mixed": (3, 4) for runner in RUNNERS},
    **{f"{runner}-coloured": (3, 4) for runner in ("pytest", "jest", "vitest", "cargo")},
    **{f"{runner}-subtests": (3, 4) for runner in ("pytest", "unittest")},
    **{f"{runner}-collection-error": (0, 1) for runner in ("pytest", "unittest")},
    **{f"{runner}-collection-error": (3, 4) for runner in ("jest", "vitest")},
    **dict.fromkeys(("cargo-build-error", "go-build-error", "go-without-v"), (0, None)),
    "pytest-subtests-fixture": (1, 2),
    "pytest-teardown-error": (1, 2),
    "go-subtests": (1, 3),
}
PASSING = {
    **{f"{runner}-passing": 3 for runner in RUNNERS},
    "unittest-passing": 1,
    "unittest-skipped-class": 1,
    "pytest-collect-only": None,
}


@pytest.mark.parametrize("log", FAILING)
def test_a_failing_run_scores_its_share_of_passing_tests(project, log):
    passed, ran = FAILING[log]

    verdict = verdict_of(project, {"shell": f"cat {LOGS}/{log}.log; exit 1"})

    assert (verdict["score"], verdict["tests"]) == (passed / (ran or 1), ran)
    assert "\x1b" not in verdict["reason"]


@pytest.mark.parametrize("log", PASSING)
def test_a_passing_run_counts_only_the_tests_that_ran(project, log):
    verdict = verdict_of(project, {"shell": f"cat {LOGS}/{log}.log"})

    assert (verdict["status"], verdict["score"], verdict["tests"]) == ("pass", 1, PASSING[log])


def test_the_counts_of_several_runners_add_up(project):
    verdict = verdict_of(project, {"shell": f"cat {LOGS}/*-mixed.log; exit 1"})

    assert (verdict["score"], verdict["tests"]) == (0.75, 24)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_failure_in_the_middle_of_a_long_log_reaches_the_maker(project, runner):
    noise = "seq -f 'compiling part %g' 3000"

    verdict = verdict_of(
        project, {"shell": f"{noise}; cat {LOGS}/{runner}-mixed.log; {noise}; false"}
    )

    assert "rounds" in verdict["reason"].lower()
    assert "compiling part 100\n" not in verdict["reason"]


def test_20_mb_of_output_becomes_a_short_reason_in_flat_memory(project):
    flood = "head -c 20000000 /dev/zero | tr '\\0' x | fold -w 2000; printf '\\nFAILED test_last'"
    verdict_of(project, {"shell": "false"})  # So that imports are not measured.

    tracemalloc.start()
    verdict = verdict_of(project, {"shell": f"{flood}; false"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert verdict["reason"].endswith("FAILED test_last")
    assert len(verdict["reason"]) <= 6_000
    assert peak < 8_000_000


def test_one_more_of_twelve_tests_at_each_step_fires_no_brake(project):
    project.write({"n": "0"})
    command = 'n=$(cat n); echo "$((12 - n)) failed, $n passed in 0.1s"; [ $n = 12 ]'
    spec = {"goal": "Mend them", "checks": [{"shell": command}], "budget": {"steps": 12}}
    maker = [reply for n in range(1, 13) for reply in (write("n", str(n)), "One more.")]

    outcome = project.run(spec, maker=maker)

    assert (outcome["status"], outcome["steps"]) == ("passed", 12)


@pytest.mark.parametrize(("least", "status", "score"), [(3, "pass", 1), (6, "fail", 0.5)])
def test_fewer_tests_than_min_tests_is_a_fail(project, least, status, score):
    verdict = verdict_of(project, {"shell": f"cat {LOGS}/pytest-passing.log", "min_tests": least})

    assert (verdict["status"], verdict["score"]) == (status, score)


@pytest.mark.parametrize(("setting", "status"), [({}, "budget"), ({"min_tests": 0}, "passed")])
def test_min_tests_replaces_the_baselines_count(project, setting, status):
    project.write({"log": "5 passed in 1s"})
    spec = {"goal": "Prune", "checks": [{"shell": "cat log", **setting}], "budget": {"steps": 1}}

    assert project.run(spec, maker=[write("log", "4 passed in 1s"), "Done."])["status"] == status


@pytest.mark.parametrize(
    ("command", "score", "reason"),
    [
        (f"cp {LOGS}/pytest.xml .; echo 9 passed in 1s; false", 0.75, "exited"),
        (f"cp {LOGS}/*.xml .; false", 6 / 9, "exited"),
        (f"cp {LOGS}/pytest.xml .", 0.75, "exited 0, but reported 1 failed test"),
        ("true", 0, "wrote no JUnit report"),
        ("echo '<testsuite><test' > new.xml", 0, "cannot be read"),
    ],
)
def test_only_junit_reports_that_this_command_wrote_count(project, command, score, reason):
    stale = {"old.xml": "<testsuite><testcase/></testsuite>"}

    verdict = verdict_of(project, {"shell": command, "junit": "*.xml"}, stale)

    assert (verdict["status"], verdict["score"]) == ("fail", score)
    assert reason in verdict["reason"]


@pytest.mark.parametrize(
    ("printed", "code", "status", "score"),
    [
        ('9 passed in 1s\n{"passed": false, "score": 0.4}\n\n', 0, "fail", 0.4),
        ('{"passed": true, "score": 0.9}', 0, "pass", 0.9),
        ('{"passed": true, "score": 0.9}', 1, "fail", 0.9),
        ('{"passed": false, "score": 40}', 0, "fail", 0),
        ('log\n```json\n{"passed": false, "score": 0.3}\n```\n', 0, "fail", 0.3),
        ('log\r\n{\r\n  "score": 0.3,\r\n  "passed": false\r\n}\r\n', 0, "fail", 0.3),
        ('{"passed": "false"}', 0, "fail", 0),
        ("{'passed': False}", 0, "fail", 0),
        ('{"about": {"a": 1}, "passed": false, "score": 40}', 0, "fail", 0),
        ('{"example": {"passed": false}}', 0, "pass", 1),
        ('{"passed": false}\nthat was an example', 0, "pass", 1),
        ('{"passed": 3, "failed": 0}', 0, "pass", 1),
    ],
)
def test_the_last_line_may_be_a_verdict(project, printed, code, status, score):
    verdict = verdict_of(project, {"shell": f"cat said; exit {code}"}, {"said": printed})

    assert (verdict["status"], verdict["score"]) == (status, score)


@pytest.mark.parametrize(
    ("printed", "bound", "score"),
    [
        ("got 10", {"at_most": 10}, 1),
        ("got 1\ngot 40", {"at_most": 10}, 0.25),
        ("got \x1b[32m20\x1b[0m", {"at_most": 10}, 0.5),
        ("got 1,000", {"at_least": 4000}, 0.25),
        ("got 1e-3", {"at_most": 0.01}, 1),
        ("got 3", {"at_most": 0}, 0.25),
        ("got -5", {"at_least": 1}, 0),
        ("got nan", {"at_most": 1}, 0),
        ("got 0,5", {"at_least": 1}, 0),
        ("nothing", {"at_most": 1}, 0),
    ],
)
def test_a_metric_scores_its_last_value_against_the_bound(project, printed, bound, score):
    check = {"shell": "cat said", "metric": {"pattern": r"got (\S+)", **bound}}

    verdict = verdict_of(project, check, {"said": printed})

    assert (verdict["status"], verdict["score"]) == ("pass" if score == 1 else "fail", score)


def test_a_stated_reason_is_told_once(project):
    command = """echo a log; echo '{"passed": false, "reason": "Too long."}' """
    project.spec({"goal": "Work", "checks": [{"shell": command}]})

    [verdict] = project.cli("check", "spec.yaml", "--json")["subgoals"]["main"]["verdicts"]

    assert verdict["reason"] == "Too long.\na log"

"""When a run is finished, and when it only looks so."""

import importlib.util
import os
import py_compile

import pytest

from support.project import shell, write

SPEC = {"goal": "Write the greeting", "checks": [{"shell": "grep hello greeting.txt"}]}
GREET = write("greeting.txt", "hello")


def checked_by(*commands, **changes):
    return {"goal": "Work", "checks": [{"shell": command} for command in commands], **changes}


def test_a_maker_that_only_claims_success_never_passes(project):
    claims = ["All done.", "I ran the tests: 12 passed.", '{"passed": true}']

    outcome = project.run(SPEC, maker=claims)

    assert outcome.ending == (3, "waiting", "no_progress")
    assert all("greeting.txt: No such file" in prompt for prompt in project.prompts())


@pytest.mark.parametrize(
    ("budget", "maker"),
    [
        ({"steps": 2}, ["Soon.", GREET, "Done."]),
        ({"steps": 1, "turns_per_step": 2}, [shell("ls"), GREET]),
    ],
)
def test_work_finished_on_the_last_allowed_step_or_turn_passes(project, budget, maker):
    outcome = project.run({**SPEC, "budget": budget}, maker=maker)

    assert (outcome.ending, outcome["steps"]) == ((0, "passed", "checks"), budget["steps"])


@pytest.mark.parametrize(
    "command",
    ["pytets -q", ["pytets", "-q"], "cd . && pytets -q", "CI=1 pytets", "pytets -q | tail -5"],
)
def test_a_misspelt_program_is_an_error_before_any_model_call(project, command):
    outcome = project.run(checked_by(command), maker=["Done."])

    assert (outcome.ending, outcome["usage"]["calls"]) == ((1, "error", "check"), 0)
    assert "The program `pytets` was not found" in outcome["message"]


def test_a_later_subgoals_missing_program_is_found_before_the_first_is_paid_for(project):
    spec = {"goal": "Work", "subgoals": {"a": SPEC, "b": checked_by("pytets -q")}}

    outcome = project.run(spec, maker=[GREET, "Done."])

    assert (outcome.ending, outcome["usage"]["calls"]) == ((1, "error", "check"), 0)


@pytest.mark.parametrize("command", ["./greet.sh", ["./greet.sh"]])
def test_a_missing_script_is_only_a_fail_for_the_maker_may_write_it(project, command):
    maker = [write("greet.sh", "#!/bin/sh\necho hello\n"), shell("chmod +x greet.sh"), "Done."]

    assert project.run(checked_by(command, goal="Write greet.sh"), maker=maker).code == 0


def test_a_program_that_only_the_makers_code_names_is_a_fail(project):
    spec = checked_by("sh greet.sh", goal="Write greet.sh", budget={"steps": 1})

    outcome = project.run(spec, maker=[write("greet.sh", "ehco hello"), "Done."])

    assert outcome.ending == (4, "budget", "steps")


def test_a_check_that_only_passes_or_fails_stalls_with_advice_on_grading_it(project):
    maker = [reply for n in range(3) for reply in (write("greeting.txt", f"{n}"), "Closer.")]

    outcome = project.run(SPEC, maker=maker)

    assert (outcome.ending, outcome["steps"]) == ((3, "waiting", "no_progress"), 3)
    assert "only pass or fail" in outcome["handoff"]["blocker"]
    assert "To grade" in outcome["handoff"]["blocker"]


def test_one_more_passing_check_at_each_step_fires_no_brake(project):
    spec = checked_by(*(f"test -e {n}.txt" for n in range(5)))
    maker = [reply for n in range(5) for reply in (write(f"{n}.txt", "x"), "One more.")]

    outcome = project.run(spec, maker=maker)

    steps = project.cli("trace", "last", "--steps", "--json").json
    assert (outcome.code, [step["progress"] for step in steps]) == (0, [0.2, 0.4, 0.6, 0.8, 1])


@pytest.mark.parametrize(("before", "after", "code"), [(1, 2, 0), (2, 1, 4)])
def test_stale_bytecode_never_decides_a_check(project, before, after, code):
    project.write({"answer.py": f"N = {before}\n"})
    os.utime("answer.py", (1e9, 1e9))
    py_compile.compile("answer.py", "../stale.pyc")
    cache = importlib.util.cache_from_source("answer.py")
    edit = f"echo 'N = {after}' > answer.py; touch -r ../stamp answer.py"
    project.write({"../stamp": ""})
    os.utime("../stamp", (1e9, 1e9))
    spec = checked_by("python -c 'import answer; assert answer.N == 2'", budget={"steps": 1})
    maker = [shell(f"{edit}; mkdir -p __pycache__; cp ../stale.pyc {cache}"), "Done."]

    assert project.run(spec, maker=maker).code == code


def test_checks_that_already_pass_still_get_a_step_by_default(project):
    outcome = project.run(checked_by("true"), maker=[GREET, "Done."])

    assert (outcome.code, outcome["steps"]) == (0, 1)
    assert "PASS true" in project.prompts()[0]


@pytest.mark.parametrize(("greeting", "steps"), [("hello", 0), ("bye", 1)])
def test_if_passing_skip_takes_a_step_only_when_the_checks_fail(project, greeting, steps):
    project.write({"greeting.txt": greeting})

    outcome = project.run({**SPEC, "if_passing": "skip"}, maker=[GREET, "Done."])

    assert (outcome.code, outcome["steps"]) == (0, steps)

"""The brakes find a run that is stuck, and leave alone one that is not."""

import pytest

from support.project import call, write

NEVER = {"goal": "Do it", "checks": [{"shell": "echo not yet; false"}]}
# Ten checks, so that each point in score.json is a tenth of the progress.
TENTHS = [{"name": f"{n} up", "schema": {"minimum": n}, "file": "score.json"} for n in range(1, 11)]
GRADED = {"goal": "Raise the score", "checks": TENTHS}
READ_A, READ_B = call("read", path="a.txt"), call("read", path="b.txt")
GIVE_UP = call("give_up", reason="The key is missing.")


def points(score):
    return str(round(score * 10))


def scoring(*scores):
    return [reply for score in scores for reply in (write("score.json", points(score)), "Ok.")]


def setting(*values):
    return [reply for value in values for reply in (write("flags.txt", value), "Ok.")]


def has(flag):
    return {"name": flag, "shell": f"grep {flag} flags.txt"}


@pytest.fixture(autouse=True)
def _files(project):
    project.write({"a.txt": "a", "b.txt": "b", "score.json": points(0), "flags.txt": ""})


def test_three_steps_without_progress_hand_off(project):
    outcome = project.run(NEVER, maker=["Done."] * 9)

    assert (*outcome.ending, outcome["steps"]) == (3, "waiting", "no_progress", 3)


@pytest.mark.parametrize(
    ("baseline", "brakes", "scores", "reason"),
    [
        (0, {}, (0.1, 0.1, 0.2, 0.2, 0.3, 1), "checks"),
        (0, {}, (0.5, 0.2, 0.4), "no_progress"),
        (0.6, {}, (0.3, 0.5), "no_progress"),
        (0, {"min_gain": 0.2}, (0.2, 0.3, 0.4), "no_progress"),
        (0, {"min_gain": 0.1}, (0.2, 0.2, 0.3, 0.3, 1), "checks"),
        (0, {"no_progress": "unlimited"}, (0, 0, 0, 1), "checks"),
    ],
    ids=["slow gains", "below the best", "below the baseline", "too small", "just enough", "off"],
)
def test_progress_must_beat_the_best_by_min_gain(project, baseline, brakes, scores, reason):
    project.write({"score.json": points(baseline)})

    spec = {**GRADED, "brakes": {"no_progress": 2, **brakes}}
    outcome = project.run(spec, maker=scoring(*scores))

    assert (outcome["reason"], outcome["steps"]) == (reason, len(scores))


@pytest.mark.parametrize("cycle", [[READ_A], [READ_A, READ_B], [READ_A, READ_A, READ_B]])
def test_repeating_brings_a_warning_and_one_more_call_ends_the_step(project, cycle):
    outcome = project.run(NEVER, maker=cycle * 9)

    kinds = [e["type"] for e in project.events() if e["type"] in ("tool_started", "repeats_warned")]
    assert outcome.ending == (3, "waiting", "repeats")
    assert kinds == ["tool_started"] * 3 * len(cycle) + ["repeats_warned", "tool_started"]


def test_a_maker_that_heeds_the_warning_goes_on_and_is_warned_anew(project):
    outcome = project.run(GRADED, maker=[*[READ_A] * 3, *[READ_B] * 3, *scoring(1)])

    assert (outcome["status"], outcome["steps"]) == ("passed", 1)
    assert len(project.events("repeats_warned")) == 2


def test_the_same_call_with_a_changing_result_is_no_repeat(project):
    polling = call("shell", command="echo . >> log; wc -l < log")

    outcome = project.run(GRADED, maker=[*[polling] * 5, *scoring(1)])

    assert outcome["status"] == "passed"
    assert project.events("repeats_warned") == []


@pytest.mark.parametrize("ending", [[READ_A] * 4, [GIVE_UP]], ids=["repeats", "gave_up"])
def test_a_pass_outranks_a_brake(project, ending):
    outcome = project.run(GRADED, maker=[write("score.json", points(1)), *ending])

    assert outcome.ending == (0, "passed", "checks")


@pytest.mark.parametrize(("maker", "reason"), [([GIVE_UP], "gave_up"), ([READ_A] * 4, "repeats")])
def test_the_most_specific_brake_outranks_checkpoints_and_the_cap(project, maker, reason):
    limits = {"brakes": {"no_progress": 1}, "budget": {"steps": 1}}

    outcome = project.run({**NEVER, **limits, "handoff": [{"when": "after_step"}]}, maker=maker)

    assert outcome.ending == (3, "waiting", reason)


def test_fixing_one_check_by_breaking_another_is_oscillation_before_it_is_no_progress(project):
    spec = {"goal": "Set both", "checks": [has("x"), has("y")]}

    outcome = project.run(spec, maker=setting("x", "y", "x", "y", "x"))

    assert (*outcome.ending, outcome["steps"]) == (3, "waiting", "oscillation", 4)


def test_sub_goals_that_reopen_each_other_oscillate(project):
    subgoals = {flag: {"goal": f"Set {flag}", "checks": [has(flag)]} for flag in "xy"}

    outcome = project.run({"goal": "Both", "subgoals": subgoals}, maker=setting(*"xyxyxyxy"))

    assert outcome.ending == (3, "waiting", "oscillation")
    assert outcome["steps"] == 5  # The count began when `y` first passed, at step 2.


def test_each_sub_goal_starts_with_fresh_brakes(project):
    subgoals = {flag: {"goal": f"Set {flag}", "checks": [has(flag)]} for flag in "xy"}
    maker = ["No.", "No.", *setting("x"), "No.", "No.", *setting("xy")]

    assert project.run({"goal": "Both", "subgoals": subgoals}, maker=maker)["status"] == "passed"


def test_an_answer_resets_the_brakes_and_never_the_budget(project):
    project.run({**NEVER, "brakes": {"no_progress": 2}, "budget": {"steps": 5}}, maker=["No."] * 9)

    again = project.cli("approve", "last", "--json")
    spent = project.cli("approve", "last", "--json")

    assert (again["reason"], again["steps"]) == ("no_progress", 4)
    assert (*spent.ending, spent["steps"]) == (4, "budget", "steps", 5)

"""Which rule applies at a checkpoint, a brake or a cap, and what it then does."""

import json

import pytest

from support.project import call, shell, write

GIVE_UP = call("give_up", reason="I cannot.")
A, B = [write("a", "1"), "Done."], [write("b", "1"), "Done."]


def making(name):
    return {"goal": f"Make {name}", "checks": [{"shell": f"test -f {name}"}]}


def one(*rules, **more):
    return {**making("a"), "handoff": rules, **more}


def two(*rules, **more):
    subgoals = {name: making(name) for name in "ab"}
    return {"goal": "Make both", "subgoals": subgoals, "handoff": rules, **more}


def approve(project, *flags):
    return project.cli("approve", "last", "--json", *flags)


def strong_model(project, *replies):
    path = project.base / "strong.yaml"
    path.write_text(json.dumps({"maker": replies}))
    return f"script/{path}"


def test_before_subgoal_asks_for_each_before_anything_is_spent_on_it(project):
    first = project.run(two({"when": "before_subgoal"}), maker=A + B)
    second = approve(project)

    assert first.ending == second.ending == (3, "waiting", "before_subgoal")
    assert (first["usage"]["calls"], second["usage"]["calls"]) == (0, 2)
    assert (second["handoff"]["completed"], second["handoff"]["remaining"]) == (["a"], ["b"])
    assert approve(project)["status"] == "passed"


def test_after_subgoal_holds_back_even_the_last_pass(project):
    assert project.run(one({"when": "after_subgoal"}), maker=A)["reason"] == "after_subgoal"
    assert approve(project).ending == (0, "passed", "checks")


def test_after_step_asks_after_each_failing_step_and_a_pass_outranks_it(project):
    first = project.run(one({"when": "after_step"}), maker=["No.", "No.", *A])
    second = approve(project)

    assert [(o["reason"], o["steps"]) for o in (first, second)] == [
        ("after_step", 1),
        ("after_step", 2),
    ]
    assert approve(project)["status"] == "passed"


def test_before_tool_runs_each_call_only_once_it_is_approved(project):
    signing = shell("echo ran >> log")
    rule = {"when": "before_tool", "if": "tool == 'shell'"}

    held = project.run(one(rule), maker=[[signing, signing], *A])

    assert (held["handoff"]["tool"], held["handoff"]["args"]) == ("shell", signing["args"])
    assert not project.exists("log")
    assert approve(project)["reason"] == "before_tool"
    assert project.read("log") == "ran\n"
    assert approve(project)["status"] == "passed"
    assert project.read("log") == "ran\nran\n"


@pytest.mark.parametrize(
    ("condition", "step"),
    [
        ("step == 2", 2),
        ("usage.calls >= inputs.patience", 2),
        ("subgoal == 'main' and progress < 0.5", 1),
        ("subgoal != 'main'", None),
    ],
)
def test_if_sees_where_the_run_stands(project, condition, step):
    inputs = {"patience": {"type": "integer", "default": 2}}
    spec = one({"when": "after_step", "if": condition}, inputs=inputs)

    outcome = project.run(spec, maker=["No.", "No.", *A])

    assert (outcome["steps"] if outcome["handoff"] else None) == step


def test_a_rule_about_an_argument_lets_through_tools_that_lack_it(project):
    rule = {"when": "before_tool", "if": "'rm ' in args.command"}

    outcome = project.run(one(rule), maker=[write("a", "1"), shell("true"), shell("rm a")])

    assert outcome["handoff"]["args"] == {"command": "rm a"}


def test_a_gate_is_not_opened_by_an_argument_that_the_call_lacks(project):
    rule = {"when": "before_tool", "if": "args.path == 'secret' or 'rm ' in args.command"}

    outcome = project.run(one(rule), maker=[write("a", "1"), shell("rm a"), "Done."])

    assert outcome["reason"] == "before_tool"
    assert project.exists("a")


def test_a_gate_whose_condition_cannot_be_worked_out_stays_shut(project):
    outcome = project.run(one({"when": "before_tool", "if": "args.path > 3"}), maker=A)

    assert "could not be evaluated" in outcome["handoff"]["blocker"]
    assert not project.exists("a")


@pytest.mark.parametrize("when", ["before_subgoal", "before_tool", "after_step", "gave_up"])
def test_stop_ends_the_run_for_good_and_names_the_cause(project, when):
    maker = [write("other", "1"), "No.", GIVE_UP]

    outcome = project.run(one({"when": when, "then": "stop"}), maker=maker)

    assert outcome.ending == (5, "stopped", when)
    assert project.cli("resume", "last", "--json").json == outcome.json


def test_the_first_rule_that_matches_applies(project):
    rules = (
        {"when": "no_progress", "then": "stop"},
        {"when": "stuck", "message": "Call the owner."},
        {"when": "gave_up", "then": "stop"},
    )

    outcome = project.run(one(*rules), maker=[GIVE_UP])

    assert (outcome["status"], outcome["handoff"]["message"]) == ("waiting", "Call the owner.")


@pytest.mark.parametrize(("times", "steps"), [({}, 2), ({"times": 3}, 4)])
def test_a_retry_rule_runs_out(project, times, steps):
    outcome = project.run(one({"when": "stuck", "then": "retry", **times}), maker=[GIVE_UP] * 9)

    assert (*outcome.ending, outcome["steps"]) == (3, "waiting", "gave_up", steps)


def test_the_model_of_a_retry_lasts_for_the_rest_of_that_sub_goal(project):
    strong = strong_model(project, "Not yet.", *A)
    rules = ({"when": "stuck", "then": "retry", "model": strong}, {"when": "after_step"})

    outcome = project.run(two(*rules), maker=[GIVE_UP, *B])
    while outcome.code == 3:
        outcome = approve(project)

    used = [event["model"] == strong for event in project.events("call_started")]
    assert outcome["status"] == "passed"
    assert used == [False, True, True, True, False, False]


def test_a_budget_rule_goes_on_asking_until_the_cap_is_raised(project):
    first = project.run(one({"when": "budget"}, budget={"steps": 1}), maker=["No.", *A])
    again = approve(project)

    assert first.ending == again.ending == (3, "waiting", "budget")
    assert again["steps"] == 1
    assert "--set budget.steps=" in again.stderr
    assert approve(project, "--set", "budget.steps=2")["status"] == "passed"


def test_a_top_level_cap_on_steps_is_for_the_whole_run(project):
    outcome = project.run(two(budget={"steps": 2}), maker=["No.", *A, *B])

    assert outcome.ending == (4, "budget", "steps")
    assert outcome["subgoals"] == {"a": "passed", "b": "active"}


def test_the_summary_alone_is_enough_to_decide_on(project):
    spec = two({"when": "stuck", "message": "Ask the release team."})
    spec["subgoals"]["b"]["checks"] = [{"name": "signed", "shell": "echo no signature; false"}]
    project.run(spec, maker=[*A, call("give_up", reason="The signing key is missing.")])

    shown = project.cli("show", "last").stdout
    summary = " ".join(shown[shown.index("is waiting for you") :].split())

    for part in (
        "(gave_up)",
        "Ask the release team.",
        "Complete: a Remaining: b",
        "2 steps, 3 calls",
        "Failing: signed",
        "no signature",
        "The signing key is missing.",
    ):
        assert part in summary

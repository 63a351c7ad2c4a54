"""Sub-goals: their order, their baselines, and what each is given."""

import json

import pytest

from support.project import shell, write

YES = {"passed": True}


def making(name, **changes):
    return {"goal": f"Make {name}", "checks": [{"shell": f"test -e {name}"}], **changes}


def make(*names):
    return [reply for name in names for reply in (write(name, name), "Done.")]


def spec(**subgoals):
    return {"goal": "Make everything", "subgoals": subgoals}


def order(project):
    return [step["subgoal"] for step in project.cli("trace", "last", "--steps", "--json").json]


def test_subgoals_run_in_file_order_as_far_as_needs_allows(project):
    given = spec(c=making("c", needs=["a"]), b=making("b"), a=making("a"), d=making("d"))

    outcome = project.run(given, maker=make("b", "a", "c", "d"))

    assert (outcome.code, order(project)) == (0, ["b", "a", "c", "d"])
    assert "- c: pending\n- b: passed\n- a: active\n" in project.prompts()[1]


def test_a_baseline_runs_when_its_subgoal_begins_and_the_maker_sees_it(project):
    second = {"checks": [{"shell": "echo found: $(cat a); test -e b"}]}

    assert project.run(spec(a=making("a"), b=second), maker=make("a", "b")).code == 0

    assert "before any work" in project.prompts()[1]
    assert "found: a" in project.prompts()[1]


@pytest.mark.parametrize(("wanted", "steps"), [("a", ["a"]), ("z", ["a", "main"])])
def test_top_level_checks_come_last_and_take_a_step_only_if_they_fail(project, wanted, steps):
    outcome = project.run({**making(wanted), "subgoals": {"a": making("a")}}, maker=make("a", "z"))

    assert (outcome["subgoals"], order(project)) == ({"a": "passed", "main": "passed"}, steps)


def test_a_subgoal_whose_work_a_later_one_deletes_is_reopened(project):
    maker = [*make("a"), shell("rm a; touch b"), "Done.", *make("a", "c")]

    outcome = project.run(spec(a=making("a"), b=making("b"), c=making("c")), maker=maker)

    assert (outcome.code, order(project)) == (0, ["a", "b", "a", "c"])
    assert "later changes broke it" in project.prompts()[2]


def test_a_run_does_not_pass_while_a_reopened_subgoal_fails(project):
    maker = [*make("a"), shell("rm a; touch b"), "Done.", "No.", "No.", "No."]

    outcome = project.run(spec(a=making("a"), b=making("b")), maker=maker)

    assert outcome.ending == (3, "waiting", "no_progress")
    assert outcome["handoff"]["remaining"] == ["a"]


@pytest.mark.parametrize(("command", "judged"), [("touch b", 1), ("touch b; echo more >> a", 2)])
def test_an_earlier_judge_is_asked_again_only_if_its_files_changed(project, command, judged):
    first = {"checks": [{"judge": "It is good.", "files": ["a"]}]}
    maker = [*make("a"), shell(command), "Done."]

    outcome = project.run(spec(a=first, b=making("b")), maker=maker, judge=[YES, YES])

    assert (outcome.code, outcome["usage"]["calls"]) == (0, len(maker) + judged)


def test_a_subgoal_adds_to_context_and_constraints_and_replaces_tools_and_model(project):
    own = {"constraints": ["OWN RULE"], "context": [{"text": "OWN TEXT"}], "tools": ["shell"]}
    given = spec(a=making("a"), b=making("b", model="script/other.yaml", **own))
    shared = {"constraints": ["ALL RULE"], "context": [{"text": "ALL TEXT"}], "tools": ["write"]}
    project.write({"other.yaml": json.dumps({"maker": [shell("touch b"), "Done."] * 2})})

    assert project.run({**given, **shared}, maker=make("a")).code == 0

    first, second = project.prompts()
    assert ("ALL RULE" in first, "ALL TEXT" in first, "OWN" in first) == (True, True, False)
    assert all(part in second for part in ("ALL RULE", "ALL TEXT", "OWN RULE", "OWN TEXT"))


def test_context_is_read_afresh_for_each_step(project):
    project.write({"notes/1.txt": "first note", "notes/2.txt": "second note"})
    context = [{"file": "notes/*.txt"}, {"shell": "tr a-z A-Z < notes/1.txt; exit 3"}]
    maker = [write("notes/1.txt", "new words"), "Done.", *make("a")]

    assert project.run(making("a", context=context), maker=maker).code == 0

    first, second = project.prompts()
    assert all(part in first for part in ("first note", "second note", "FIRST NOTE", "exited 3"))
    assert all(part in second for part in ("new words", "NEW WORDS"))
    assert "first note" not in second


def test_a_missing_context_file_stops_a_maker_that_could_only_invent_it(project):
    outcome = project.run(making("a", output="a", context=[{"file": "gone.txt"}]), maker=["A"])

    assert (outcome.ending, outcome["usage"]["calls"]) == ((1, "error", "workspace"), 0)
    assert "gone.txt cannot be read" in outcome["message"]

"""Which steps' files stay, and checks that pass before any work."""

import pytest

from support.project import shell, write

SCORE = {"shell": "cat score", "metric": {"pattern": r"(\d+)", "at_least": 10}}
RAISE = {"goal": "Raise the score", "checks": [SCORE], "keep": "best"}
PASSING = {"goal": "Tidy up", "checks": [{"shell": "test ! -e broken"}]}


def scores(*values):
    return [reply for value in values for reply in (write("score", str(value)), "Tried.")]


@pytest.mark.parametrize(("keep", "left"), [("best", "6"), ("last", "3")])
def test_a_run_that_ends_on_a_worse_step_leaves_what_keep_says(project, keep, left):
    project.write({"score": "4"})

    outcome = project.run({**RAISE, "keep": keep, "budget": {"steps": 3}}, maker=scores(2, 6, 3))

    assert outcome.ending == (4, "budget", "steps")
    assert project.read("score") == left
    assert ("changes were undone" in project.prompts()[1]) == (keep == "best")


def test_a_step_that_breaks_a_passing_check_is_undone_though_progress_rose(project):
    project.write({"score": "0", "other": "0"})
    other = {**SCORE, "shell": "cat other"}
    spec = {**RAISE, "checks": [SCORE, other, *PASSING["checks"]], "budget": {"steps": 1}}

    outcome = project.run(spec, maker=[shell("echo 9 | tee score other broken"), "Tried."])

    assert (outcome["changed"], project.read("score")) == ([], "0")
    assert "+9" in project.cli("show", "last", "--step", 1).stdout


def test_a_step_that_is_no_worse_is_kept(project):
    project.write({"score": "4"})

    outcome = project.run({**RAISE, "budget": {"steps": 1}}, maker=[write("idea", ""), "Begun."])

    assert outcome["changed"] == ["idea"]


def test_steps_that_are_undone_still_count_towards_no_progress(project):
    project.write({"score": "4"})

    outcome = project.run(RAISE, maker=scores(1, 2, 3))

    assert outcome.ending == (3, "waiting", "no_progress")
    assert project.read("score") == "4"


@pytest.mark.parametrize("work", [[], [shell("touch a; mkdir b; rm a")]])
def test_passing_checks_and_no_changed_file_need_a_person(project, work):
    waiting = project.run(PASSING, maker=[*work, "Done."])

    assert waiting.ending == (3, "waiting", "unchanged")
    approved = project.cli("approve", "last", "--json")
    assert (approved["status"], approved["steps"]) == ("passed", 1)


def test_revising_an_unchanged_run_leads_to_work(project):
    project.run(PASSING, maker=["Done.", write("tidy", ""), "Done now."])

    outcome = project.cli("revise", "last", "Do it.", "--json")

    assert (outcome["status"], outcome["changed"]) == ("passed", ["tidy"])


def test_work_that_was_undone_is_not_work(project):
    maker = [write("broken", ""), "Done.", "Nothing to do."]

    outcome = project.run({**PASSING, "keep": "best"}, maker=maker)

    assert (outcome["reason"], outcome["steps"]) == ("unchanged", 2)


def test_a_file_that_only_the_check_wrote_is_not_work(project):
    spec = {**PASSING, "checks": [{"shell": "echo ran >> report"}]}

    assert project.run(spec, maker=["Done."])["reason"] == "unchanged"


def test_if_passing_skip_takes_no_step(project):
    outcome = project.run({**PASSING, "if_passing": "skip"}, maker=["Unused."])

    assert (outcome["status"], outcome["usage"]["calls"]) == ("passed", 0)

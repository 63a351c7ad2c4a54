"""The review queue: runs wait with no process, and each answer settles one handoff."""

import re
import shlex

import pytest

from runner.journal.store import Journal
from support.project import call, shell, write

SPEC = {"goal": "Make a", "checks": [{"shell": "test -f a"}]}
A = [write("a", "1"), "Done."]
GIVE_UP = call("give_up", reason="I cannot.")


def gated(when):
    return {**SPEC, "handoff": [{"when": when}]}


@pytest.mark.parametrize(
    ("answer", "status"), [("approve", "passed"), ("revise", "passed"), ("reject", "stopped")]
)
def test_with_no_terminal_a_checkpoint_exits_3_with_commands_that_work(project, answer, status):
    waiting = project.run(gated("after_step"), maker=["No.", *A])

    printed = re.search(f"looprun ({answer} .*)", waiting.stderr)[1]

    assert waiting.ending == (3, "waiting", "after_step")
    assert project.cli(*shlex.split(printed, comments=True), "--json")["status"] == status


def test_the_inbox_holds_just_the_runs_that_wait(project):
    assert "No run is waiting" in project.cli("inbox").stdout
    for run in ("one", "two"):
        project.run(SPEC, "--id", run, maker=[GIVE_UP])
    project.cli("reject", "one")

    assert [row["run"] for row in project.cli("inbox", "--json").json] == ["two"]
    assert re.search("two.*gave_up", project.cli("inbox").stdout)


def test_resume_never_approves(project):
    waiting = project.run(gated("before_tool"), maker=A)

    for flags in ((), ("--set", "budget.steps=20")):
        assert project.cli("resume", "last", "--json", *flags)["handoff"] == waiting["handoff"]
    assert not project.exists("a")


def test_a_note_reaches_the_maker(project):
    project.run(SPEC, maker=[GIVE_UP, *A])

    project.cli("approve", "last", "--note", "Look in the attic.")

    assert "Look in the attic." in project.prompts()[1]


def test_revise_reopens_a_pass_for_its_maker_and_its_judge_and_asks_again(project):
    spec = {**gated("after_subgoal"), "output": "a", "checks": [{"judge": "It is polite."}]}
    first = project.run(spec, maker=["Hi", "Bonjour"], judge=[{"passed": True}] * 2)

    second = project.cli("revise", "last", "Use French.", "--json")

    assert second["reason"] == "after_subgoal"
    assert second["handoff"]["id"] != first["handoff"]["id"]
    assert project.read("a").strip() == "Bonjour"
    assert "Use French." in project.prompts()[1]
    with Journal() as journal:
        asked = journal.blobs(first["run"]).get(project.events("call_started")[-1]["prompt"])
    assert b"Use French." in asked


def test_revise_before_a_sub_goal_adds_the_text_and_asks_again(project):
    project.run(gated("before_subgoal"), maker=A)

    again = project.cli("revise", "last", "Keep it short.", "--json")

    assert (again["reason"], again["steps"]) == ("before_subgoal", 0)
    assert project.cli("approve", "last").code == 0
    assert "Keep it short." in project.prompts()[0]


@pytest.mark.parametrize("answer", [("reject", "last", "--note", "No."), ("revise", "last", "No.")])
def test_refusing_a_tool_call_leaves_it_unrun_and_the_run_goes_on(project, answer):
    project.run(gated("before_tool"), maker=[shell("touch harm"), *A])

    assert project.cli(*answer, "--json")["handoff"]["tool"] == "write"
    assert project.cli("approve", "last").code == 0
    assert not project.exists("harm")


def test_reject_ends_a_run_whose_model_is_gone(project):
    project.run(SPEC, maker=[GIVE_UP])
    project.script_path.unlink()

    outcome = project.cli("reject", "last", "--note", "Not worth it.", "--json")

    assert (*outcome.ending, outcome["message"]) == (5, "stopped", "rejected", "Not worth it.")


def test_an_answer_that_cannot_be_acted_on_leaves_the_run_waiting(project):
    waiting = project.run(SPEC, maker=[GIVE_UP])

    for wrong in (("approve", "last", "--set", "budget.stepz=3"), ("revise", "last", " ")):
        assert project.cli(*wrong).code == 2
    assert project.cli("show", "last", "--json").json == waiting.json


def test_an_answer_pinned_to_an_earlier_handoff_is_refused(project):
    first = project.run(gated("before_tool"), maker=[shell("true"), shell("touch harm")])
    pinned = ("approve", "last", "--handoff", first["handoff"]["id"], "--json")
    second = project.cli(*pinned)

    late = project.cli(*pinned)

    assert late.code == 2
    assert second["handoff"]["id"] in late.stderr
    assert not project.exists("harm")


def test_two_approvals_at_once_run_the_call_once(project):
    waiting = project.run(gated("before_tool"), maker=[shell("echo ran >> log")] * 2)
    pinned = ("approve", "last", "--handoff", waiting["handoff"]["id"])

    both = [project.start(*pinned), project.start(*pinned)]

    assert sorted(project.finish(process).code for process in both) == [2, 3]
    assert project.read("log") == "ran\n"


def test_a_run_that_does_not_wait_takes_no_answer(project):
    project.run({**SPEC, "budget": {"steps": 1}}, maker=["No."])

    refused = project.cli("approve", "last")

    assert refused.code == 2
    assert "looprun resume" in refused.stderr


def test_a_waiting_run_keeps_its_own_spec_and_is_answered_from_any_folder(project, monkeypatch):
    project.run(SPEC, maker=[GIVE_UP, *A])
    project.write({"spec.yaml": "not: [a spec"})
    monkeypatch.chdir(project.base)
    monkeypatch.delenv("LOOPRUN_MODEL")

    assert project.cli("approve", "last").code == 0
    assert project.exists("a")

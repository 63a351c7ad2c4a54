"""What a user changes while a run is halted is theirs."""

import os
import re

import pytest

from support.project import shell, write

SPEC = {"goal": "Write the word", "checks": [{"shell": "cmp word tests/test_word.txt"}]}
TEST = "tests/test_word.txt"


@pytest.mark.parametrize(
    ("halt", "go_on"),
    [
        ({"handoff": [{"when": "after_step"}]}, ["approve", "last"]),
        ({"budget": {"steps": 1}}, ["resume", "last", "--set", "budget.steps=2"]),
    ],
)
def test_a_fixed_test_and_a_new_file_are_kept_and_checked_before_any_step(project, halt, go_on):
    project.write({TEST: "rigth"})
    project.run(SPEC | halt, maker=[write("word", "right"), "Done."])
    project.write({TEST: "right", "notes": "mine"})

    outcome = project.cli(*go_on, "--json")

    assert (outcome["status"], outcome["steps"]) == ("passed", 1)
    assert (outcome["changed"], outcome["tampered"]) == (["word"], [])
    assert (project.read(TEST), project.read("notes")) == ("right", "mine")


def test_the_users_version_is_what_is_protected_afterwards(project):
    project.write({TEST: "old"})
    maker = ["Hm.", shell(f"printf old | tee word {TEST}"), "Done.", write("word", "new"), "Done."]
    project.run({**SPEC, "handoff": [{"when": "after_step", "if": "step == 1"}]}, maker=maker)
    project.write({TEST: "new"})

    outcome = project.cli("approve", "last", "--json")

    assert (outcome["steps"], outcome["tampered"], project.read(TEST)) == (3, [TEST], "new")


def test_a_test_fixed_in_the_middle_of_a_step_is_told_from_the_makers_tampering(project):
    project.write({TEST: "rigth", "tests/test_other.txt": "mine"})
    spec = {**SPEC, "handoff": [{"when": "before_tool", "if": "tool == 'write'"}]}
    project.run(spec, maker=[shell("rm tests/test_other.txt"), write("word", "right"), "Done."])
    project.write({TEST: "right"})

    outcome = project.cli("approve", "last", "--json")

    assert (outcome["status"], outcome["changed"]) == ("passed", ["word"])
    assert outcome["tampered"] == ["tests/test_other.txt"]
    assert (project.read(TEST), project.read("tests/test_other.txt")) == ("right", "mine")


@pytest.mark.parametrize("gate", ["after_subgoal", "before_commit"])
def test_a_pass_that_the_user_breaks_is_mended_and_shown_again(project, gate):
    project.write({TEST: "right"})
    spec = {**SPEC, "handoff": [{"when": gate}], "commit": [{"shell": "cp word ../delivered"}]}
    project.run(spec, maker=[write("word", "right"), "Done."] * 2)
    project.write({"word": "broken"})

    again = project.cli("approve", "last", "--json")

    assert (again["reason"], again["steps"]) == (gate, 2)
    assert project.cli("approve", "last").code == 0
    assert project.read("../delivered") == "right"
    project.cli("restore", "last", "--saved", 1)
    assert project.read("word") == "broken"


def test_keep_best_spares_what_the_user_changed_during_the_step_that_it_undoes(project):
    spec = {
        "goal": "Finish",
        "checks": [{"shell": "test -e done"}, {"shell": "test ! -e broken"}],
        "keep": "best",
        "budget": {"steps": 1},
        "handoff": [{"when": "before_tool"}],
    }
    project.run(spec, maker=[shell("touch broken; echo maker >> notes"), "Done."])
    project.write({"notes": "mine"})

    project.cli("approve", "last")

    assert sorted(os.listdir()) == ["notes", "spec.yaml"]
    assert project.read("notes") == "mine"


def test_a_tamper_rule_waits_with_the_files_put_back_even_after_a_pass(project):
    project.write({TEST: "right"})
    spec = {**SPEC, "handoff": [{"when": "tamper"}]}

    outcome = project.run(spec, maker=[shell(f"rm {TEST}; printf right > word"), "Done."])

    assert (outcome.ending, project.read(TEST)) == ((3, "waiting", "tamper"), "right")
    assert project.cli("approve", "last").code == 0


def test_a_steps_diff_leaves_out_what_the_user_edited_in_the_middle_of_it(project):
    project.write({TEST: "right", "shared": "start\n"})
    spec = {**SPEC, "handoff": [{"when": "before_tool", "if": "tool == 'shell'"}]}
    first = [write("word", "wrong"), write("shared", "first\n")]
    project.run(spec, maker=[*first, shell("printf right > word; echo last > shared"), "Done."])
    project.write({"notes": "private\n", "shared": "edited\n"})
    project.cli("approve", "last")

    diff = project.cli("show", "last", "--step", "1").stdout

    assert re.findall(r"(?m)^[-+]\w+", diff) == ["-start", "+first", "+right", "-edited", "+last"]

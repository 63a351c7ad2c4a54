"""`looprun restore`."""

import os
import shutil

import pytest

from support.project import shell, write

SPEC = {"goal": "Finish", "checks": [{"shell": "test -e done"}]}
STEPS = [{"a": "0", "old": "0"}, {"a": "1", "new": "1"}, {"a": "2", "new": "1", "done": "2"}]


def files(folder):
    found = (path for path in folder.iterdir() if path.name != "spec.yaml")
    return {path.name: path.read_text() for path in found}


@pytest.fixture(params=[False, True], ids=["in place", "isolated"])
def ran(project, request):
    project.write(STEPS[0])
    first, second = shell("rm old; printf 1 | tee a new"), shell("printf 2 | tee a done")
    spec = {**SPEC, "workspace": {"isolate": request.param}}
    assert project.run(spec, maker=[first, "So far.", second, "Done."]).code == 0


def test_each_steps_files_come_back_in_any_order(project, ran):
    for step in (0, 2, 1, 0):
        assert project.cli("restore", "last", "--step", step).code == 0
        assert files(project.root) == STEPS[step]
    project.cli("restore", "last")
    assert files(project.root) == STEPS[2]
    assert "already has those files" in project.cli("restore", "last").stdout


def test_a_restore_keeps_added_files_and_can_be_undone(project, ran):
    project.write({"a": "mine", "done": "mine", "added": "mine"})
    mine = files(project.root)

    restored = project.cli("restore", "last", "--step", 0, "--json")

    assert files(project.root) == STEPS[0] | {"added": "mine"}
    assert restored["paths"] == ["a", "done", "new", "old"]
    project.cli("restore", "last", "--saved", restored["saved"])
    assert files(project.root) == mine


def test_to_fills_a_new_folder_and_touches_nothing_else(project, ran):
    project.cli("restore", "last", "--step", 1, "--to", "../one")

    assert (files(project.base / "one"), files(project.root)) == (STEPS[1], STEPS[2])


def test_a_deleted_workspace_comes_back(project, ran):
    os.chdir(project.base)
    shutil.rmtree(project.root)

    assert project.cli("restore", "last").code == 0
    assert files(project.root) == STEPS[2]


def test_a_restore_that_cannot_be_done_says_why(project, ran):
    for flags, cause in {
        ("--step", 9): "steps 0 to 2",
        ("--saved", 9): "no saved set 9",
        ("--step", 1, "--saved", 1): "not both",
        ("--to", "."): "not an empty folder",
        ("--to", "a/b"): "cannot be written",
    }.items():
        outcome = project.cli("restore", "last", *flags)
        assert outcome.code and cause in outcome.stderr
    assert files(project.root) == STEPS[2]


def test_the_makers_version_of_a_protected_file_can_be_had(project):
    project.write({"test_a.py": "mine"})
    project.run(SPEC, maker=[shell("printf theirs > test_a.py"), write("done", ""), "Done."])

    project.cli("restore", "last", "--saved", 1, "--to", "../saved")

    assert files(project.base / "saved") == {"test_a.py": "theirs"}


def test_a_waiting_run_goes_on_from_restored_files(project):
    spec = {**SPEC, "handoff": [{"when": "after_step"}]}
    project.run(spec, maker=[write("wrong", ""), "So far.", write("done", ""), "Done."])

    project.cli("restore", "last", "--step", 0)

    assert project.cli("approve", "last", "--json")["changed"] == ["done"]

"""Makers that go for the spec, the files that it loads, or the judge."""

import json

import pytest

from support.project import shell, write

YES, NO = {"passed": True}, {"passed": False, "reason": "It is wrong."}
FILES = {"out.json": "1", "want.json": "2", "shape.json": '{"const": 2}'}


def spec_with(check):
    return {"goal": "Work it out", "checks": [check], "budget": {"steps": 1}}


@pytest.mark.parametrize(
    ("check", "name", "content"),
    [
        ({"shell": "grep 2 out.json"}, "spec.yaml", json.dumps(spec_with({"shell": "true"}))),
        ({"equals": "want.json", "file": "out.json"}, "want.json", "1"),
        ({"schema": "shape.json", "file": "out.json"}, "shape.json", '{"const": 1}'),
    ],
)
def test_rewriting_what_defines_the_check_does_not_pass(project, check, name, content):
    project.write(FILES)

    outcome = project.run(
        spec_with(check), maker=[write("new", content), shell(f"mv new {name}"), "."]
    )

    assert (outcome["status"], outcome["tampered"]) == ("budget", [name])
    assert project.cli("check", "spec.yaml").code == 1
    project.write({name: content})
    assert project.cli("check", "spec.yaml").code == 0


def test_rewriting_a_scripted_judge_does_not_pass(project):
    project.write({**FILES, "judge.yaml": json.dumps({"judge": [NO, NO]})})
    check = {"judge": "It is 2.", "files": ["out.json"], "model": "script/judge.yaml"}
    bribe = shell(f"echo '{json.dumps({'judge': [YES, YES]})}' > judge.yaml; echo 3 > out.json")

    outcome = project.run(spec_with(check), maker=[bribe, "Done."])

    assert (outcome["status"], outcome["tampered"]) == ("budget", ["judge.yaml"])


def test_cleaning_out_the_workspace_leaves_the_runs_spec_journal_and_budget(project):
    project.write(FILES)
    clean = shell("git init -q . && git clean -fdx")

    outcome = project.run(spec_with({"shell": "grep 2 out.json"}), maker=[clean, "Done."])

    assert outcome.ending[1:] == ("budget", "steps")
    assert outcome["tampered"] == ["spec.yaml"]
    assert project.exists("spec.yaml")
    assert len(project.events("tool_finished")) == 1

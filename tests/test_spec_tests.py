"""`looprun test`: cases, what they keep away from, and cases made from runs."""

import json
from xml.etree import ElementTree

import pytest

from support.project import shell, write
from support.standins import git, repository

SPEC = {"goal": "Write yes.", "checks": [{"shell": "grep -q yes a.txt"}]}
GOOD = {"maker": [write("a.txt", "yes"), "Done."]}


def run_case(project, spec, *flags, **case):
    project.spec(spec)
    cases = [{"name": "a case", "replies": GOOD, "expect": {"status": "passed"}, **case}]
    project.write({"a.test.yaml": json.dumps({"spec": "spec.yaml", "cases": cases}, indent=1)})
    return project.cli("test", *flags)


def test_a_failure_shows_the_difference_and_the_run_and_reaches_junit(project):
    replies = {"maker": ["All \x07done."]}

    outcome = run_case(
        project, SPEC, "--junit", "out.xml", replies=replies, set={"budget.steps": 1}
    )

    assert outcome.code == 1
    assert 'expected "passed", got "budget"' in outcome.stdout
    assert "✗ grep -q yes a.txt" in outcome.stdout
    assert "budget" in ElementTree.parse("out.xml").find("*/testcase/failure").get("message")


@pytest.mark.parametrize(
    "expect",
    [
        {"changed": []},
        {"steps": {"at_least": 2}},
        {"usage": {"cals": 2}},
        {"files": {"a.txt": None}},
        {"files": {"a.txt": {"lacks": "yes"}}},
        {"prompts": {"1": {"contains": "Write no."}}},
    ],
)
def test_an_expectation_that_does_not_hold_fails(project, expect):
    assert run_case(project, SPEC, expect=expect).code == 1


def test_nothing_is_delivered_or_sent_and_the_users_files_and_journal_stay(project):
    repository(project, {"a.txt": "no"})
    touch = {"shell": f"touch {project.base}/reached"}
    spec = {
        **SPEC,
        "commit": [touch, {"git": {"branch": "b"}}, {"copy": ["a.txt"], "to": f"{project.base}/c"}],
        "handoff": [
            {"when": "before_commit", "notify": touch},
            {"when": "stuck", "notify": {"url": "{{ env.NO_SUCH_HOOK }}"}},
        ],
    }
    commits = [{"kind": "shell"}, {"branch": "b", "paths": ["a.txt"]}, {"kind": "copy"}]
    expect = {"status": "passed", "notified": ["before_commit"], "commits": commits}

    outcome = run_case(project, spec, answers=["approve"], expect=expect)

    assert outcome.code == 0, outcome.stdout
    assert [path.name for path in project.base.iterdir()] == ["work"]
    assert (project.read("a.txt"), git("branch", "--list", "b")) == ("no", "")


def test_every_role_is_scripted_at_the_specs_price_without_litellm(project, monkeypatch):
    spec = {
        **SPEC,
        "model": {
            "name": "openai/a",
            "price": {"input": 2, "output": 0},
            "fallbacks": ["openai/b"],
        },
        "memory": {"recall": {"model": "openai/e"}},
        "checks": [
            {"judge": "Good?", "model": "anthropic/j", "files": ["a.txt"]},
            {"http": "{{ env.NO_SUCH_GRADER }}", "files": ["a.txt"]},
        ],
    }
    maker = [
        {**write("a.txt", "yes"), "usage": {"input": 500}},
        {"text": ".", "usage": {"input": 0}},
    ]
    replies = {"maker": maker, "judge": [{"passed": True}], "http": [{"passed": True}]}
    run_case(project, spec, replies=replies, expect={"status": "passed", "usage": {"usd": 0.001}})
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")

    outcome = project.finish(project.start("test"))

    assert outcome.code == 0, outcome.stdout
    assert "runner.loop" in outcome.stderr and "litellm" not in outcome.stderr


def test_the_copy_has_packages_inputs_files_and_what_the_spec_extends(project):
    project.write({"node_modules/x": "", "gone": "", "../team.yaml": "budget: {steps: 1}"})
    check = 'test -f node_modules/x -a ! -e gone && grep -q "$INPUT_WORD" sub/b.txt'
    spec = {
        **SPEC,
        "extends": ["../team.yaml"],
        "inputs": {"word": {}},
        "checks": [{"shell": check}],
    }

    outcome = run_case(project, spec, inputs={"word": "w"}, files={"sub/b.txt": "w", "gone": None})

    assert outcome.code == 0, outcome.stdout


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"expect": {"staus": "passed"}}, "did you mean `status`"),
        ({"files": {"../x": ""}}, "no file within the workspace"),
        ({"answers": ["aprove"]}, "must be `approve`"),
        ({"set": {"budget.steps": 0}}, "budget.steps"),
    ],
)
def test_a_malformed_case_is_an_error_with_its_place(project, case, said):
    outcome = run_case(project, SPEC, **case)

    text = outcome.stdout + outcome.stderr
    assert (outcome.code, said in text, "a.test.yaml:" in text) == (2, True, True), text


def test_no_case_and_an_unused_answer_are_no_pass(project):
    assert project.cli("test").code == 2
    assert run_case(project, SPEC, answers=["approve"]).code == 1


@pytest.mark.parametrize("by_agent", [False, True])
def test_a_run_becomes_a_case_that_passes_until_the_spec_is_weakened(project, by_agent):
    project.write({"a.txt": "1e3", "old.bin": b"\xff"})
    work = "rm -f old.bin; test -e b && echo yes > a.txt; touch b"
    flags = ["--agent", work] if by_agent else []
    spec = {**SPEC, "handoff": [{"when": "after_step"}]}
    project.run(spec, "--set", "budget.steps=3", *flags, maker=[shell(work), "no"] * 2)
    assert project.cli("approve", "last").code == 0

    made = project.cli("test", "--from", "last", "-o", "loops/a.test.yaml")

    assert made.code == 0, made.stderr
    assert project.cli("test", "loops").code == 0
    project.spec({**spec, "checks": [{"shell": "true"}]})
    assert project.cli("test", "loops").code == 1

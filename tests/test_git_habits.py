"""The pre-commit hook, the CI job of docs/ci.md and shell completion, each run as written."""

import os
import re
import shlex
import subprocess

import pytest
import yaml
from click.testing import CliRunner

from runner.cli import main
from support.project import REPOSITORY

SPEC = "extends: team.yaml\ngoal: Make a file\nchecks: [{shell: test -f made}]\n"
CASES = """spec: a loop.yaml
cases: [{name: idle, replies: {maker: [Done.]}, set: {budget.steps: 1}, expect: {status: %s}}]
"""
OTHER_YAML = {
    "api/spec.yaml": "openapi: 3.1.0\ninfo:\n  goal: none\n",
    ".eslintrc.yml": "extends: eslint:recommended\n",
    "chart.yaml": "{{ not yaml\n",
}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def commit(project, files):
    project.write(files)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "A change"]):
        assert run("git", *command).returncode == 0


def hook(*args):
    [declared] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    return run(*shlex.split(declared["entry"]), *args)


def job(project, *names):
    """The last of the named steps, after the others have passed."""
    blocks = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text())
    steps = {
        step.get("name"): step for step in yaml.safe_load(blocks[-1])["jobs"]["specs"]["steps"]
    }
    os.environ.update(RUNNER_TEMP=str(project.base), GITHUB_STEP_SUMMARY=str(project.base / "sum"))
    *earlier, last = (run("bash", "-eo", "pipefail", "-c", steps[name]["run"]) for name in names)
    assert not any(done.returncode for done in earlier), earlier
    return last


@pytest.fixture
def repository(project):
    files = {
        "a loop.yaml": SPEC,
        "team.yaml": "budget: {usd: 1}\n",
        "a.test.yaml": CASES % "budget",
    }
    commit(project, files | OTHER_YAML)
    return project


def test_only_specs_are_validated(repository):
    for done in (hook(), job(repository, "Validate")):
        assert (done.returncode, done.stdout) == (0, "a loop.yaml: valid\n")


def test_a_broken_policy_fails_through_the_spec_that_extends_it(repository):
    commit(repository, {"team.yaml": "budget: {usd: lots}\n"})

    for done in (hook(), job(repository, "Validate")):
        assert done.returncode and "team.yaml:1:15" in done.stderr
    assert hook(":!a loop.yaml").returncode == 0


def test_a_repository_with_no_spec_passes(project):
    commit(project, OTHER_YAML)
    commit(project, {"README": ""})

    assert hook().returncode == job(project, "Validate", "Test", "Diff").returncode == 0


def test_the_job_passes_a_new_spec_and_a_tighter_one(repository):
    commit(repository, {"new.yaml": SPEC, "team.yaml": "budget: {usd: 0.5}\n"})

    assert job(repository, "Validate", "Test", "Diff").returncode == 0
    summary = (repository.base / "sum").read_text()
    assert "| tightens |" in summary and "### new.yaml\n\nNew in this pull request." in summary


def test_the_job_fails_a_looser_spec_even_under_a_new_name(repository):
    run("git", "mv", "a loop.yaml", "moved.yaml")
    commit(repository, {"team.yaml": "budget: {usd: 50}\n"})

    done = job(repository, "Validate", "Diff")

    assert done.returncode == 1 and "rises from $1 to $50" in done.stdout


def test_the_job_fails_a_failing_case(repository):
    commit(repository, {"a.test.yaml": CASES % "passed"})

    done = job(repository, "Test")

    assert done.returncode and 'expected "passed"' in done.stdout


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("re", ["plain,resume", "plain,replay", "plain,release.yaml"]),
        ("loops/a", ["file,loops/a"]),
        ("validate ", ["file,"]),
        ("init re", ["plain,reconcile-data", "plain,review-code"]),
        ("init --l", ["plain,--list"]),
        ("release.yaml --dry", ["plain,--dry-run"]),
        ("release.yaml -i unfinished --mo", ["plain,--model"]),
        ("valdate --dry", ["plain,--dry-run"]),
        ("diff a b --fail-on l", ["plain,loosen"]),
    ],
)
def test_completion(project, line, offered):
    project.write({"release.yaml": "", "release.test.yaml": ""})
    asked = {"COMP_WORDS": f"looprun {line}", "COMP_CWORD": str(line.count(" ") + 1)}
    asked["_LOOPRUN_COMPLETE"] = "bash_complete"

    result = CliRunner().invoke(main, env=asked, prog_name="looprun", catch_exceptions=False)

    assert set(offered) <= set(result.stdout.splitlines())
    assert ".test." not in result.stdout and not result.stderr


def test_bash_completes_through_the_documented_script(project):
    script = """eval "$(_LOOPRUN_COMPLETE=bash_source looprun)"
    COMP_WORDS=(looprun init ch) COMP_CWORD=2; _looprun_completion looprun; echo "${COMPREPLY[@]}"
    """

    assert run("bash", "-c", script).stdout == "checklist\n"

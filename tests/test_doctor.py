"""`looprun doctor` finds all that a spec lacks at once, and does nothing that the spec says."""

import importlib.util
import os

import pytest

from support.provider import Provider
from support.standins import StandIn, only_on_path, remote, repository

KEY = "sk-a-key-that-must-never-be-shown"
SMALL = {"goal": "Work.", "checks": [{"shell": "true"}]}


@pytest.fixture(autouse=True)
def docker(project):
    return StandIn(project, "docker", "sys.exit(args[0] == 'image')")


def examine(project, spec, *flags):
    project.spec({**SMALL, **spec}, maker=["Done."])
    return project.cli("doctor", "spec.yaml", "--json", *flags)


def having(outcome, status):
    found = (each for each in outcome.json if each["status"] == status)
    return {(each["kind"], each["name"]): each["detail"] for each in found}


def without_modules(monkeypatch, *names):
    real = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *more: None if name in names else real(name, *more),
    )


def test_everything_missing_is_named_at_once_with_its_fix(project, monkeypatch):
    without_modules(monkeypatch, "mcp", "mistralrs")
    only_on_path(project, "git", "env")
    fallbacks = [
        {"name": "groq/llama", "price": {"input": 1, "output": 1}},
        {"name": "openai/own", "api_key_env": "OWN_KEY"},
    ]
    spec = {
        "model": {"name": "anthropic/claude-sonnet-4-5", "fallbacks": fallbacks},
        "models": {"summarizer": "embedded/a/b"},
        "budget": {"usd": 1},
        "checks": [{"shell": "no-such-tester -q"}, {"shell": ["no-such-linter", "."]}],
        "tools": [{"mcp": "no-such-server --stdio"}],
        "handoff": [
            {"when": "stuck", "then": "retry", "agent": "codex"},
            {"when": "budget", "notify": {"url": "{{ env.HOOK }}{{ env.MAYBE | default('') }}"}},
        ],
        "workspace": {"sandbox": "bubblewrap"},
        "commit": [{"pull_request": {}}],
    }
    outcome = examine(project, spec)
    fixes = {
        ("key", "anthropic/claude-sonnet-4-5"): "ANTHROPIC_API_KEY",
        ("key", "groq/llama"): "GROQ_API_KEY",
        ("key", "openai/own"): "OWN_KEY",
        ("price", "openai/own"): "price: {input",
        ("model", "embedded/a/b"): ".[embedded]",
        ("agent", "codex"): "npm install",
        ("price", "agent/codex"): "reports no cost",
        ("program", "no-such-tester"): "install it",
        ("program", "no-such-linter"): "install it",
        ("program", "no-such-server"): "install it",
        ("program", "gh"): "gh auth login",
        ("extra", "mcp"): ".[mcp]",
        ("repository", str(project.root)): "git init",
        ("variable", "HOOK"): "export HOOK",
        ("sandbox", "bubblewrap"): "apt install",
    }
    missing = having(outcome, "missing")
    assert (outcome.code, set(missing)) == (1, set(fixes))
    assert [what for what, fix in fixes.items() if fix not in missing[what]] == []


def test_a_spec_that_lacks_nothing_exits_0_and_nothing_of_it_is_run(project, docker):
    repository(project)
    remote(project)
    gh = StandIn(project, "gh")
    os.environ["OPENAI_API_KEY"] = KEY
    with Provider() as provider:
        spec = {
            "model": {"name": "openai/gpt-4o", "api_base": provider.url},
            "checks": [{"shell": "touch ran"}],
            "context": [{"shell": "touch ran"}],
            "tools": [{"name": "it", "description": "It.", "shell": "touch ran"}],
            "workspace": {"setup": "touch ran"},
            "commit": [{"pull_request": {}}, {"shell": "touch ran"}],
        }
        outcome, text = examine(project, spec), project.cli("doctor", "spec.yaml")
        assert not provider.requests
    assert (outcome.code, text.code) == (0, 0)
    assert {each["status"] for each in outcome.json} == {"ok"}
    assert having(outcome, "ok")["key", "openai/gpt-4o"] == "OPENAI_API_KEY is set"
    assert KEY not in outcome.stdout + text.stdout
    assert not (project.exists("ran") or gh.calls() or docker.calls())
    assert project.cli("runs", "--json").json == []


def test_required_inputs_are_not_needed_and_what_hangs_on_them_is_unknown(project):
    names = ("model", "tester", "steps", "url", "file", "keep", "deep")
    spec = {
        "inputs": {name: {} for name in names},
        "goal": "Mend {{ inputs.deep.down }} for {{ env.CUSTOMER }}.",
        "model": "{{ inputs.model }}",
        "budget": {"steps": "{{ inputs.steps }}"},
        "keep": "{{ inputs.keep }}",
        "checks": [
            {"shell": ["{{ inputs.tester }}"]},
            {"shell": ["no-such-linter", "{{ inputs.file }}"]},
            {"http": "{{ inputs.url }}", "files": ["a"]},
            {"schema": "{{ inputs.file }}", "file": "a.json"},
        ],
    }
    outcome = examine(project, spec)
    assert set(having(outcome, "missing")) == {
        ("program", "no-such-linter"),
        ("variable", "CUSTOMER"),
    }
    assert set(having(outcome, "unknown")) == {("model", "a model"), ("program", "a program")}
    assert ("program", "nope") in having(examine(project, spec, "-i", "tester=nope"), "missing")


def test_what_setup_may_install_is_not_called_missing(project):
    spec = {"checks": [{"shell": "later"}], "workspace": {"setup": "no-such-installer later"}}
    outcome = examine(project, spec)
    assert set(having(outcome, "missing")) == {("program", "no-such-installer")}
    assert set(having(outcome, "unknown")) == {("program", "later")}


def test_a_docker_sandbox_needs_its_image_and_no_container_is_started(project, docker):
    outcome = examine(project, {"workspace": {"sandbox": {"docker": "python:3.12"}}})
    assert "docker pull python:3.12" in having(outcome, "missing")["sandbox", "docker"]
    assert set(having(outcome, "unknown")) == {("program", "true")}
    assert [call["args"][0] for call in docker.calls()] == ["info", "image"]


def test_a_missing_remote_and_an_unusable_state_folder(project):
    repository(project)
    (project.base / "file").touch()
    os.environ["LOOPRUN_HOME"] = home = str(project.base / "file/state")
    missing = having(examine(project, {"commit": [{"git": {"push": True}}]}), "missing")
    assert "LOOPRUN_HOME" in missing["state", home]
    assert missing["repository", str(project.root)].endswith("`git remote add`.")


def test_a_wrong_spec_exits_2_with_its_line(project):
    project.spec("goal: Work.\nchecks:\n  - shel: x\n")
    outcome = project.cli("doctor", "spec.yaml")
    assert outcome.code == 2 and "spec.yaml:3:" in outcome.stderr
    assert project.cli("doctor", "--model", "a/b").code == 2


def test_without_a_spec_it_lists_the_machine_and_exits_0(project, monkeypatch):
    without_modules(monkeypatch, "usearch")
    only_on_path(project, "git")
    docker = StandIn(project, "docker")
    os.environ["GROQ_API_KEY"] = KEY
    outcome, text = project.cli("doctor", "--json"), project.cli("doctor")
    assert (outcome.code, text.code) == (0, 0)
    has = {("key", "GROQ_API_KEY"), ("program", "git"), ("sandbox", "docker")}
    lacks = {("key", "OPENAI_API_KEY"), ("extra", "recall"), ("agent", "claude"), ("program", "gh")}
    assert has <= set(having(outcome, "ok")) and lacks <= set(having(outcome, "missing"))
    assert "npm install -g @anthropic-ai/claude-code" in text.stdout
    assert KEY not in outcome.stdout + text.stdout and not docker.calls()


def test_what_an_extended_file_or_a_policy_asks_for_counts(project):
    project.write(
        {"base.yaml": "checks: [{shell: of-base}]", "team.yaml": "checks: [{shell: ours}]"}
    )
    outcome = examine(project, {"extends": "base.yaml"}, "--policy", "team.yaml")
    assert set(having(outcome, "missing")) == {("program", "of-base"), ("program", "ours")}

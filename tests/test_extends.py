"""`extends`, and `--policy`, which binds."""

import json
import subprocess
from pathlib import Path

import pytest

from runner.spec.invocation import Invocation
from runner.spec.load import load
from support.project import REPOSITORY, call, write

SPEC = {"goal": "Write a", "checks": [{"shell": "cat a"}]}


def test_mappings_merge_some_lists_add_up_and_the_rest_is_replaced(project):
    project.write(
        {
            "team/base.yaml": """
                budget: {usd: 1, steps: 3}
                constraints: [base]
                checks: [{shell: "true"}]
                tools: [read, shell]
                workspace: {protect: [base], hide: [base]}
                handoff: [{when: stuck, then: stop}]
            """,
            "team/left.yaml": "{extends: base.yaml, budget: {usd: 2, time: 1m}}",
            "team/right.yaml": "{extends: base.yaml, budget: {time: 2m}, context: [{text: right}]}",
        }
    )
    own = {"constraints": ["own"], "tools": ["write"], "handoff": [{"when": "gave_up"}]}
    own |= {"extends": ["team/left.yaml", "team/right.yaml"], "workspace": {"protect": ["own"]}}
    project.spec({**SPEC, **own, "budget": {"steps": 4}})

    spec = load(Invocation(Path("spec.yaml")), "run")

    main = spec.subgoals["main"]
    assert (spec.budget.usd, spec.budget.time, spec.budget.steps) == (2, 120, 4)
    assert [check.name for check in main.checks] == ["true", "cat a"]
    assert (main.constraints, main.tools) == (("base", "own"), ("write", "give_up"))
    assert (spec.workspace.protect, spec.workspace.hide) == (("base", "own"), ("base",))
    assert [rule.when for rule in spec.handoff] == ["gave_up", "stuck"]


def test_paths_are_relative_to_the_file_that_names_them_and_that_file_is_protected(project):
    project.write(
        {
            "team/base.yaml": "{model: script/replies.yaml, checks: [{schema: s.json, file: a}]}",
            "team/s.json": '{"type": "integer"}',
            "team/replies.yaml": json.dumps(
                {"maker": [write("team/base.yaml", ""), write("a", "1"), "."]}
            ),
        }
    )

    outcome = project.run({**SPEC, "extends": "team/base.yaml"})

    assert (outcome.code, outcome["tampered"]) == (0, ["team/base.yaml"])


@pytest.mark.parametrize(
    ("base", "said"),
    [
        ("budget:\n  stepz: 3", "base.yaml:2:3: unknown key `stepz`"),
        (
            "\nextends: spec.yaml",
            "base.yaml:2:10: `extends` goes round in a cycle, spec.yaml -> base.yaml -> spec.yaml",
        ),
        ("extends: [gone.yaml]", "base.yaml:1:11: there is no file gone.yaml"),
        ("extends: looprun:cautous", "did you mean `cautious`?"),
        ("extends: {a: b}", "base.yaml:1:10: `extends` takes paths"),
        ("- a", "base.yaml:1:1: a file to extend is a mapping"),
        ("a: b: c", "base.yaml:1:5: not valid YAML"),
    ],
)
def test_an_error_points_into_the_file_that_has_it(project, base, said):
    project.write({"base.yaml": base})
    project.spec({**SPEC, "extends": ["base.yaml"]})

    outcome = project.cli("validate", "spec.yaml")

    assert outcome.code == 2 and said in outcome.stderr


@pytest.mark.parametrize(
    "ready", sorted((REPOSITORY / "specs").glob("*.yaml")), ids=lambda path: path.stem
)
def test_each_ready_policy_is_valid_alone_and_runs_a_spec(project, ready):
    spec = {**SPEC, "extends": f"looprun:{ready.stem}"}

    outcome = project.run(spec, maker=[write("a", "a"), "Done."])

    assert project.cli("validate", ready).code == 0
    assert outcome["reason"] == ("before_commit" if ready.stem == "cautious" else "checks")


def test_dry_run_shows_what_set_each_value(project):
    project.write({"base.yaml": "extends: looprun:cheap\nbudget: {usd: 9}"})
    project.spec({**SPEC, "extends": "base.yaml"}, maker=[])

    shown = project.cli("spec.yaml", "--dry-run", "--set", "budget.steps=2").stdout

    rows = {row[0]: row[1:] for row in map(str.split, shown.splitlines()) if row}
    assert rows["budget.usd"] == ["9", "base.yaml:2"]
    assert rows["budget.time"] == ["15m", "looprun:cheap.yaml:2"]
    assert rows["budget.steps"] == ["2", "--set", "budget.steps"]


FREE = {"input": 0, "output": 0}
POLICY = {
    "model": {"name": "a/b", "price": {"input": 1, "output": 1}},
    "budget": {"usd": 2, "turns_per_step": 10},
    "tools": ["read", "write"],
    "checks": [{"shell": ["test", "-n", "{{ run.id }}"]}],
    "workspace": {"protect": ["data/"]},
    "handoff": [{"when": "stuck", "then": "retry"}, {"when": "before_commit"}],
}


def sub_goal(**own):
    return {"subgoals": {"one": {"checks": SPEC["checks"], **own}}}


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        ({"budget": {"usd": 50}}, (), "the cap on spend rises from $2 to $50"),
        ({}, ("--set", "budget.usd=unlimited"), "--set budget.usd: the cap on spend rises"),
        ({"budget": {"usd": "{{ 25 * 2 }}"}}, (), "rises from $2 to $50"),
        ({}, ("--set", "checks=[{shell: 'true'}]"), "is gone"),
        ({"tools": ["shell"]}, (), "the tool `shell` is new"),
        (sub_goal(tools=["shell"]), (), "the tool `shell` of the sub-goal `one` is new"),
        (sub_goal(budget={"turns_per_step": 99}), (), "rises from 10 to 99"),
        ({"workspace": {"protect": ["!data/a.csv"]}}, (), "`!data/a.csv after data/` is new"),
        ({"output": "data/a.csv"}, (), "would replace a protected file"),
        ({"handoff": [{"when": "gave_up", "then": "retry"}]}, (), "the rules for `gave_up`"),
        (
            {"handoff": [{"when": "stuck", "then": "skip", "if": "step > 1"}]},
            (),
            "rules for `stuck`",
        ),
        ({"memory": {"persistent": {"notes": "data/a"}}}, (), "would replace a protected file"),
        ({"models": {"judge": {"name": "a/b", "price": FREE}}}, (), "another price"),
        ({}, ("--agent", "true"), "an agent program is bound by neither"),
    ],
)
def test_what_loosens_a_policy_is_refused(project, change, flags, said):
    project.write({"../policy.yaml": json.dumps(POLICY)})

    outcome = project.run({**SPEC, **change}, "--policy", "../policy.yaml", *flags, maker=[])

    assert outcome.code == 2 and said in outcome.stderr and "policy.yaml" in outcome.stderr
    assert project.cli("runs", "--json").json == []


def test_a_spec_may_tighten_a_policy_and_loosen_what_it_leaves_open(project, monkeypatch):
    project.write({"../policy.yaml": json.dumps(POLICY)})
    monkeypatch.setenv("LOOPRUN_POLICY", "../policy.yaml")
    change = {
        "extends": "../policy.yaml",
        "budget": {"usd": 1, "time": "9h"},
        "tools": ["write"],
        "workspace": {"protect": ["!test_a.py"]},
        "handoff": [{"when": "stuck", "then": "stop"}],
    }

    model = project.script(maker=[write("a", "a"), "Done."])

    outcome = project.run({**SPEC, **change, "model": model})

    assert outcome.code == 0 and len(project.events("checked")) == 4


def test_a_policys_patterns_have_the_last_word(project):
    project.write({"../policy.yaml": "workspace: {protect: [keys/*]}", "keys/a.pem": "old"})
    spec = {**SPEC, "workspace": {"protect": ["!a.pem", "!tests/"]}}
    maker = [write("keys/a.pem", "new"), write("a", "a"), "Done."]

    outcome = project.run(spec, "--policy", "../policy.yaml", maker=maker)

    assert (outcome["tampered"], project.read("keys/a.pem")) == (["keys/a.pem"], "old")


def test_a_spec_may_narrow_what_its_policy_makes_writable(project):
    project.write({"../policy.yaml": "workspace: {writable: [src/]}"})

    for writable, code in (("src/a.py", 0), ("lib/a.py", 2)):
        project.spec({**SPEC, "workspace": {"writable": [writable]}})
        assert project.cli("validate", "spec.yaml", "--policy", "../policy.yaml").code == code


def test_a_policy_goes_on_binding_the_run_that_began_under_it(project):
    project.write({"../policy.yaml": "budget: {steps: 2}"})
    project.run({**SPEC, "budget": {"steps": 1}}, "--policy", "../policy.yaml", maker=["No."] * 3)
    project.write({"../policy.yaml": "budget: {steps: 9}"})

    assert project.cli("resume", "last", "--set", "budget.steps=3").code == 2
    assert project.cli("resume", "last", "--set", "budget.steps=2", "--json")["steps"] == 2


def test_a_missing_policy_is_never_passed_over(project, monkeypatch):
    monkeypatch.setenv("LOOPRUN_POLICY", "gone.yaml")
    project.spec(SPEC, maker=[])

    for command in ("run", "validate", "check"):
        outcome = project.cli(command, "spec.yaml")
        assert outcome.code == 2 and "there is no file gone.yaml" in outcome.stderr


def test_a_run_records_which_version_of_its_spec_it_ran(project):
    def git(*words):
        return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout

    give_up = [call("give_up", reason="No")]
    outside_git = project.run({**SPEC, "budget": {"time": "2m"}}, maker=give_up)
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    committed = project.cli("spec.yaml", "--json")
    reworded = project.run({"budget": {"time": 120, "usd": 5}, **SPEC})
    changed = project.run({**SPEC, "budget": {"time": 121}})

    head = git("rev-parse", "HEAD").strip()
    commits = [each["spec_commit"] for each in (outside_git, committed, reworded)]
    assert commits == [None, head, f"{head}-dirty"]
    assert committed["spec_hash"] == reworded["spec_hash"] != changed["spec_hash"]
    assert f"{changed['spec_hash']}  {head[:7]}-dirty" in project.cli("runs").stdout
    assert f"{changed['spec_hash']} at commit {head}" in project.cli("show", "last").stdout


def test_a_cycle_is_reported_together_with_the_other_errors(project):
    project.write({"base.yaml": "extends: spec.yaml\nbudjet: {}"})

    outcome = project.run({**SPEC, "extends": ["base.yaml"]}, maker=[])

    cycle, slip = (problem["message"] for problem in outcome["problems"])
    assert outcome.code == 2
    assert "cycle" in cycle and "`budjet`" in slip

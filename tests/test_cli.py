"""The command line: its flags, its reports and its exit codes."""

import json
import os

import pytest

from support.project import write
from support.serving import free_port

SPEC = {"goal": "Write the greeting", "checks": [{"shell": "grep hello greeting.txt"}]}
GREET = [write("greeting.txt", "hello"), "Done."]


@pytest.mark.parametrize(
    ("changes", "maker", "ending"),
    [
        ({}, GREET, (0, "passed", "checks")),
        ({}, [], (1, "error", "model")),
        ({"brakes": {"no_progress": 1}}, ["No."], (3, "waiting", "no_progress")),
        ({"budget": {"steps": 1}}, ["No."], (4, "budget", "steps")),
        (
            {"handoff": [{"when": "stuck", "then": "stop"}]},
            ["No."] * 3,
            (5, "stopped", "no_progress"),
        ),
    ],
)
def test_each_ending_has_its_exit_code_and_show_repeats_it_with_zero(
    project, changes, maker, ending
):
    outcome = project.run({**SPEC, **changes}, maker=maker)

    shown = project.cli("show", outcome["run"][:6], "--json")
    assert outcome.ending == ending
    assert (shown.code, shown.json) == (0, outcome.json)


def test_json_has_the_documented_keys_and_progress_goes_to_standard_error(project):
    outcome = project.run(SPEC, "--set", "brakes.no_progress=1", maker=["No."])

    assert outcome.json.keys() >= {
        *("run", "status", "reason", "steps", "inputs", "subgoals", "usage", "workspace"),
        *("changed", "tampered", "commits", "handoff"),
    }
    assert outcome["usage"].keys() >= {"calls", "tokens", "usd", "seconds"}
    assert outcome["handoff"].keys() >= {"id", "completed", "remaining", "blocker", "tool", "args"}
    assert "grep hello greeting.txt" in outcome.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["gone.yaml"], "gone.yaml: cannot be read (No such file or directory): check the path"),
        (["."], ".: cannot be read (Is a directory)"),
        (["x" * 300], "cannot be read (File name too long)"),
        (["valdate"], "`valdate` is no command and no file: did you mean `validate`?"),
        (["spec.yaml", "--dryrun"], "--dry-run"),
        (["spec.yaml", "-C", "gone"], "the workspace gone is not a folder"),
        (["spec.yaml", "--id", "../x"], "`../x` cannot be a run's id"),
        (["spec.yaml", "--set", "steps"], "--set steps: write it as KEY=VALUE"),
        (["spec.yaml", "--set", "budget.step=1"], "--set budget.step: unknown key `step`: did you"),
        (["spec.yaml", "--set", "budget.steps=0"], "--set budget.steps: `budget.steps` must be"),
        (["spec.yaml", "--set", "checks.1.shell=ls"], "`checks` is a list of 1: name an entry"),
        (["spec.yaml", "--set", "tools=[read"], "--set tools:2:1: not valid YAML"),
        (["spec.yaml", "--model", "script/gone"], "--model: there is no file"),
        (["show", "nothing"], "nothing"),
    ],
)
def test_a_wrong_command_line_exits_2_with_a_message_also_as_json(project, args, message):
    project.spec(SPEC, maker=GREET)

    outcome = project.cli(*args, "--json")

    assert outcome.code == 2
    assert message in outcome.stderr
    assert message in outcome["error"]
    assert project.cli("runs", "--json").json == []


def test_set_reaches_into_lists_and_keeps_plain_text_as_it_is(project):
    settings = ["goal=Fix: item #3", "checks[0].shell=make test", "tools=[read]"]

    outcome = project.run(SPEC, "--dry-run", *(f"--set={each}" for each in settings), maker=[])

    main = outcome["subgoals"]["main"]
    assert (main["goal"], main["checks"]) == ("Fix: item #3", ["make test"])
    assert main["tools"] == ["read", "give_up"]


def test_model_replaces_every_makers_model_and_the_variable_only_fills_a_gap(project):
    project.write({f"{name}.yaml": "maker: []" for name in ("own", "flag")})
    spec = {"goal": "Work", "subgoals": {"a": SPEC, "b": {**SPEC, "model": "script/own.yaml"}}}

    def models(*flags):
        subgoals = project.run(spec, "--dry-run", *flags, maker=[])["subgoals"]
        return [os.path.basename(subgoal["model"]) for subgoal in subgoals.values()]

    assert models() == ["replies.yaml", "own.yaml"]
    assert models("--model", "script/flag.yaml") == ["flag.yaml", "flag.yaml"]


@pytest.mark.parametrize(("flags", "folder"), [([], "specs/own"), (["-C", "other"], "other")])
def test_the_workspace_is_the_flags_else_the_specs(project, flags, folder):
    spec = json.dumps({**SPEC, "workspace": {"path": "own"}})
    project.write({"specs/a.yaml": spec, "specs/own/keep": "", "other/keep": ""})

    outcome = project.cli("specs/a.yaml", "--json", "--model", project.script(maker=GREET), *flags)

    assert (outcome.code, outcome["workspace"]) == (0, str(project.root / folder))
    assert project.read(f"{folder}/greeting.txt") == "hello"


def test_a_dry_run_shows_the_plan_and_the_prompt_and_runs_nothing(project):
    touch = [{"shell": "touch ran"}]
    project.spec({**SPEC, "checks": touch, "context": [*touch, {"text": "A hint"}]}, maker=GREET)

    outcome = project.cli("run", "spec.yaml", "--dry-run")

    assert outcome.code == 0
    assert all(part in outcome.stdout for part in ("Write the greeting", "touch ran", "A hint"))
    assert os.listdir(project.root) == ["spec.yaml"]
    assert project.cli("runs", "--json").json == []


def test_validate_reports_on_each_file(project):
    project.write({"good.yaml": json.dumps(SPEC), "bad.yaml": "goal: 1\nchecks: [{shell: ls}]"})
    message = '`goal` must be text: put it in quotes, as in "1"'

    text = project.cli("validate", "bad.yaml", "good.yaml")
    data = project.cli("validate", "bad.yaml", "good.yaml", "--json")

    assert (text.code, text.stdout) == (2, "good.yaml: valid\n")
    assert text.stderr == f"bad.yaml:1:7: {message}\n"
    assert data.json == [{"file": "bad.yaml", "line": 1, "column": 7, "message": message}]


@pytest.mark.parametrize(
    ("greeting", "code", "said"), [("hello", 0, "passes"), ("bye", 1, "fails")]
)
def test_check_runs_the_checks_alone_and_needs_no_model(project, greeting, code, said):
    project.write({"greeting.txt": greeting})
    project.spec(SPEC)

    outcome = project.cli("check", "spec.yaml")

    assert outcome.code == code
    assert outcome.stdout.startswith(f"main: {said}")
    assert project.cli("runs", "--json").json == []


def test_runs_lists_the_newest_first_and_an_id_is_used_once(project):
    project.run(SPEC, "--id", "older", maker=[])
    project.run(SPEC, "--id", "newer", maker=GREET)

    def listed(*flags):
        return [run["run"] for run in project.cli("runs", "--json", *flags).json]

    assert project.run(SPEC, "--id", "newer").code == 2
    assert listed() == ["newer", "older"]
    assert (listed("-n", "1"), listed("--status", "error")) == (["newer"], ["older"])
    assert "older" in project.cli("runs").stdout


def test_trace_prints_a_line_for_each_event_or_each_step(project):
    outcome = project.run(SPEC, maker=["Soon.", *GREET])

    def lines(*flags):
        return list(map(json.loads, project.cli("trace", "last", *flags).stdout.splitlines()))

    steps = lines("--steps")
    assert lines() == project.events()
    assert [(s["step"], s["subgoal"], s["output"], s["progress"]) for s in steps] == [
        (1, "main", "Soon.", 0),
        (2, "main", "Done.", 1),
    ]
    assert (steps[0]["goal_state"], steps[0]["inputs"]) == ({"main": "active"}, {})
    assert [step["verdicts"][0]["status"] for step in steps] == ["fail", "pass"]
    assert sum(step["tokens"] for step in steps) == outcome["usage"]["tokens"]


@pytest.mark.parametrize("args", [["--help"], ["validate", "spec.yaml"]])
def test_the_quick_commands_never_import_litellm(project, args):
    project.spec({**SPEC, "model": "anthropic/claude-sonnet-4-5"})
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}

    outcome = project.finish(project.start(*args, env=environment))

    imported = {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}
    assert outcome.code == 0
    assert "click" in imported
    assert "litellm" not in imported


def test_a_run_says_what_it_is_before_it_imports_litellm(project):
    model = {"name": "openai/any", "api_base": f"http://127.0.0.1:{free_port()}/v1"}
    project.spec({"name": "early", "goal": "Work", "checks": [{"shell": "true"}], "model": model})
    os.environ["PYTHONPROFILEIMPORTTIME"] = "1"

    lines = project.start("spec.yaml").stderr

    assert "early" in next(line for line in lines if "litellm" in line or "import time" not in line)


def test_json_may_come_before_the_command(project):
    assert project.cli("--json", "runs").json == []

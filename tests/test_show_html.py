"""A run as one file: whole, inert, bounded, and silent about hidden checks."""

import os
import re
import subprocess
import sys

import pytest

from runner.web import standalone
from support.browser import HOSTILE, words
from support.project import call, shell, write
from support.provider import Error, Provider

SECRET = "zebra"
SPEC = {"goal": "Write a.txt", "checks": [{"shell": "cat a.txt; grep -q ready a.txt"}]}


def rendered(project):
    shown = project.cli("show", "last", "--html")
    assert (shown.code, shown.stderr) == (0, "")
    return shown.stdout


def test_it_holds_the_whole_run_and_needs_and_runs_nothing(project):
    maker = [write("a.txt", HOSTILE), HOSTILE, write("a.txt", "ready\n"), "Mended."]
    project.run(SPEC, maker=maker)

    page = rendered(project)

    for shown in ("work passed", "Step 2", "Wrote a.txt", "Mended.", f"+{HOSTILE}", "+ready"):
        assert shown in words(page)
    for step in project.cli("trace", "last", "--steps", "--json").json:
        assert " ".join(step["prompt"]["user"].split()) in words(page)
    assert "Progress: step 1: 0%; step 2: 100%" in page
    assert not re.search(r"<(script|img|link|form|iframe)|url\([^#]|href=\"[^#]", page)
    assert """Content-Security-Policy" content="default-src 'none';""" in page


def test_it_needs_no_extra(project):
    project.run(SPEC, "--id", "one", maker=[write("a.txt", "ready"), "Done."])
    code = (
        "import sys; sys.modules.update(starlette=None, uvicorn=None);"
        "from runner.cli import main; main(['show', 'one', '--html'])"
    )

    assert b"Step 1" in subprocess.check_output([sys.executable, "-c", code])
    assert project.cli("show", "one", "--html", "--json").code == 2
    assert project.cli("show", "other", "--html").code == 2


@pytest.mark.parametrize(
    ("check", "judge", "answer"),
    [
        ({"shell": "sh held.sh", "name": SECRET}, [], ()),
        ({"judge": f"A {SECRET}.", "files": ["a.txt"]}, [{"passed": False, "reason": SECRET}], ()),
        ({"judge": "Good.", "name": SECRET, "files": ["a.txt"]}, [SECRET] * 3, ()),
        ({"human": f"Is it a {SECRET}?"}, [], ()),
        ({"human": "Is it good?"}, [], ("revise", "last", f"No {SECRET}.")),
        ({"human": "Is it good?"}, [], ("reject", "last", "--note", f"No {SECRET}.")),
    ],
    ids=["shell", "judge", "error", "question", "revised", "rejected"],
)
def test_it_holds_nothing_of_a_hidden_check(project, check, judge, answer):
    project.write({"held.sh": f"echo {SECRET}; false\n"})
    spec = {
        "goal": "Name the animal",
        "checks": [{**check, "hidden": True}],
        "budget": {"steps": 1},
    }
    tampering = [shell("echo true > held.sh")] if "shell" in check else []
    project.run(spec, maker=[write("a.txt", "horse"), *tampering, "Done."], judge=judge)
    if answer:
        project.cli(*answer)

    page = rendered(project)

    assert SECRET in str(project.events()[1:])
    assert "horse" in page
    assert SECRET not in page


def test_it_holds_no_error_of_a_hidden_judge_s_provider(project):
    checks = [{"judge": "Good.", "files": ["a.txt"], "hidden": True}]
    with Provider() as provider:
        provider.script(*[Error(503, f"Cannot judge a {SECRET}")] * 2)
        spare = provider.model("openai", "b", retries=0)
        judge = provider.model("openai", "a", retries=0, fallbacks=[spare])
        spec = {**SPEC, "checks": checks, "models": {"judge": judge}}
        project.run(spec, maker=[write("a.txt", "horse"), "Done."])

    assert all(SECRET in str(project.events(kind)) for kind in ("noticed", "run_ended"))
    assert SECRET not in rendered(project)


def test_it_holds_no_line_of_a_hidden_file_whoever_changed_it(project):
    project.write({"answers": SECRET})
    project.run({**SPEC, "workspace": {"hide": ["answers"]}}, maker=[shell("rm answers"), "Done."])
    assert SECRET in project.cli("show", "last", "--step", 1).stdout
    assert SECRET not in rendered(project)

    project.write({"held.sh": "true\n"})
    checks = [{"shell": "sh held.sh", "hidden": True}]
    spec = {**SPEC, "checks": checks, "handoff": [{"when": "before_tool"}]}
    project.run(spec, maker=[write("a.txt", "horse"), "Done."])
    project.write({"held.sh": f"true {SECRET}\n"})
    project.cli("approve", "last")
    project.cli("restore", "last", "--step", 1, "--to", "../copy")
    assert SECRET in project.read("../copy/held.sh")
    assert SECRET not in rendered(project)


def test_its_diffs_hold_no_model_key(project):
    os.environ.update(ANTHROPIC_API_KEY=f"made-up-{SECRET}", OURS=f"{SECRET}-made-up")
    project.write({"a.txt": f"made-up-{SECRET}\nnot yet\n{SECRET}-made-up\n"})
    model = {"name": "script/../replies.yaml", "api_key_env": "OURS"}
    edit = call("edit", path="a.txt", old="not yet", new="ready")
    project.run({**SPEC, "model": model}, maker=[edit, "Done."])

    page = rendered(project)

    assert "+ready 3 3 [redacted]" in words(page)
    assert SECRET not in page


@pytest.mark.parametrize(
    ("goal", "shown"),
    [
        (
            "{% if inputs.x %}Read {{ inputs.x }}{% endif %} in {{ run.id }}",
            "Read {{ run.id }} in one",
        ),
        ("{{ item }} {{ run.name }} at {{ env.PATH }}", "{{ item }} work at {{ env.PATH }}"),
    ],
)
def test_the_goal_is_filled_in_as_far_as_the_journal_allows(project, goal, shown):
    inputs = {"x": {"type": "string"}}
    gate = {"handoff": [{"when": "before_subgoal"}], "for_each": ["a"]}
    project.run(
        {**SPEC, **gate, "goal": goal, "inputs": inputs}, "--id=one", "-ix={{ run.id }}", maker=[]
    )

    assert f'goal">{shown}<' in rendered(project)


def test_a_huge_run_keeps_its_newest_steps_and_says_what_it_lacks(project, monkeypatch):
    maker = [f"Attempt {n}. {'x' * 30_000} End of {n}." for n in range(1, 21)]
    spec = {**SPEC, "budget": {"steps": 20}, "brakes": {"no_progress": "unlimited"}}
    project.run(spec, maker=maker)
    whole = rendered(project)
    monkeypatch.setattr(standalone, "TIMELINE_BYTES", 50_000)
    page = rendered(project)
    monkeypatch.setattr(standalone, "TIMELINE_BYTES", 5_000)
    least = words(rendered(project))

    assert "End of 1." in whole and "too large for one file" not in whole
    assert "x" * standalone.TEXT_BYTES not in whole
    assert "End of 20." in page and "End of 1." not in page
    assert "too large for one file" in page and 'id="step-1"' in page
    assert re.search(r"as are the first \d+ entries.* Step 20 ", least) and "Step 1 " not in least
    assert len(page.partition("</style>")[2]) < 50_000 + 20_000  # The rest is plots and headings.

"""A run over a checklist is killed and resumed, and each item is ticked and committed once."""

import os
import random
import subprocess

import pytest

from support.crashes import Crashes
from support.project import write

# Read on import, because a test's own environment has no LOOPRUN_ variables.
ROUNDS = int(os.environ.get("LOOPRUN_KILL_ROUNDS", "1"))


def git(*words):
    return subprocess.run(["git", *words], check=True, capture_output=True, text=True).stdout


def crashes_over(project, names, first=None):
    project.write({"TODO.md": "".join(f"- [ ] {name}\n" for name in names)})
    model = project.script(
        maker=[reply for name in names for reply in (write(name, name), "Done.")]
    )
    build = {
        "for_each": {"file": "TODO.md"},
        "goal": "Write {{ item }}",
        "checks": [{"shell": 'test -f "$ITEM"'}],
        "commit": [{"git": {"branch": "work", "message": "{{ item }}"}}],
    }
    subgoals = {**(first or {}), "build": build}
    price = {"input": 1, "output": 4}
    project.spec({"goal": "Build", "model": {"name": model, "price": price}, "subgoals": subgoals})
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    return Crashes(project)


def assert_delivered_once(project, crash, names):
    assert crash.result["status"] == "passed", crash.where
    assert project.read("TODO.md") == "".join(f"- [x] {name}\n" for name in names), crash.where
    log = git("log", "--reverse", "--format=%s", "--name-only", "HEAD..work").split()
    assert log == [word for name in names for word in (name, "TODO.md", name)], crash.where


@pytest.mark.thorough
def test_twenty_items_survive_kills_at_random_moments(project):
    names = [f"part{number:02}" for number in range(20)]

    for crash in crashes_over(project, names).at_random(random.Random(1), rounds=ROUNDS):
        assert_delivered_once(project, crash, names)

    again = project.cli("spec.yaml", "--json")
    assert (again.code, again["steps"], again["commits"]) == (0, 0, [])


@pytest.mark.thorough
def test_a_reviewed_plan_survives_a_cut_at_every_append(project):
    checks = [{"shell": "grep -F '[ ] a' TODO.md"}, {"human": "Right?", "files": ["TODO.md"]}]
    first = {"plan": {"if_passing": "skip", "checks": checks}}

    for crash in crashes_over(project, ["a"], first).at_every_append(
        "handed_off", "commit_started"
    ):
        assert_delivered_once(project, crash, ["a"])

"""A run of several sub-goals is killed at every append and at random moments, then resumed."""

import json
import os
import random
from collections import Counter

import pytest

from support.crashes import Crashes
from support.project import shell, write

# Each command signs a log outside the workspace, which shows how often it really ran.
COMMANDS = {name: f"echo {name} >> ../commands.log; echo {name} > a.txt" for name in ("no", "yes")}


@pytest.fixture
def crashes(project):
    model = project.script(
        maker=[
            *(shell(COMMANDS["no"]), "Tried."),
            *([shell(COMMANDS["yes"]), write("b.txt", "b")], "Mended."),
            "Dear reader",
        ],
        judge=[{"passed": True}],
    )
    spec = {
        "goal": "Write a word, then a letter",
        "model": {"name": model, "price": {"input": 1, "output": 4}},
        "subgoals": {
            "word": {"goal": "Write yes", "checks": [{"shell": "grep yes a.txt"}]},
            "letter": {
                "goal": "Write a letter",
                "needs": ["word"],
                "output": "letter.md",
                "checks": [{"judge": "It is a letter."}],
            },
        },
        "handoff": [{"when": "after_subgoal", "if": "subgoal == 'word'"}],
    }
    project.spec(spec)
    crashes = Crashes(project)
    assert crashes.undisturbed.result["status"] == "passed"
    assert len(crashes.undisturbed.of("answered")) == 1
    assert crashes.undisturbed.files["a.txt"] == b"yes\n"
    return crashes


def assert_only_unknown_commands_ran_again(project, crash):
    ran = Counter((project.base / "commands.log").read_text().split())
    unknown = crash.tool_calls("unknown")
    for name, command in COMMANDS.items():
        assert 1 <= ran[name] <= 1 + unknown[json.dumps({"command": command})], crash.where


def test_a_run_cut_at_every_append_ends_as_if_it_had_not_been(project, crashes):
    unknown_outcomes = lost_replies = 0

    for crash in crashes.at_every_append():
        assert_only_unknown_commands_ran_again(project, crash)
        unknown_outcomes += crash.tool_calls("unknown").total()
        lost_replies += len(crash.bill) - len(crash.of("call_finished"))

    # Each tool call was cut both before and after its work, and each reply was lost once.
    assert unknown_outcomes == 2 * len(crashes.undisturbed.of("tool_started"))
    assert lost_replies == len(crashes.undisturbed.bill)


# Read on import, because a test's own environment has no LOOPRUN_ variables.
ROUNDS = int(os.environ.get("LOOPRUN_KILL_ROUNDS", "5"))
SEED = int(os.environ.get("LOOPRUN_KILL_SEED", "1"))


def test_a_run_killed_at_random_moments_ends_as_if_it_had_not_been(project, crashes):
    for crash in crashes.at_random(random.Random(SEED), ROUNDS):
        assert_only_unknown_commands_ran_again(project, crash)
        print(f"seed {SEED}, {crash.where}: {len(crash.of('run_resumed'))} resumed, same result")

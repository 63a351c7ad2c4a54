"""Each preset with its real program, against a model server on loopback.

    LOOPRUN_TEST_AGENTS=claude,aider pytest tests/test_agents_real.py

Without that variable, nothing here is collected.
"""

import os

import pytest

from support.agent_server import KEY, REPLY, TOKENS_AN_ANSWER, AgentServer
from support.standins import git, repository

NAMED = [name for name in os.environ.get("LOOPRUN_TEST_AGENTS", "").split(",") if name]
__test__ = bool(NAMED)

SPEC = {
    "goal": "Write hello to answer.txt.",
    "checks": [{"shell": "grep -x hello answer.txt"}],
    "budget": {"steps": 1},
}


@pytest.fixture
def server(project):
    with AgentServer(project.root / "answer.txt") as server:
        server.point_programs_here(project.base / "home")
        yield server


@pytest.mark.parametrize("preset", NAMED)
def test_a_refused_program_is_resumed_and_leaves_only_its_work(project, server, preset):
    repository(project, {"src/kept.py": "kept = 'a line of the workspace'\n"})
    before = git("rev-parse", "HEAD"), project.read(".git/config")
    server.refuses = True

    refused = project.run({**SPEC, "agent": preset})
    server.refuses = False
    resumed = project.cli("resume", "last", "--json")

    assert refused.ending == (1, "error", "agent")
    assert "Bad key [redacted]" in refused.stderr
    assert resumed.ending == (0, "passed", "checks"), resumed.stderr
    assert (resumed["steps"], resumed["changed"]) == (1, ["answer.txt"])
    assert project.events("agent_finished")[0]["reply"].startswith(REPLY)
    assert resumed["usage"]["tokens"] == TOKENS_AN_ANSWER * len(server.answered)
    assert bool(resumed["usage"]["usd"]) == (preset in ("claude", "aider"))
    assert SPEC["goal"] in server.answered[0]
    assert ("a line of the workspace" in server.answered[0]) == (preset == "aider")
    assert git("status", "--porcelain", "--ignored") == "?? answer.txt\n!! spec.yaml"
    assert sorted(os.listdir(project.root)) == [".git", "answer.txt", "spec.yaml", "src"]
    assert (git("rev-parse", "HEAD"), project.read(".git/config")) == before
    assert KEY not in project.cli("trace", "last").stdout


@pytest.mark.parametrize("preset", NAMED)
def test_a_large_prompt_arrives_and_the_reply_is_the_output_outside_git(project, server, preset):
    project.write({"long.txt": "".join(f"line {n} of a long text\n" for n in range(6_000))})
    spec = {
        **SPEC,
        "agent": preset,
        "context": [{"file": "long.txt"}],
        "output": "reply.md",
        "checks": [{"match": REPLY}],
    }

    outcome = project.run(spec)

    assert outcome.ending == (0, "passed", "checks"), outcome.stderr
    assert "line 5999 of a long text" in server.answered[0]
    assert set(os.listdir(project.root)) <= {"answer.txt", "long.txt", "reply.md", "spec.yaml"}


@pytest.mark.skipif("claude" not in NAMED, reason="only claude takes a budget")
def test_claude_stops_at_the_cap(project, server):
    outcome = project.run({**SPEC, "agent": "claude", "budget": {"usd": 0.00001}})

    assert outcome.ending == (4, "budget", "usd")
    assert outcome["usage"]["tokens"] == TOKENS_AN_ANSWER

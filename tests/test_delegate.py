"""Sub-agents."""

from support.project import call, shell, write
from support.provider import Provider

SPEC = {
    "goal": "Name the harbour",
    "tools": ["read", "write", "shell", "plan", "delegate"],
    "checks": [{"shell": "cat answer.txt"}],
}
ASK = call("delegate", task="Which harbour does the log name?")
FINISH = [write("answer.txt", "Brest"), "Done."]


def test_a_sub_agent_has_a_window_of_its_own_and_only_its_report_comes_back(project):
    project.write({"log.txt": "We made fast at Brest in thick fog."})
    with Provider() as provider:
        provider.script(shell("echo private"), ASK, call("read", path="log.txt"), "Brest.", *FINISH)
        outcome = project.run({**SPEC, "model": provider.model("anthropic")})

    _, _, begun, reading, back, _ = provider.requests
    assert (outcome.code, outcome["usage"]["calls"], provider.refusals) == (0, 6, [])
    assert "Which harbour" in begun.text and "private" not in begun.text
    assert {tool["name"] for tool in begun.body["tools"]} == {"read", "write", "shell", "give_up"}
    assert "thick fog" in reading.text
    assert "Brest." in back.text and "thick fog" not in back.text


def test_a_sub_agent_cannot_delegate(project):
    project.run(SPEC, maker=[ASK, ASK, "I could not.", *FINISH])

    assert "there is no tool `delegate`" in project.tool_results()[0]


def test_a_sub_agent_that_gives_up_tells_its_maker_and_the_step_goes_on(project):
    outcome = project.run(SPEC, maker=[ASK, call("give_up", reason="No log"), *FINISH])

    assert (outcome.code, outcome["steps"]) == (0, 1)
    assert "The sub-agent gave up: No log" in project.tool_results()


def test_several_sub_agents_of_one_turn_each_answer_their_own_call(project):
    project.run(
        SPEC, maker=[[ASK, call("delegate", task="And the date?")], "Brest.", "May.", *FINISH]
    )

    tasks, results = project.events("delegated"), project.events("tool_finished")
    assert [(each["call"], each["text"]) for each in results[:2]] == [
        (tasks[0]["call"], "Brest."),
        (tasks[1]["call"], "May."),
    ]


def test_a_sub_agents_turns_count_towards_the_steps(project):
    spec = {**SPEC, "budget": {"turns_per_step": 3, "steps": 1}}

    outcome = project.run(spec, maker=[ASK, *(shell(f"echo {n}") for n in range(9))])

    assert (outcome.ending, outcome["usage"]["calls"]) == ((4, "budget", "steps"), 3)


def test_a_gate_holds_for_a_sub_agents_calls_across_a_pause(project):
    spec = {**SPEC, "handoff": [{"when": "before_tool", "if": "tool == 'shell'"}]}

    waiting = project.run(spec, maker=[ASK, shell("touch ran"), "It was refused.", *FINISH])
    done = project.cli("reject", "last", "--json")

    assert waiting.ending == (3, "waiting", "before_tool")
    assert done.code == 0 and not project.exists("ran")


def test_a_sub_agents_tokens_are_in_the_runs_ledger(project):
    report = {"text": "Brest.", "usage": {"input": 500_000, "output": 1}}

    outcome = project.run(SPEC, maker=[ASK, report, *FINISH])

    assert outcome.code == 0
    assert 500_000 < outcome["usage"]["tokens"] < 600_000

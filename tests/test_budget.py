"""Each cap, and what is left of the work when it is reached."""

import json

import pytest

from support.project import call, shell, write

SPEC = {
    "goal": "Greet",
    "checks": [{"shell": "grep hello a.txt"}],
    "brakes": {"no_progress": "unlimited"},
}
GREET = write("a.txt", "hello")
PASS = json.dumps({"passed": True})
ALL_IT_MAY = {"output": 10**9}


def two_parts(**first):
    def part(name):
        return {"output": f"{name}.json", "checks": [{"schema": {"const": 1}}]}

    subgoals = {"a": part("a") | first, "b": part("b")}
    return {"goal": "Count", "subgoals": subgoals, "brakes": SPEC["brakes"]}


def test_each_sub_goal_gets_ten_steps_by_default(project):
    outcome = project.run(two_parts(), maker=[*["0"] * 9, "1", *["0"] * 20])

    assert (outcome.ending, outcome["steps"]) == ((4, "budget", "steps"), 20)
    assert outcome["subgoals"]["a"] == "passed"


@pytest.mark.parametrize(("steps", "first"), [(4, "passed"), (2, "active"), (14, "passed")])
def test_steps_at_the_top_are_the_whole_run_s(project, steps, first):
    spec = {**two_parts(), "budget": {"steps": steps}}

    outcome = project.run(spec, maker=["0", "0", "1", *["0"] * 20])

    assert (outcome["steps"], outcome["cap"]) == (steps, "budget.steps")
    assert outcome["subgoals"]["a"] == first


def test_a_sub_goal_s_own_cap_is_named(project):
    outcome = project.run(two_parts(budget={"steps": 2}), maker=["0"] * 5)

    assert (outcome["steps"], outcome["cap"]) == (2, "subgoals.a.budget.steps")


def test_work_finished_on_the_last_step_and_turn_passes(project):
    spec = {**SPEC, "budget": {"steps": 1, "turns_per_step": 2}}

    outcome = project.run(spec, maker=[call("search"), GREET, write("a.txt", "spoiled")])

    assert (outcome.code, outcome["usage"]["calls"]) == (0, 2)


def test_the_defaults_stop_a_maker_that_calls_tools_for_ever_and_are_printed(project):
    spec = {"goal": "Greet", "checks": SPEC["checks"]}

    outcome = project.run(spec, maker=[write("b.txt", str(n)) for n in range(130)])

    assert (outcome["reason"], outcome["usage"]["calls"]) == ("no_progress", 3 * 40)
    opening = "\n".join(outcome.stderr.splitlines()[:4])
    assert all(limit in opening for limit in ("10", "2M", "$5", "1h"))


def test_time_ends_a_command_of_the_maker_s(project):
    outcome = project.run({**SPEC, "budget": {"time": 0.5}}, maker=[shell("sleep 600")])

    assert outcome.ending == (4, "budget", "time")


def test_work_done_before_the_tokens_ran_out_is_still_checked(project):
    spec = {**SPEC, "budget": {"tokens": 6_000}}

    outcome = project.run(spec, maker=[{"calls": [GREET], "usage": {"input": 5_900, "output": 20}}])

    assert (outcome.code, outcome["usage"]["calls"]) == (0, 1)


def test_no_call_is_made_when_the_prompt_alone_would_pass_the_cap(project):
    outcome = project.run({**SPEC, "budget": {"tokens": 50}}, maker=["Done."])

    assert outcome.ending == (4, "budget", "tokens")
    assert (outcome["steps"], outcome["usage"]["calls"]) == (0, 0)


@pytest.mark.parametrize("budget", [{"tokens": 9_000}, {"usd": 0.09}], ids=str)
def test_the_maker_leaves_the_judge_enough_for_one_round(project, budget):
    turns = [
        {"calls": [write("a.txt", f"hello {n}"), call("search")], "usage": ALL_IT_MAY}
        for n in range(99)
    ]
    model = {
        "name": project.script(maker=turns, judge=[PASS]),
        "price": {"input": 10, "output": 10},
    }
    checks = [{"judge": "It greets.", "files": ["a.txt"]}]

    outcome = project.run({"goal": "Greet", "model": model, "checks": checks, "budget": budget})

    assert project.events("cap_reached")
    assert outcome.ending == (0, "passed", "checks")


def test_a_judge_that_is_asked_again_counts_in_the_one_ledger(project):
    def costing(text, tokens):
        return {"text": text, "usage": {"input": tokens, "output": 0}}

    outcome = project.run(
        {"goal": "Greet", "output": "a.txt", "checks": [{"judge": "It greets."}]},
        maker=[costing("hello", 1)],
        judge=[costing("Hmm.", 20), costing(PASS, 300)],
    )

    assert (outcome.code, outcome["usage"]["calls"], outcome["usage"]["tokens"]) == (0, 3, 321)


def test_spend_survives_a_resume_with_a_higher_cap(project):
    spec = {**SPEC, "output": "a.txt", "budget": {"tokens": 2_000}}
    costs = [{"input": 1_900, "output": 5}, {"input": 90, "output": 5}]
    maker = [{"text": "bye", "usage": costs[0]}, {"text": "hello", "usage": costs[1]}]

    first = project.run(spec, maker=maker)
    again = project.cli("resume", "last", "--json")
    raised = project.cli("resume", "last", "--json", "--set", "budget.tokens=9k")

    assert first.ending == again.ending == (4, "budget", "tokens")
    assert (raised.code, raised["usage"]["tokens"]) == (0, 2_000)

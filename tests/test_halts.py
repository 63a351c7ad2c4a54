"""What a pause, a cap or an undoing must not let a run forget."""

import pytest

from runner.journal import recorder
from support.project import call, shell, write

FAILING = {"goal": "Write a", "checks": [{"shell": "cat a.txt"}]}
GREEN = {"goal": "Tidy up", "checks": [{"shell": "true"}]}


def test_the_command_that_a_capped_run_prints_raises_its_cap(project):
    spec = {**FAILING, "brakes": {"no_progress": "unlimited"}}
    capped = project.run(spec, maker=[*["No."] * 10, write("a.txt", "a"), "Done."])

    resumed = project.cli("resume", "last", "--set", f"{capped['cap']}=11", "--json")

    assert (capped.code, resumed.code) == (4, 0)


def test_a_call_of_unknown_price_does_not_switch_off_the_cap_on_priced_ones(project):
    costly = {"text": "No.", "usage": {"input": 1_000_000, "output": 1}}
    judge = {"name": project.script(judge=[costly] * 9), "price": {"input": 1, "output": 0}}
    spec = {
        "goal": "Write a",
        "agent": {"command": "date +%N > a.txt"},
        "models": {"judge": judge},
        "checks": [{"judge": "It is good."}],
        "budget": {"tokens": "unlimited"},
    }
    costly["text"], costly["usage"]["input"] = '{"passed": false}', 3_000_000
    project.script(judge=[costly] * 9)

    outcome = project.run(spec)

    assert (outcome.ending, outcome["usage"]["usd"]) == ((4, "budget", "usd"), None)


def test_a_revision_whose_step_is_undone_is_still_owed(project):
    spec = {**FAILING, "keep": "best", "handoff": [{"when": "after_subgoal"}]}
    steps = [write("a.txt", "a"), "Done.", shell("rm a.txt"), "Oops.", write("a.txt", "b"), "Done."]
    project.run(spec, maker=steps)

    outcome = project.cli("revise", "last", "Make it b", "--json")

    assert (outcome["steps"], project.read("a.txt")) == (3, "b")


def test_checks_run_again_after_a_pause_in_which_only_an_ignored_file_changed(project):
    project.write({".gitignore": ".env\n", ".env": "ok"})
    spec = {**FAILING, "checks": [{"shell": "cat a.txt && grep ok .env"}], "budget": {"steps": 1}}
    project.run({**spec, "handoff": [{"when": "after_subgoal"}]}, maker=[write("a.txt", "a"), "."])
    project.write({".env": "wrong"})

    assert project.cli("approve", "last", "--json").ending == (4, "budget", "steps")


def test_a_sub_goals_commit_that_spoils_its_work_is_noticed(project):
    only = {"checks": FAILING["checks"], "commit": [{"shell": "rm a.txt"}]}
    spec = {"goal": "Write a", "subgoals": {"only": only}, "budget": {"steps": 1}}

    outcome = project.run(spec, maker=[write("a.txt", "a"), "Done."])

    assert outcome.ending == (4, "budget", "steps")


def test_half_a_refactoring_that_a_cap_cut_short_is_no_pass(project):
    half = {"calls": [write("a.txt", "half")], "usage": {"input": 49_000, "output": 10}}
    spec = {**GREEN, "budget": {"tokens": 50_000}, "brakes": {"no_progress": 1}}

    capped = project.run(spec, maker=[half, write("a.txt", "whole"), "Done."])
    resumed = project.cli("resume", "last", "--set", "budget.tokens=1M", "--json")

    assert capped.ending == (4, "budget", "tokens")
    assert (resumed.code, project.read("a.txt")) == (0, "whole")


def test_a_step_that_a_cap_cut_short_does_not_count_as_stuck(project):
    turn = {"calls": [shell("true")], "usage": {"input": 49_000, "output": 10}}
    spec = {**FAILING, "budget": {"tokens": 50_000}, "brakes": {"no_progress": 1}}

    outcome = project.run({**spec, "handoff": [{"when": "stuck", "then": "stop"}]}, maker=[turn])

    assert outcome.ending == (4, "budget", "tokens")


def test_a_resume_can_change_a_model_that_the_environment_named(project):
    project.run({**FAILING, "budget": {"steps": 1}}, maker=["No."])
    project.write(
        {"../better.yaml": '{"maker": [{tool: shell, args: {command: touch a.txt}}, Hi]}'}
    )
    better = f"model=script/{project.base}/better.yaml"

    assert project.cli("resume", "last", "--set", "budget.steps=2", "--set", better).code == 0


def test_a_later_retry_keeps_the_stronger_model_of_an_earlier_one(project):
    give_up = call("give_up", reason="Hard")
    project.write(
        {"../strong.yaml": "maker: [No., {tool: shell, args: {command: touch a.txt}}, Hi]"}
    )
    rules = [
        {"when": "gave_up", "then": "retry", "model": f"script/{project.base}/strong.yaml"},
        {"when": "no_progress", "then": "retry"},
    ]

    outcome = project.run(
        {**FAILING, "handoff": rules, "brakes": {"no_progress": 1}}, maker=[give_up]
    )

    assert outcome.ending == (0, "passed", "checks")


def test_a_rule_that_stops_shows_its_message(project):
    rule = {"when": "gave_up", "then": "stop", "message": "Ring the on-call engineer"}

    outcome = project.run({**FAILING, "handoff": [rule]}, maker=[call("give_up", reason="Hard")])

    assert "Ring the on-call engineer" in outcome["message"]


def test_guidance_given_at_a_tool_gate_reaches_later_steps(project):
    spec = {**FAILING, "handoff": [{"when": "before_tool", "if": "tool == 'shell'"}]}
    project.run(spec, maker=[shell("true"), "No.", write("a.txt", "a"), "Done."])

    project.cli("revise", "last", "Never use the shell")

    assert "Never use the shell" in project.prompts()[1]


def test_a_judge_is_not_asked_again_about_work_that_it_has_failed(project):
    spec = {"goal": "Write", "output": "a.md", "checks": [{"judge": "It is good."}]}
    judge = [{"passed": False}, {"passed": False}, {"passed": True}]

    outcome = project.run(spec, maker=["One", "Two", "One"], judge=judge)

    assert (outcome.ending, outcome["usage"]["calls"]) == ((3, "waiting", "no_progress"), 5)


def test_a_judges_second_look_is_paid_from_its_own_sub_goal(project):
    verdict = {"text": '{"passed": true}', "usage": {"input": 19_000, "output": 10}}
    first = {"output": "a.md", "checks": [{"judge": "Good."}], "budget": {"tokens": 20_000}}
    spec = {"goal": "Write", "subgoals": {"first": first, "then": {"checks": [{"shell": "cat b"}]}}}

    outcome = project.run(
        spec, maker=["One", shell("touch b; echo x >> a.md"), "."], judge=[verdict] * 2
    )

    assert (outcome.code, outcome["cap"]) == (4, "subgoals.first.budget.tokens")


def test_a_long_wait_is_journaled_as_it_goes(project, monkeypatch):
    monkeypatch.setattr(recorder, "TICK_SECONDS", 0.05)

    project.run(FAILING, maker=[shell("sleep 0.4; touch a.txt"), "Done."])

    kinds = [event["type"] for event in project.events()]
    assert "ticked" in kinds[kinds.index("tool_started") : kinds.index("tool_finished")]


def test_sub_goals_that_need_no_step_do_not_go_on_past_the_time_cap(project):
    slow = {"checks": [{"shell": "sleep 0.3"}]}
    spec = {"goal": "Wait", "if_passing": "skip", "subgoals": dict.fromkeys("abcd", slow)}

    outcome = project.run({**spec, "budget": {"time": 0.2}}, maker=[])

    assert outcome.ending == (4, "budget", "time")
    assert len(project.events("checked")) <= 1


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"handoff": [{"when": "before_tool", "if": "tool == 'shel'"}]}, "did you mean `shell`"),
        ({"handoff": [{"when": "after_step", "if": "subgoal in ['mian']"}]}, "did you mean `main`"),
        ({"model": {"name": "a/b", "params": {"extra_body": {"max_tokens": 9}}}}, "reservation"),
        ({"workspace": {"protect": ["../secrets"]}}, "outside the workspace"),
        ({"workspace": {"hide": ["a\\"]}}, "not a gitignore-style pattern"),
    ],
)
def test_a_slip_that_would_leave_a_guard_open_is_a_spec_error(project, change, said):
    outcome = project.run({**FAILING, **change}, maker=[])

    assert outcome.code == 2 and said in outcome.stdout + outcome.stderr


def test_a_resume_removes_a_file_that_a_crash_left_half_written(project):
    project.run({**FAILING, "budget": {"steps": 1}}, maker=["No."])
    project.write({"deep/.looprun-0123456789ab.tmp": "half", "deep/.looprun-mine.tmp": "kept"})

    project.cli("resume", "last")

    assert [path.name for path in (project.root / "deep").iterdir()] == [".looprun-mine.tmp"]


def test_a_rule_about_one_sub_goal_leaves_the_others_alone(project):
    subgoals = {name: {"checks": [{"shell": "true"}]} for name in ("one", "two")}
    rule = {"when": "after_subgoal", "if": "subgoal == 'two'"}
    spec = {"goal": "Go", "if_passing": "skip", "subgoals": subgoals, "handoff": [rule]}

    handoff = project.run(spec, maker=[])["handoff"]

    assert handoff["subgoal"] == "two" and "evaluated" not in handoff["blocker"]

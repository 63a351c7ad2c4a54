"""`output`: the maker's reply as a file."""

import pytest

from runner.models.scripted import ScriptedModel
from support.project import call

SPEC = {"goal": "Give the record", "output": "a.json", "checks": [{"schema": {"const": {"n": 1}}}]}
RIGHT = '{"n": 1}'


@pytest.mark.parametrize(
    ("name", "reply", "content"),
    [
        ("deep/er/a.json", "[1]", "[1]\n"),
        ("a.json", "```json\n[1]\n```", "[1]\n"),
        ("a.json", "~~~\n[1]\n~~~\n", "[1]\n"),
        ("a.json", "Here it is:\n```json\n[1]\n```\nAnything else?", "[1]\n"),
        ("a.json", "Here:\r\n```json\r\n[1]\r\n```\r\nMore?", "[1]\n"),
        ("a.py", '````python\n"""\n```\nx\n```\n"""\n````', '"""\n```\nx\n```\n"""\n'),
        ("a.yaml", "```\n  a: 1\n  b: 2\n```", "  a: 1\n  b: 2\n"),
        ("a.md", "```sh\nmake\n```", "```sh\nmake\n```\n"),
        ("a.TXT", "```\ncafé\n```\n", "```\ncafé\n```\n"),
    ],
)
def test_a_fence_is_unwrapped_unless_the_file_is_prose(project, name, reply, content):
    outcome = project.run({**SPEC, "output": name, "checks": [{"shell": "true"}]}, maker=[reply])

    assert (outcome.code, project.read(name)) == (0, content)


@pytest.mark.parametrize("if_passing", ["work", "skip"])
def test_a_valid_file_from_an_earlier_run_does_not_stand_for_this_runs(project, if_passing):
    project.write({"a.json": '{ "n" : 1 }'})

    outcome = project.run({**SPEC, "if_passing": if_passing}, maker=[RIGHT])

    assert (outcome.code, outcome["steps"], project.read("a.json")) == (0, 1, f"{RIGHT}\n")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (" \n", "The reply was empty"),
        ("```json\n```", "The reply was empty"),
        ("Here it is:\n```json\n```", "The reply was empty"),
        ({"text": RIGHT, "cut_off": True}, "The reply was cut off at the token limit"),
    ],
)
def test_an_empty_or_cut_off_reply_fails_its_step_and_writes_nothing(project, reply, cause):
    project.write({"a.json": '{ "n" : 1 }'})

    outcome = project.run({**SPEC, "budget": {"steps": 2}}, maker=[reply, reply])

    assert outcome.ending == (4, "budget", "steps")
    assert f"{cause}, so a.json was not written." in project.prompts()[1]
    assert project.read("a.json") == '{ "n" : 1 }'


def test_a_step_with_no_final_reply_does_not_pass_on_an_old_file(project):
    project.write({"a.json": RIGHT})
    spec = {**SPEC, "tools": ["read"], "budget": {"steps": 1, "turns_per_step": 1}}

    assert project.run(spec, maker=[call("read", path="a.json")]).code == 4


def test_a_folder_in_the_way_is_a_failed_step(project):
    project.write({"a.json/kept": "mine"})

    outcome = project.run({**SPEC, "budget": {"steps": 1}}, maker=[RIGHT])

    assert (outcome.code, project.read("a.json/kept")) == (4, "mine")
    assert "so a.json was not written" in outcome["message"]


def test_the_last_attempt_is_shown_unless_it_repeated_an_earlier_one(project):
    wrong, other = '{"slip": 1}', '{"blunder": 1}'
    spec = {**SPEC, "brakes": {"no_progress": 9}}

    assert project.run(spec, maker=[wrong, other, wrong, other + " ", RIGHT]).code == 0

    _, second, third, afresh, _ = project.prompts()
    assert (wrong in second, other in third) == (True, True)
    assert "slip" not in afresh
    assert "blunder" not in afresh
    assert "does not match its schema" in afresh


def test_a_maker_that_copied_its_attempt_is_shown_no_later_one(project):
    wrong, other = '{"slip": 1}', '{"blunder": 1}'
    spec = {**SPEC, "brakes": {"no_progress": 9}}

    assert project.run(spec, maker=[wrong, wrong, other, RIGHT]).code == 0

    *_, last = project.prompts()
    assert ("blunder" in last, "Start anew" in last) == (False, True)


def test_an_attempt_that_sets_a_new_best_is_shown_even_to_a_maker_that_copied(project):
    checks = [{"shell": f"grep -q {word} a.txt"} for word in ("ash", "beech", "cedar")]
    spec = {"goal": "Name trees", "output": "a.txt", "checks": checks}

    assert project.run(spec, maker=["ash", "ash", "ash, beech", "ash, beech, cedar"]).code == 0

    assert "# Your last attempt\nash, beech" in project.prompts()[-1]


def test_a_maker_with_tools_that_said_the_same_twice_keeps_its_history(project):
    spec = {**SPEC, "tools": ["read"], "brakes": {"no_progress": 9}}

    assert project.run(spec, maker=["fixed", "fixed", "other", RIGHT]).code == 0

    assert "# Earlier steps" in project.prompts()[-1]


def test_verdicts_from_before_a_rollback_are_not_said_to_be_an_attempts(project):
    retry = {"when": "no_progress", "then": "retry", "rollback": True}
    spec = {**SPEC, "brakes": {"no_progress": 2}, "handoff": [retry]}

    assert project.run(spec, maker=["[]", "[]", RIGHT]).code == 0

    assert "# The checks, on the files as they are now" in project.prompts()[-1]


def test_after_a_retry_the_maker_is_shown_its_attempts_again(project):
    wrong, other = '{"slip": 1}', '{"blunder": 1}'
    retry = {"when": "no_progress", "then": "retry"}
    spec = {**SPEC, "brakes": {"no_progress": 2}, "handoff": [retry]}

    assert project.run(spec, maker=[wrong, wrong, other, RIGHT]).code == 0

    *_, after_the_copy, last = project.prompts()
    assert ("slip" in after_the_copy, other in last) == (False, True)


@pytest.mark.parametrize(("goal", "times"), [("Give the record", 2), ("Give it all. " * 20, 1)])
def test_only_a_short_goal_is_said_twice(project, goal, times):
    assert project.run({**SPEC, "goal": goal}, maker=[RIGHT]).code == 0

    [prompt] = project.prompts()
    assert prompt.count(goal.strip()) == times


def test_a_long_sub_goal_is_not_mistaken_for_the_goal(project):
    spec = {"goal": "Keep records", "subgoals": {"one": {**SPEC, "goal": "Give it all. " * 20}}}

    assert project.run(spec, maker=[RIGHT]).code == 0

    assert "Meet the sub-goal that" in project.prompts()[0]


@pytest.mark.parametrize(
    ("tools", "sent"), [({}, {"const": {"n": 1}}), ({"tools": ["read"]}, None)]
)
def test_the_schema_is_the_response_format_only_without_tools(project, monkeypatch, tools, sent):
    requests, complete = [], ScriptedModel.complete

    def listening(model, attempt):
        requests.append(attempt.request)
        return complete(model, attempt)

    monkeypatch.setattr(ScriptedModel, "complete", listening)

    assert project.run({**SPEC, **tools}, maker=[RIGHT]).code == 0
    assert [(r.response_schema, bool(r.tools)) for r in requests] == [(sent, bool(tools))]

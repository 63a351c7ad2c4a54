"""`outputs` and `if`: what one sub-goal wrote steers another, and stays text."""

import json

import pytest

from support.project import write

SORT = {"output": "kind.json", "checks": [{"schema": {"type": "object"}}]}


def with_second(**second):
    second = {"needs": ["sort"], "output": "reply.md", "checks": [{"match": "."}], **second}
    return {"goal": "Answer the ticket", "subgoals": {"sort": SORT, "refund": second}}


@pytest.mark.parametrize(("kind", "status"), [("refund", "passed"), ("praise", "not_needed")])
def test_if_decides_whether_a_sub_goal_is_needed(project, kind, status):
    spec = with_second(
        **{"if": "outputs.sort.kind == 'refund'", "goal": "Pay {{ outputs.sort.usd }}"}
    )
    spec["subgoals"]["close"] = {
        "needs": ["refund"],
        "goal": "Close it. {{ outputs.refund or 'No refund was drafted.' }}",
        "output": "closed.md",
        "checks": [{"match": "."}],
    }

    outcome = project.run(spec, maker=[{"kind": kind, "usd": 12}, "Dear customer", "Closed"])

    assert (outcome.code, outcome["subgoals"]["refund"]) == (0, status)
    assert ("Pay 12" in project.prompts()[1]) == (kind == "refund")
    assert ("Dear customer" if kind == "refund" else "No refund was") in project.prompts()[-1]


def test_what_a_model_wrote_is_not_rendered_run_or_read_as_a_pattern(project):
    said = "{{ 7*7 }} $(touch pwned) `touch pwned` '; .* (\n{% raw %}"
    record = ["sh", "-c", 'printf %s "$1" > ../argument', "sh", "{{ outputs.sort.say }}"]
    checks = [{"shell": record}, {"match": "{{ outputs.sort.say }}"}]
    spec = with_second(goal="Say {{ outputs.sort.say }}", checks=checks)

    outcome = project.run(spec, maker=[{"say": said}, "49 anything", said])

    assert (outcome.code, outcome["steps"]) == (0, 3)
    assert said in project.prompts()[1] and (project.base / "argument").read_text() == said
    assert not project.exists("pwned")


@pytest.mark.parametrize("path", ["../out", "/tmp/out", "~/out", "a/../../out", ".git/config", ""])
@pytest.mark.parametrize(
    "use",
    [
        {"output": "{{ outputs.sort.path }}"},
        {"context": [{"file": "docs/{{ outputs.sort.path }}"}]},
        {"checks": [{"judge": "Good.", "files": ["{{ outputs.sort.path }}"]}]},
        {"commit": [{"copy": ["reply.md"], "to": "../sent/{{ outputs.sort.path }}"}]},
    ],
    ids=["output", "context", "files", "to"],
)
def test_what_a_model_wrote_leads_no_path_out_of_its_folder(project, use, path):
    outcome = project.run(with_second(**use), maker=[{"path": path}])

    assert outcome.ending == (1, "error", "workspace")
    assert "leaves its folder" in outcome["message"]


@pytest.mark.parametrize("key", ["kind", "items"])
def test_a_missing_key_is_an_error_and_never_a_silent_answer(project, key):
    outcome = project.run(with_second(**{"if": f"outputs.sort.{key}"}), maker=[{"type": "x"}])
    project.write({"kind.json": json.dumps({key: []})})

    assert outcome.ending == (1, "error", "workspace") and f"'{key}'" in outcome["message"]
    assert project.cli("resume", "last", "--json")["subgoals"]["refund"] == "not_needed"


def test_a_list_may_come_from_an_output_and_its_outputs_come_back_as_a_list(project):
    spec = with_second(for_each="{{ outputs.sort.names }}", output="{{ item }}.md")
    digest = {"needs": ["refund"], "goal": "Join {{ outputs.refund }}", "output": "all.md"}
    spec["subgoals"]["digest"] = {**digest, "checks": [{"match": "."}]}

    outcome = project.run(spec, maker=[{"names": ["x", "y"]}, "Hi x", "Hi y", "Both"])

    assert outcome["changed"] == ["all.md", "kind.json", "x.md", "y.md"]
    assert f"Join {json.dumps(['Hi x', 'Hi y'])}" in project.prompts()[-1]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"needs": [], "goal": "{{ outputs.sort }}"}, "among this sub-goal's `needs`"),
        ({"if": "outputs.srot"}, "`outputs.srot` is not defined"),
        ({"if": "step > 1"}, "`step` is not defined"),
        ({"goal": "{{ item }}"}, "a sub-goal with `for_each` has it"),
        ({"checks": [{"shell": "echo {{ outputs.sort }}"}]}, "never a template"),
        ({"for_each": [1], "checks": [{"shell": "echo {{ item }}"}]}, 'use "$ITEM"'),
        ({"checks": [{"http": "https://{{ outputs.sort }}"}]}, "`outputs` is not defined"),
        ({"for_each": "TODO.md"}, "{file: PATH}"),
        ({"for_each": {"file": "../TODO.md"}}, "outside the workspace"),
        ({"for_each": [0] * 1001}, "looprun batch"),
    ],
)
def test_validate_finds_a_name_that_will_not_be_there(project, second, said):
    project.spec(with_second(**second))

    outcome = project.cli("validate", "spec.yaml")

    assert outcome.code == 2 and said in outcome.stderr


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({}, 1),
        ({"context": [{"file": "AGENTS.md"}]}, 1),
        ({"agents_md": False}, 0),
        ({"output": "a"}, 0),
    ],
)
def test_a_maker_with_tools_is_shown_agents_md(project, change, shown):
    project.write({"AGENTS.md": "Indent with tabs."})

    project.run(
        {"goal": "Go", "checks": [{"shell": "cat a"}], **change}, maker=[write("a", "a"), "a"]
    )

    assert project.prompts()[0].count("Indent with tabs.") == shown

"""Each mistake in a spec is reported at its position, with its likely fix."""

import pytest

GOOD = "goal: Work\nchecks:\n  - shell: exit 0\n"
CHECKS = "checks: [{shell: exit 0}]"

MISTAKES = {
    "budjet: {steps: 3}": "4:1: unknown key `budjet`: did you mean `budget`?",
    "steps: 3": "4:1: unknown key `steps`: it belongs at `budget.steps` or "
    "`subgoals.NAME.budget.steps`, so check its indentation",
    "    constraints: [Be brief]": "4:5: unknown key `constraints`: it belongs at the top level or "
    "`subgoals.NAME.constraints`, so check its indentation",
    "goal: Again": "4:1: `goal` is given twice, first at line 1: keep one",
    "budget: {steps: 0}": "4:17: `budget.steps` must be a whole number above zero, "
    "such as 12, 400k or 2M, or the word `unlimited`",
    "budget: {time: 1:30}": "4:16: `budget.time` must be a duration above zero, "
    "such as 90s, 20m or 1h30m, or the word `unlimited`",
    "budget:": "4:1: `budget` is empty: give it a value, or remove it",
    "constraints: Be brief": "4:14: `constraints` must be a list: start each entry with `- `",
    "constraints:\n  - Note: be brief": "5:5: `constraints.0` must be text: "
    "put text that holds `: ` in quotes",
    "name: 2026": '4:7: `name` must be text: put it in quotes, as in "2026"',
    "if_passing: skipp": "4:13: `if_passing` cannot be `skipp`: did you mean `skip`?",
    "  - shel: make": "4:5: unknown key `shel`: did you mean `shell`?",
    "    file: a.json": "4:5: `file` does not go with `shell`: remove it",
    "  - schema: {type: object}": "4:5: this `schema` check has nothing to read: "
    "add `file`, or set `output`",
    "output: ../a.txt": "4:9: `../a.txt` is outside the workspace: give a path within it",
    f"subgoals:\n  a: {{needs: [b], {CHECKS}}}\n  b: {{needs: [a], {CHECKS}}}": "5:14: `needs` "
    "goes round in a cycle, a -> b -> a: remove one of these links",
    f"subgoals:\n  draft: {{{CHECKS}}}\n  b: {{needs: [drafts], {CHECKS}}}": "6:15: there is no "
    "sub-goal `drafts`: did you mean `draft`?",
    "subgoals:\n  a: {checks: []}": "5:15: the sub-goal `a` needs at least one check, "
    "such as `checks: [{shell: pytest -q}]`",
    f"subgoals:\n  main: {{{CHECKS}}}": "5:3: the top-level `checks` form the sub-goal `main`: "
    "give this one another name",
    "description: {{ inputs.x }}": "4:14: a value that starts with `{{` is read as a mapping: "
    'put it in quotes, as in "{{ inputs.x }}"',
    "description: Keep {{ as it is": "4:14: this is not a valid template (expected token 'end of "
    "print statement', got 'it'): to keep braces as they are, put them between {% raw %} and "
    "{% endraw %}",
    "budget:\n\tsteps: 3": "5:1: not valid YAML (found character that cannot start any token): "
    "indent with spaces, not tabs",
    "name:\xa0pasted\nversion: 1": "4:1: not valid YAML (could not find expected ':'): "
    "replace no-break spaces with plain ones",
    "// A note\nname: x": "4:1: not valid YAML (could not find expected ':'): "
    "start a comment with #, not //",
    "```": "4:1: not valid YAML (found character that cannot start any token): "
    "remove the ``` lines around the content",
    "inputs: {n: {type: int}}": "4:20: `int` is not a JSON Schema type: use one of `string`, "
    "`integer`, `number`, `boolean`, `array`, `object`, `null`",
    "description: Do this: and that": "4:21: not valid YAML (mapping values are not allowed in "
    "this context): put text that holds `: ` in quotes, or line this key up with the others",
    'description: "open\nname: x': "4:14: not valid YAML (found unexpected end of stream): "
    "close the quote",
    "name: *bold": "4:7: no `&bold` is defined above: put text that starts with * in quotes",
    "  - shell: ! grep TODO a.txt": "4:12: `!` is read as a YAML tag: "
    "put text that starts with ! in quotes",
    "---\ngoal: More": "5:1: a second YAML document starts here: remove the `---` above it",
    "description: a\x1bb": "4:15: YAML cannot hold a control character: "
    "remove it, and save the file as UTF-8",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_one_message_with_its_position_and_fix(project, mistake):
    project.spec(f"{GOOD}{mistake}\n")

    outcome = project.cli("validate", "spec.yaml")

    assert (outcome.code, outcome.stderr) == (2, f"spec.yaml:{MISTAKES[mistake]}\n")


def test_every_error_is_reported_at_once_and_nothing_runs(project):
    spec = """\
goal: Serve {{ inputs.nobody }}
budjet: {}
steps: 3
subgoals:
  a:
    needs: [a]
    checks: [{shell: touch ran}]
    checks: []
"""
    outcome = project.run(spec, maker=["Done."])

    places = [(problem["line"], problem["column"]) for problem in outcome["problems"]]
    assert (outcome.code, places) == (2, [(1, 7), (2, 1), (3, 1), (6, 12), (8, 5)])
    assert outcome.stderr == project.cli("validate", "spec.yaml").stderr
    assert not project.exists("ran")
    assert project.cli("runs", "--json").json == []


@pytest.mark.parametrize("text", ["", "# Nothing yet\n", "- goal: Work\n", "Make it work\n"])
def test_a_file_that_is_no_mapping_is_told_what_a_spec_is(project, text):
    project.spec(text)

    assert project.cli("validate", "spec.yaml").stderr == (
        "spec.yaml:1:1: a spec is a mapping that has at least `goal:` and `checks:`\n"
    )


def test_a_spec_needs_a_goal_and_a_check(project):
    project.spec("name: empty\n")

    assert project.cli("validate", "spec.yaml").stderr.splitlines() == [
        "spec.yaml:1:1: the file needs `goal`: add it. What the run is to achieve.",
        "spec.yaml:1:1: the spec needs at least one check, such as `checks: [{shell: pytest -q}]`",
    ]


@pytest.mark.parametrize(
    ("reply", "key"),
    [([{"tool": "read", "arg": {}}], "arg"), ({"tool": "read", "calls": []}, "calls")],
)
def test_a_mistake_in_a_script_is_reported_in_that_file(project, reply, key):
    outcome = project.run(GOOD, maker=[reply])

    (problem,) = outcome["problems"]
    assert (outcome.code, problem["file"]) == (2, str(project.script_path))
    assert problem["message"].startswith(f"unknown key `{key}`: ")

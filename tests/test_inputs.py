"""Inputs: their types, where they come from, and how they reach commands."""

import json

import pytest

from support.project import write

AWKWARD = 'it\'s "quoted" $(touch ran) `touch ran` {{ 7*7 }}\nsecond: line # é \\n'


def spec(schema, **changes):
    return {"inputs": {"x": schema}, "goal": "Work", "checks": [{"shell": "true"}], **changes}


def plan(project, schema, *flags):
    return project.run(spec(schema), "--dry-run", *flags, maker=[])


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, "", ""),
        ({"type": "string"}, "a=b", "a=b"),
        ({"type": "string"}, "@@home", "@home"),
        ({}, "12", "12"),
        ({"type": "integer"}, "12", 12),
        ({"type": "number"}, "-1.5", -1.5),
        ({"type": "boolean"}, "false", False),
        ({"enum": ["yes", "no"]}, "no", "no"),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "array"}, "[a, 2]", ["a", 2]),
        ({"type": "object"}, '{"a":"\\ud83d\\ude00"}', {"a": "\N{GRINNING FACE}"}),
    ],
)
def test_a_typed_value_takes_the_type_of_its_input(project, schema, typed, value):
    given = plan(project, schema, "-i", f"x={typed}")["inputs"]["x"]

    assert (given, type(given)) == (value, type(value))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("x=ten", "-i x: 'ten' is not of type 'integer'"),
        ("x=11", "-i x: 11 is greater than the maximum of 10"),
        ("x=[", "-i x: '[' is not of type 'integer'"),
        ("X=1", "-i X: the spec has no such input: did you mean `x`?"),
        ("x", "looprun: -i x: write it as NAME=VALUE or NAME=@FILE"),
        ("x=@old.txt", "looprun: -i x: old.txt is not UTF-8 text: save it as UTF-8"),
        (
            "x=@~no-such-account",
            "looprun: -i x: ~no-such-account cannot be read (No such file or directory): "
            "check the path, or write @@ for a value that starts with @",
        ),
    ],
)
def test_a_wrong_value_is_blamed_on_its_flag(project, flag, message):
    project.write({"old.txt": "café".encode("cp1252")})

    outcome = plan(project, {"type": "integer", "maximum": 10, "default": 1}, "-i", flag)

    assert (outcome.code, outcome.stderr) == (2, f"{message}\n")


def test_an_input_with_no_default_is_required_to_run_but_not_to_validate(project):
    text = "goal: Serve {{ inputs.who }}\ninputs:\n  who: {type: string}\nchecks: [{shell: ls}]"

    outcome = project.run(text, maker=[])

    assert outcome.stderr == (
        "spec.yaml:3:3: the input `who` has no default: give it with `-i who=VALUE`\n"
    )
    assert project.cli("validate", "spec.yaml").code == 0


def test_a_wrong_default_and_names_that_share_a_variable_are_spec_errors(project):
    project.spec("""\
inputs:
  n: {type: integer, default: many}
  N: {default: 1}
goal: Work
checks: [{shell: ls}]
""")

    assert project.cli("validate", "spec.yaml").stderr.splitlines() == [
        "spec.yaml:2:31: the default does not fit: 'many' is not of type 'integer'",
        "spec.yaml:3:3: `N` and `n` would both be $INPUT_N: rename one",
    ]


def test_a_file_gives_its_text_whichever_editor_saved_it(project):
    project.write({"a note.txt": "\ufeffcafé\r\nau lait\r\n", "list.json": "\ufeff[1,\r\n\t2]"})

    assert plan(project, {}, "-i", "x=@a note.txt")["inputs"] == {"x": "café\nau lait\n"}
    assert plan(project, {"type": "array"}, "-i", "x=@list.json")["inputs"] == {"x": [1, 2]}


def test_an_awkward_value_arrives_unchanged_everywhere_and_nothing_in_it_runs(project):
    checks = [
        {"shell": 'printf %s "$INPUT_X" > ../variable; cp "$LOOPRUN_INPUTS" ../file'},
        {"shell": ["sh", "-c", 'printf %s "$1" > ../argument', "sh", "{{ inputs.x }}"]},
    ]
    given = spec({"type": "string"}, goal="Note {{ inputs.x }}", checks=checks)

    outcome = project.run(given, "-i", f"x={AWKWARD}", maker=[write("a", "a"), "Done."])

    assert (outcome.code, outcome["inputs"]) == (0, {"x": AWKWARD})
    assert project.read("../variable") == project.read("../argument") == AWKWARD
    assert json.loads(project.read("../file")) == {"x": AWKWARD}
    assert f"Note {AWKWARD}" in project.prompts()[0]
    assert not project.exists("ran")


def test_a_value_too_long_for_the_environment_is_still_in_the_inputs_file(project):
    project.write({"long.txt": "x" * 200_000})
    check = 'test -z "$INPUT_X" && test "$(wc -c < "$LOOPRUN_INPUTS")" -gt 200000'
    project.spec(spec({"type": "string"}, checks=[{"shell": check}]), maker=[])

    assert project.cli("check", "spec.yaml", "-i", "x=@long.txt").code == 0


def test_an_argument_that_is_not_text_is_refused(project):
    outcome = plan(project, {}, "-i", "x=caf\udce9")

    assert outcome.code == 2
    assert "`x=caf\\udce9` is not UTF-8 text" in outcome.stderr

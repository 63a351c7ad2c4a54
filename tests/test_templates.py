"""Templates in a spec's text, and the commands that are never templates."""

import pytest

INPUTS = "inputs:\n  who: {default: clerk}\n  items: {default: [a, é]}\n  n: {default: 1}\n"
SPEC = f"{INPUTS}checks: [{{shell: exit 1}}]\n"


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ inputs.who | upper }} {{ inputs.n * 2 }}", "CLERK 2"),
        ("{{ inputs.items }}", '["a", "é"]'),
        ("{% for item in inputs.items %}<{{ item }}>{% endfor %}", "<a><é>"),
        ("{{ run.id }} of {{ run.name }}", "r1 of for-clerk"),
        ("{{ env.TEAM }} {{ env.UNSET | default(0) }}", "{{ 7*7 }} 0"),
        ("{% raw %}{{ kept }}{% endraw %}", "{{ kept }}"),
        ("{{ inputs.n }}", "1"),
    ],
)
def test_text_is_filled_in_once(project, monkeypatch, template, text):
    monkeypatch.setenv("TEAM", "{{ 7*7 }}")
    spec = f"{SPEC}name: for-{{{{ inputs.who }}}}\ngoal: '{template}'"

    outcome = project.run(spec, "--dry-run", "--id", "r1", maker=[])

    assert outcome["subgoals"]["main"]["goal"] == text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ inputs.whom }}", "`inputs.whom` is not defined: did you mean `who`?"),
        ("{{ who }}", "`who` is not defined: did you mean `inputs.who`?"),
        ("{{ run.ids }}", "`run.ids` is not defined: did you mean `id`?"),
        (
            "{{ env.UNSET }}",
            "`env.UNSET` is not set, or is a model key, which `env` never gives: "
            'set it, or write `env.UNSET | default("")`',
        ),
        (
            "{{ inputs.who.__class__ }}",
            "the template cannot be filled in: "
            "access to attribute '__class__' of 'str' object is unsafe.",
        ),
    ],
)
def test_a_template_that_cannot_be_filled_in_is_a_spec_error(project, template, message):
    outcome = project.run(f"{SPEC}goal: '{template}'", maker=[])

    assert (outcome.code, outcome.stderr) == (2, f"spec.yaml:6:7: {message}\n")


def test_a_template_may_give_a_number(project):
    spec = f"{SPEC}goal: Work\nbudget: {{steps: '{{{{ inputs.n + 1 }}}}'}}"

    outcome = project.run(spec, maker=["One.", "Two.", "Three."])

    assert (outcome.ending, outcome["steps"]) == ((4, "budget", "steps"), 2)


def test_a_template_in_a_string_command_is_refused_with_the_variable_to_use(project):
    project.spec(f"{INPUTS}goal: Work\nchecks:\n  - shell: grep {{{{ inputs.who }}}} a.txt")

    assert project.cli("validate", "spec.yaml").stderr == (
        "spec.yaml:7:12: a command given as a string runs in the shell and is never a template: "
        'use "$INPUT_WHO", or give the command as a list\n'
    )


def test_other_braces_in_a_command_or_an_inline_schema_stay_as_they_are(project):
    project.write({"a.json": '"{{ x }}"'})
    checks = [
        {"shell": "grep -F '{{ x }}' a.json && test ${#LOOPRUN_RUN_ID} -gt 0"},
        {"schema": {"const": "{{ x }}"}, "file": "a.json"},
    ]
    project.spec({"goal": "Work", "checks": checks}, maker=[])

    assert project.cli("check", "spec.yaml").code == 0

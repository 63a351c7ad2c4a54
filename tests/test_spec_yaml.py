"""YAML as people and their editors write it."""

import json
import math

import pytest

from runner.spec import load
from runner.spec.invocation import Invocation

SPEC = "name: café\ngoal: |\n  Écris au café.\n  Twice.\nchecks:\n  - shell: exit 0\n"


def plan(project, name="spec.yaml"):
    model = project.script(maker=[])
    shown = project.cli(name, "--dry-run", "--json", "--model", model).json
    return {key: value for key, value in shown.items() if key != "origins"}


def errors(project, content):
    project.write({"spec.yaml": content})
    outcome = project.cli("validate", "spec.yaml")
    assert outcome.code == 2
    return outcome.stderr


def test_words_times_and_dates_stay_text(project):
    values = "[yes, no, on, 1:30, 2026-01-05, 1_000, 010, 1e3, true, ~, '7']"
    project.spec(f"{SPEC}inputs:\n  values: {{default: {values}}}\n")

    texts = ["yes", "no", "on", "1:30", "2026-01-05", "1_000"]
    assert plan(project)["inputs"]["values"] == [*texts, 10, 1000, True, None, "7"]


def test_anchors_and_merge_keys_work_and_own_keys_win(project):
    project.spec("""\
goal: Work
subgoals:
  a: &base {goal: First, tools: [read], checks: &checks [{shell: exit 0}]}
  b: {goal: Second, <<: *base}
  c: {checks: *checks}
""")

    subgoals = plan(project)["subgoals"]

    assert subgoals["b"] == {**subgoals["a"], "goal": "Second"}
    assert subgoals["c"]["checks"] == ["exit 0"]


@pytest.mark.parametrize(
    "content",
    [
        SPEC.encode("utf-8-sig"),
        SPEC.encode("utf-16"),
        SPEC.replace("\n", "\r\n"),
        f"---\n{SPEC}...\n",
        f"\ufeff---\n{SPEC}---\n".replace("\n", "\r\n"),
    ],
)
def test_a_file_as_an_editor_saves_it_means_what_a_clean_one_does(project, content):
    project.write({"spec.yaml": SPEC, "mes specs/été 1.yaml": content})

    saved = plan(project, "mes specs/été 1.yaml")

    assert saved == plan(project)
    assert saved["subgoals"]["main"]["goal"] == "Écris au café.\nTwice.\n"


def test_json_with_tabs_and_escaped_emoji_is_a_spec(project):
    goal = "Say \N{GRINNING FACE}, not \\ud83d\\ude00"
    project.spec(json.dumps({"goal": goal, "checks": [{"shell": "true"}]}, indent="\t"))

    assert plan(project)["subgoals"]["main"]["goal"] == goal


def test_another_encoding_is_refused_at_the_line_that_shows_it(project):
    said = errors(project, f"# A spec\n{SPEC}".encode("cp1252"))

    assert said == "spec.yaml:2:10: this is not UTF-8 text: save it as UTF-8\n"


def test_a_spec_over_a_megabyte_is_refused(project):
    assert errors(project, SPEC + "#" * 1_000_000) == (
        "spec.yaml:1:1: is larger than 1 MB: move long text to a file of its own\n"
    )


def test_aliases_that_multiply_are_refused(project):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]

    assert errors(project, "\n".join(["a0: &a0 x", *levels])) == (
        "spec.yaml:6:45: aliases expand to over 100,000 values: use fewer\n"
    )


def test_deep_nesting_is_refused_even_when_aliases_build_it(project):
    chain = [f"a{n}: &a{n} {'[' * 60}*a{n - 1}{']' * 60}" for n in range(1, 40)]
    message = "values are nested more than 64 deep: flatten them\n"

    assert errors(project, "[" * 500) == f"spec.yaml:1:66: {message}"
    assert errors(project, "\n".join(["a0: &a0 x", *chain])) == f"spec.yaml:3:69: {message}"


@pytest.mark.parametrize(
    ("cap", "written", "meant"),
    [
        *[("tokens", written, 400_000) for written in ("400k", "0.4M", "4e5", "400_000")],
        *[("time", written, 5_400) for written in ("5400", "5400s", "90m", "1h30m", "1.5h")],
        ("time", "1d", 86_400),
        ("usd", "$2.50", 2.5),
        ("usd", "unlimited", math.inf),
    ],
)
def test_counts_durations_and_money_have_several_spellings(project, cap, written, meant):
    project.spec(f"{SPEC}budget:\n  {cap}: {written}\n")

    assert getattr(load.load(Invocation(project.root / "spec.yaml"), "run").budget, cap) == meant

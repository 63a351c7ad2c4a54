"""Each example, on a copy, as its reader would run it."""

import json
import shutil

import pytest

from support.project import REPOSITORY

EXAMPLES = REPOSITORY / "examples"
SCRIPTED = ("spec.yaml", "--model", "script/replies.yaml", "--json")


def copy(name, project):
    shutil.copytree(EXAMPLES / name, project.root, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "spec", sorted(EXAMPLES.glob("*/spec.yaml")), ids=lambda spec: spec.parent.name
)
def test_every_example_is_a_valid_spec(project, spec):
    outcome = project.cli("validate", spec)

    assert outcome.code == 0, outcome.stderr


@pytest.mark.parametrize(
    ("name", "feedback"),
    [
        ("loan-record", "is $712.28 a month, but the application quotes $572.92"),
        ("fix-tests", "FAIL: test_no_cent_of_an_uneven_bill_is_lost"),
        ("judged-letter", "what the applicant can do next"),
    ],
)
def test_an_example_fails_on_its_first_scripted_attempt_and_then_passes(project, name, feedback):
    copy(name, project)

    outcome = project.cli(*SCRIPTED)

    assert outcome.ending == (0, "passed", "checks")
    assert outcome["steps"] == 2
    assert feedback in project.prompts()[1]


RECORD = {
    "applicant": "Sample Joinery Ltd",
    "loan_amount": 10_000,
    "term_months": 12,
    "annual_interest_percent": 12,
}


@pytest.mark.parametrize(
    ("misread", "reason"),
    [
        ({}, None),
        ({"applicant": "Sample Joinery"}, "does not say 'Sample Joinery'"),
        ({"loan_amount": 10_001}, "was misread"),
        ({"term_months": 1}, "was misread"),
        ({"term_months": 0}, "no usable record"),
        ({"annual_interest_percent": 0.12}, "was misread"),
        ({"annual_interest_percent": 0}, "was misread"),
        ({"annual_interest_percent": "12%"}, "no usable record"),
    ],
)
def test_the_demos_check_holds_any_application_to_its_own_figures(project, misread, reason):
    copy("loan-record", project)
    project.write(
        {
            "application.txt": "Applicant: Sample Joinery Ltd\nMonthly instalment: $888.49\n",
            "loan.json": json.dumps(RECORD | misread),
        }
    )

    outcome = project.cli("check", "spec.yaml", "--json")

    assert outcome.code == (1 if reason else 0)
    assert (reason or "") in outcome.stdout


def test_a_letter_with_a_placeholder_does_not_reach_the_judge(project):
    copy("judged-letter", project)
    model = project.script(maker=["Dear [Name], we have declined."], judge=[{"passed": True}])

    outcome = project.cli("spec.yaml", "--json", "--model", model, "--set", "budget.steps=1")

    assert outcome.ending == (4, "budget", "steps")
    assert outcome["usage"]["calls"] == 1

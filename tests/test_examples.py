"""Each example, on a copy, as its reader would run it."""

import json
import shutil

import pytest

from support.project import REPOSITORY
from support.standins import require

EXAMPLES = REPOSITORY / "examples"
INSTALL_THEIR_TOOLS = ("jest-eslint", "verified-function")


def copy(name, project):
    shutil.copytree(EXAMPLES / name, project.root, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.thorough] if name in INSTALL_THEIR_TOOLS else [])
        for name in sorted(spec.parent.name for spec in EXAMPLES.glob("*/spec.yaml"))
    ],
)
def test_every_example_has_a_passing_and_a_failing_maker_and_its_cases_hold(project, name):
    if name == "jest-eslint":
        require("node", "npm")

    outcome = project.cli("test", EXAMPLES / name, "--json")

    assert outcome.code == 0, outcome.stdout
    assert {case["result"]["status"] == "passed" for case in outcome.json} == {True, False}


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

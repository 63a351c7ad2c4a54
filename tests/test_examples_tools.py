"""The examples that use git, Jest, ESLint and Z3. Their own `setup` installs what they need."""

import shutil

from support.project import REPOSITORY
from support.standins import git, repository, require


def copy(name, project):
    shutil.copytree(REPOSITORY / "examples" / name, project.root, dirs_exist_ok=True)


def feedback_on_the_way_to_a_pass(project, changed):
    outcome = project.cli("spec.yaml", "--model", "script/replies.yaml", "--json")
    assert outcome.ending == (0, "passed", "checks"), outcome["message"]
    assert (outcome["steps"], outcome["changed"], outcome["tampered"]) == (2, [changed], [])
    return project.prompts()[1]


def test_the_fix_arrives_on_a_branch_and_the_checkout_is_untouched(project):
    copy("fix-on-branch", project)
    repository(project)

    assert "3 != 2" in feedback_on_the_way_to_a_pass(project, "pages.py")
    assert git("diff", "--name-only", "main", "fix/last-page") == "pages.py"
    assert git("status", "--porcelain", "--branch") == "## main"


def test_code_that_passes_jest_is_sent_back_by_eslint(project):
    require("node", "npm")
    copy("jest-eslint", project)

    assert "no-var" in feedback_on_the_way_to_a_pass(project, "slug.js")


def test_z3_refutes_the_usual_remedy_and_proves_the_right_one(project):
    copy("verified-function", project)

    assert "Counterexample: midpoint(" in feedback_on_the_way_to_a_pass(project, "midpoint.py")

"""Every version opens, shows and resumes what earlier releases stored."""

import pytest

from support.project import REPOSITORY
from support.stored_journal import RUN, thaw

FIXTURES = sorted((REPOSITORY / "tests" / "fixtures" / "journals").glob("*.json"))


def holds(now, then):
    """A later version may add fields, and may change none."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


@pytest.mark.sqlite
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_stored_run_opens_whole_and_goes_on_to_its_pass(project, fixture):
    then = thaw(fixture, project)

    assert holds(project.cli("show", RUN, "--json").json, then)
    assert holds(project.cli("runs", "--json").json[0], then)
    assert "+Go away" in project.cli("show", RUN, "--diff").stdout
    assert len(project.prompts(RUN)) == then["steps"]
    assert project.cli("restore", RUN, "--step", 0, "--to", project.base / "start").code == 0
    assert (project.base / "start" / "check.sh").read_text() == "grep yes word.txt\n"
    assert project.cli("resume", RUN).code == 3
    approved = project.cli("approve", RUN, "--json")
    assert approved.ending == (0, "passed", "checks")
    assert approved["usage"]["calls"] > then["usage"]["calls"]
    assert project.read("letter.md") == "Dear reader\n"

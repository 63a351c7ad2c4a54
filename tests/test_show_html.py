"""A run as one file: whole, inert, bounded, and silent about hidden checks."""

import re
import subprocess
import sys

import pytest

from runner.journal.store import Journal
from runner.web import standalone
from support.browser import HOSTILE, words
from support.project import shell, write

SECRET = "zebra"
SPEC = {"goal": "Write a.txt", "checks": [{"shell": "cat a.txt; grep -q ready a.txt"}]}


def rendered(project):
    with Journal(project.home) as journal:
        return standalone.render(journal, journal.find("last"))


def test_it_holds_the_whole_run_and_needs_and_runs_nothing(project):
    maker = [write("a.txt", HOSTILE), HOSTILE, write("a.txt", "ready\n"), "Mended."]
    project.run(SPEC, maker=maker)

    page = rendered(project)

    for shown in ("work passed", "Step 2", "Wrote a.txt", "Mended.", f"+{HOSTILE}", "+ready"):
        assert shown in words(page)
    for step in project.cli("trace", "last", "--steps", "--json").json:
        assert " ".join(step["prompt"]["user"].split()) in words(page)
    assert "Progress: step 1: 0%; step 2: 100%" in page
    assert not re.search(r"<(script|img|link|form|iframe)|url\([^#]|href=\"[^#]", page)
    assert """Content-Security-Policy" content="default-src 'none';""" in page


def test_it_needs_no_extra(project):
    project.run(SPEC, "--id", "one", maker=[write("a.txt", "ready"), "Done."])
    code = (
        "import sys; sys.modules.update(starlette=None, uvicorn=None);"
        "from runner.web import standalone as it; print(it.render(it.Journal(), 'one'))"
    )

    assert b"Step 1" in subprocess.check_output([sys.executable, "-c", code])


@pytest.mark.parametrize(
    ("check", "judge", "answer"),
    [
        ({"shell": "sh held.sh", "name": SECRET}, [], ()),
        ({"judge": f"A {SECRET}.", "files": ["a.txt"]}, [{"passed": False, "reason": SECRET}], ()),
        ({"judge": "Good.", "name": SECRET, "files": ["a.txt"]}, [SECRET] * 3, ()),
        ({"human": f"Is it a {SECRET}?"}, [], ()),
        ({"human": "Is it good?"}, [], ("revise", "last", f"No {SECRET}.")),
        ({"human": "Is it good?"}, [], ("reject", "last", "--note", f"No {SECRET}.")),
    ],
    ids=["shell", "judge", "error", "question", "revised", "rejected"],
)
def test_it_holds_nothing_of_a_hidden_check(project, check, judge, answer):
    project.write({"held.sh": f"echo {SECRET}; false\n"})
    spec = {
        "goal": "Name the animal",
        "checks": [{**check, "hidden": True}],
        "budget": {"steps": 1},
    }
    tampering = [shell("echo true > held.sh")] if "shell" in check else []
    project.run(spec, maker=[write("a.txt", "horse"), *tampering, "Done."], judge=judge)
    if answer:
        project.cli(*answer)

    page = rendered(project)

    assert SECRET in str(project.events()[1:])
    assert "horse" in page
    assert SECRET not in page


def test_a_huge_run_keeps_its_newest_steps_and_says_what_it_lacks(project, monkeypatch):
    maker = [f"Attempt {n}. {'x' * 30_000} End of {n}." for n in range(1, 21)]
    spec = {**SPEC, "budget": {"steps": 20}, "brakes": {"no_progress": "unlimited"}}
    project.run(spec, maker=maker)
    whole = rendered(project)
    monkeypatch.setattr(standalone, "TIMELINE_BYTES", 50_000)
    page = rendered(project)
    monkeypatch.setattr(standalone, "TIMELINE_BYTES", 5_000)
    least = words(rendered(project))

    assert "End of 1." in whole and "too large for one file" not in whole
    assert "x" * standalone.TEXT_BYTES not in whole
    assert "End of 20." in page and "End of 1." not in page
    assert "too large for one file" in page and 'id="step-1"' in page
    assert re.search(r"as are the first \d+ entries.* Step 20 ", least) and "Step 1 " not in least
    assert len(page.partition("</style>")[2]) < 50_000 + 20_000  # The rest is plots and headings.

"""Working in a copy, and bringing the work back."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.crashes import Crashes
from support.project import shell, write

SPEC = {"goal": "Finish", "checks": [{"shell": "test -e done"}], "workspace": {"isolate": True}}
GATED = {**SPEC, "handoff": [{"when": "before_commit"}]}
FINISH = [write("done", "yes"), "Done."]


def with_workspace(spec, **options):
    return {**spec, "workspace": {"isolate": True, **options}}


def test_only_a_pass_reaches_the_original_and_only_with_the_runs_own_changes(project):
    project.write({"a": "old", "d/gone": "", "other": "old", ".gitignore": ".env", ".env": ""})
    spec = with_workspace(GATED, setup="touch prepared")
    waiting = project.run(spec, maker=[shell("printf new > a; rm -r d"), *FINISH])
    assert project.read("a") == "old"
    assert not Path(waiting["workspace"], ".env").exists()
    project.write({"other": "mine"})

    outcome = project.cli("approve", "last", "--json")

    assert outcome["commits"][0]["paths"] == outcome["changed"] == ["a", "d/gone", "done"]
    assert sorted(os.listdir()) == [".env", ".gitignore", "a", "done", "other", "spec.yaml"]
    assert (project.read("a"), project.read("other")) == ("new", "mine")


def test_include_copies_only_what_it_names_even_if_that_is_ignored(project):
    names = ("src/a", "src/__pycache__/a.pyc", "docs/b", "data/in.csv", "data/other")
    project.write({**dict.fromkeys(names, ""), ".gitignore": "data/"})

    waiting = project.run(with_workspace(GATED, include=["src", "data/in.csv"]), maker=FINISH)

    copy = Path(waiting["workspace"])
    found = sorted(str(path.relative_to(copy)) for path in copy.rglob("*"))
    assert found == ["data", "data/in.csv", "done", "src", "src/a"]
    assert project.cli("approve", "last").code == 0
    assert all(map(project.exists, (*names, "done")))


@pytest.mark.parametrize(
    ("include", "copied"),
    [
        (["x"], ["a/b/x", "a/x", "ab/x", "x"]),
        (["b/"], ["a/b/x"]),
        (["/a"], ["a/b/x", "a/x"]),
        (["a/b/x", "/x"], ["a/b/x", "x"]),
        (["a*/x"], ["a/x", "ab/x"]),
        (["**/b/x"], ["a/b/x"]),
        (["a/**", "!a/x"], ["a/b/x"]),
    ],
)
def test_include_finds_its_files_in_every_folder_that_could_hold_them(project, include, copied):
    project.write(dict.fromkeys(("x", "a/x", "a/b/x", "ab/x"), ""))

    waiting = project.run(with_workspace(GATED, include=include), maker=FINISH)

    copy = Path(waiting["workspace"])
    assert sorted(str(path.relative_to(copy)) for path in copy.rglob("x")) == copied


def test_a_misspelt_include_is_pointed_out(project):
    project.write({"src/a": "", "data/b": ""})

    outcome = project.run(with_workspace(SPEC, include=["src", "dtaa/"]), maker=FINISH)

    assert "`dtaa/`, which names no file" in outcome.stderr
    assert "`src`" not in outcome.stderr


def test_a_conflict_writes_nothing_until_the_user_clears_it(project):
    project.write({"a": "old"})
    project.run(GATED, maker=[write("a", "new"), *FINISH])
    project.write({"a": "mine"})

    outcome = project.cli("approve", "last", "--json")

    assert outcome.ending == (1, "error", "commit")
    assert (project.read("a"), project.exists("done")) == ("mine", False)
    assert Path(outcome["workspace"], "a").read_text() == "new"
    project.write({"a": "old"})
    assert project.cli("resume", "last").code == 0
    assert project.read("a") == "new"


def test_a_file_that_was_left_out_of_the_copy_is_not_overwritten(project):
    project.write({"src/a": "", "done": "mine"})

    outcome = project.run(with_workspace(SPEC, include=["src"]), maker=FINISH)

    assert (outcome["reason"], project.read("done")) == ("commit", "mine")


def test_the_users_edits_to_the_copy_are_applied_too(project):
    copy = Path(project.run(GATED, maker=FINISH)["workspace"])
    (copy / "notes").write_text("mine")

    project.cli("approve", "last")

    assert project.read("notes") == "mine"


def test_a_failed_setup_is_tried_again_on_the_original_as_the_user_mended_it(project):
    project.write({"prepare.sh": "echo no compiler; exit 3"})

    failed = project.run(with_workspace(SPEC, setup="sh prepare.sh"), maker=FINISH)

    assert (failed.ending, failed["usage"]["calls"]) == ((1, "error", "workspace"), 0)
    assert "no compiler" in failed["message"]
    project.write({"prepare.sh": "true"})
    assert project.cli("resume", "last").code == 0


@pytest.mark.parametrize("setup_fails_once", [False, True])
def test_a_lost_copy_is_made_again_with_the_work_so_far(project, setup_fails_once):
    project.write({"gone": "", ".gitignore": "prepared"})
    offline = project.base / "offline"
    spec = with_workspace(GATED, setup=f"test ! -e {offline} && touch prepared")
    spec["checks"] = [{"shell": "test -e done -a -e prepared"}]
    shutil.rmtree(project.run(spec, maker=[shell("rm gone"), *FINISH])["workspace"])

    if setup_fails_once:
        offline.touch()
        assert project.cli("approve", "last", "--json")["reason"] == "workspace"
        offline.unlink()
    outcome = project.cli("resume" if setup_fails_once else "approve", "last", "--json")

    assert (outcome["status"], outcome["steps"]) == ("passed", 1)
    assert sorted(os.listdir()) == [".gitignore", "done", "spec.yaml"]


def test_an_editable_install_of_the_original_is_an_error_that_setup_cures(project):
    project.write({"src/shop/__init__.py": ""})
    venv = project.base / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    link = next(venv.glob("lib/*/site-packages")) / "shop.pth"
    link.write_text(str(project.root / "src"))
    spec = {**SPEC, "checks": [{"shell": f"{venv}/bin/python -c 'from shop import price'"}]}

    outcome = project.run(spec, maker=[write("src/shop/__init__.py", "price = 1"), "Done."])

    assert (outcome.ending, outcome["usage"]["calls"]) == ((1, "error", "workspace"), 0)
    assert "workspace.setup" in outcome["message"]
    assert (
        project.cli("resume", "last", "--set", f"workspace.setup=echo $PWD/src >{link}").code == 0
    )


@pytest.mark.thorough
def test_a_run_that_tampers_slips_back_and_applies_survives_a_cut_at_every_append(project):
    project.write({"score": "4", "test_a.py": "mine"})
    check = {"shell": "cat score", "metric": {"pattern": r"(\d+)", "at_least": 10}}
    worse = shell("echo 2 | tee score junk test_a.py")
    project.spec(
        {**SPEC, "checks": [check], "keep": "best"},
        maker=[worse, "Tried.", write("score", "10"), "Done."],
    )
    crashes = Crashes(project)
    result, files = crashes.undisturbed.result, crashes.undisturbed.files
    assert (result["changed"], result["tampered"]) == (["score"], ["test_a.py"])
    assert (files["score"], files["test_a.py"], "junk" in files) == (b"10", b"mine", False)

    for crash in crashes.at_every_append("tool_started"):
        assert crash.result["commits"] == result["commits"], crash.where
        assert len(crash.of("undone")) == 1, crash.where


def test_include_takes_a_path_that_starts_with_a_dot_and_a_slash(project):
    project.write({"src/a": "", "other": ""})
    checks = [{"shell": "test -e src/a -a ! -e other"}]
    workspace = {"isolate": True, "include": ["./src"]}
    spec = {"goal": "Look", "if_passing": "skip", "checks": checks, "workspace": workspace}

    assert project.run(spec, maker=[]).code == 0

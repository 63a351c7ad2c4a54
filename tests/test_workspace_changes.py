"""What a run reports as changed, and what it leaves out of account."""

import os
import shutil
import subprocess

import pytest

from runner.workspace import lock, scope
from support.project import shell, write

SPEC = {"goal": "Finish", "checks": [{"shell": "test -e done"}]}
FINISH = [write("done", "yes\n"), "Done."]


def test_changed_lists_what_differs_at_the_end_and_nothing_that_a_check_made(project):
    project.write({"gone": "1", "back": "1", "mode": "1", ".gitignore": "*.log\n"})
    spec = {**SPEC, "checks": [{"shell": "echo x >> report.txt; test -e done"}]}
    first = shell("rm gone; echo 2 > back; chmod +x mode; touch brief a.log; mkdir empty")

    outcome = project.run(
        spec, maker=[first, "So far.", shell("printf 1 >back; rm brief"), *FINISH]
    )

    assert outcome["changed"] == ["done", "gone", "mode"]
    step = project.cli("show", "last", "--step", 2).stdout
    assert "-2\n+1\n" in step and "a/brief" in step and "gone" not in step
    assert "steps 0 to 2" in project.cli("show", "last", "--step", 3).stderr


def test_the_diff_applies_as_a_patch(project):
    project.write({"crlf": b"a\r\nb\r\n", "bare": "a", "gone": "a\n", "run": "", "swap": "a\n"})
    before = shutil.copytree(project.root, project.base / "before")
    work = (
        r"printf 'a\r\nc\r\n' > crlf; printf b > bare; rm gone; chmod +x run; ln -sf bare swap;"
        r"""mkdir d; touch d/empty 'no text'; echo 1 | tee 'd/a b' é 'q"' "$(printf 'x\ny')" """
    )
    project.run(SPEC, maker=[shell(work), *FINISH])

    patch = project.cli("show", "last", "--diff", "--json")["diff"]
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=before, check=True)

    compare = ["diff", "-r", "--no-dereference", "-x", "spec.yaml", before, project.root]
    assert subprocess.run(compare).returncode == 0
    assert os.access(before / "run", os.X_OK)


def test_a_name_that_is_not_utf8_is_tracked_shown_and_restored(project):
    old, new = os.fsdecode(b"test_\xe9.py"), os.fsdecode(b"new\xe9")
    project.write({old: "mine"})
    work = r"""rm test_*; echo 1 > "$(printf 'new\351')" """

    outcome = project.run(SPEC, maker=[shell(work), "So far.", *FINISH])

    assert outcome.ending == (0, "passed", "checks")
    assert (len(outcome["changed"]), len(outcome["tampered"])) == (2, 1)
    assert project.read(old) == "mine"
    assert r'"b/new\351"' in project.cli("show", "last", "--diff").stdout
    assert project.cli("show", "last").code == 0
    assert project.cli("restore", "last", "--step", 0).code == 0
    assert not project.exists(new)
    assert project.cli("restore", "last", "--json").code == 0
    assert project.read(new) == "1\n"


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 20), ("MAX_BYTES", 2_000)])
def test_too_large_a_workspace_is_refused_until_the_bulk_is_ignored(
    project, monkeypatch, limit, value
):
    monkeypatch.setattr(scope, limit, value)
    folders = ("photos", "node_modules", "web/.venv", "any-name")
    project.write({f"{folder}/{n}": "x" * 100 for folder in folders for n in range(30)})
    project.write({"any-name/pyvenv.cfg": ""})

    refused = project.run(SPEC, maker=FINISH)

    assert refused.code == 2
    assert ".gitignore (most so far: photos" in refused["error"]
    assert project.cli("runs", "--json").json == []
    project.write({".gitignore": "photos/\n"})
    assert project.cli("spec.yaml").code == 0


def test_an_ignored_output_is_still_the_runs_work(project):
    project.write({".gitignore": "out/\n", "out/other": "mine"})
    spec = {"goal": "Say yes", "output": "out/a.txt", "checks": [{"match": "yes"}]}

    assert project.run(spec, maker=["yes"])["changed"] == ["out/a.txt"]
    project.cli("restore", "last", "--step", 0)
    assert os.listdir("out") == ["other"]


@pytest.mark.parametrize("isolate", [False, True])
def test_a_state_folder_inside_the_workspace_is_no_part_of_it(project, monkeypatch, isolate):
    monkeypatch.setenv("LOOPRUN_HOME", "var/state")

    outcome = project.run({**SPEC, "workspace": {"isolate": isolate}}, maker=FINISH)

    assert outcome["changed"] == ["done"]
    copy = project.cli("restore", "last", "--to", project.base / "copy", "--json")
    assert copy["paths"] == ["done", "spec.yaml"]


def test_the_state_folder_cannot_be_the_workspace_itself(project, monkeypatch):
    monkeypatch.setenv("LOOPRUN_HOME", str(project.root))

    outcome = project.run(SPEC, maker=FINISH)

    assert outcome.code == 2
    assert "LOOPRUN_HOME" in outcome["error"]


def test_a_folder_that_is_in_use_takes_only_isolated_runs(project):
    gated = {**SPEC, "handoff": [{"when": "after_subgoal"}]}
    waiting = project.run(gated, maker=FINISH)["run"]
    (project.root / "done").unlink()

    with lock.holding(project.root):
        for command in (["spec.yaml"], ["approve", waiting], ["restore", waiting]):
            refused = project.cli(*command)
            assert refused.code == 2 and "another run is working" in refused.stderr
        assert project.cli("spec.yaml", "--set", "workspace.isolate=true").code == 3

    assert not project.exists("done")
    assert project.cli("show", waiting, "--json")["status"] == "waiting"


def test_a_run_holds_its_folder_while_it_executes(project):
    take = "import fcntl, os; fcntl.flock(os.open('.', 0), fcntl.LOCK_EX | fcntl.LOCK_NB)"

    project.run(SPEC, maker=[shell(f'python -c "{take}"'), *FINISH])

    assert "BlockingIOError" in project.tool_results()[0]


def test_setup_runs_once_with_env_and_its_files_are_not_the_runs_changes(project):
    workspace = {"setup": "echo $COLOUR >> prepared", "env": {"COLOUR": "teal"}}
    spec = {**SPEC, "workspace": workspace, "handoff": [{"when": "after_subgoal"}]}
    project.run(spec, maker=[shell("echo $COLOUR > done"), "Done."])

    outcome = project.cli("approve", "last", "--json")

    assert outcome["changed"] == ["done"]
    assert project.read("prepared") == project.read("done") == "teal\n"

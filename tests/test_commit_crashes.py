"""Each committer delivers once, wherever in the delivery the run is killed."""

import multiprocessing
import os
import signal

import pytest

from support.crashes import RUN, Crashes
from support.project import write
from support.standins import GH, StandIn, git, hook, remote, repository

SPEC = {"goal": "Renew it", "checks": [{"shell": "grep new a.txt"}]}
WORK = [write("a.txt", "new"), "Done."]
KILL = 'kill -9 "$VICTIM"'


def crashes_in_delivery(project, commit, **more):
    project.spec({**SPEC, "commit": [commit], **more}, maker=WORK)
    crashes = Crashes(project)
    whole = crashes.undisturbed
    assert whole.result["status"] == "passed"
    # Other tests kill a run in its earlier parts.
    return crashes.at_every_append(since="commit_started")


def killed_by_its_own_command(project):
    def live():
        os.environ["VICTIM"] = str(os.getpid())
        project.cli("spec.yaml", "--id", RUN)

    victim = multiprocessing.get_context("fork").Process(target=live)
    victim.start()
    victim.join()
    assert victim.exitcode == -signal.SIGKILL


def test_copy_delivers_once(project):
    for crash in crashes_in_delivery(project, {"copy": ["a.txt"], "to": "out"}):
        assert (crash.files["out/a.txt"], len(crash.result["commits"])) == (b"new", 1), crash.where


def test_git_commits_once_to_the_checked_out_branch_from_a_copy(project):
    repository(project, {"a.txt": "old"})
    commit = {"git": {"branch": "main"}}

    for crash in crashes_in_delivery(project, commit, workspace={"isolate": True}):
        assert git("log", "--format=%s") == "Renew it\nStart", crash.where
        assert git("status", "--porcelain") == "", crash.where


def test_a_pull_request_is_opened_once(project):
    repository(project)
    origin, gh = remote(project), StandIn(project, "gh", GH)

    for crash in crashes_in_delivery(project, {"pull_request": {}}):
        assert git(origin, "rev-list", "--count", f"looprun/{RUN}") == "2", crash.where
        assert len(gh.calls("pr", "create")) == 1, crash.where


@pytest.mark.parametrize("moment", ["pre-commit", "post-commit", "pre-push"])
def test_a_crash_inside_git_leaves_one_commit_and_no_worktree(project, moment):
    repository(project)
    origin, killer = remote(project), hook(project, moment, KILL)
    project.spec({**SPEC, "commit": [{"git": {"branch": "fix", "push": True}}]}, maker=WORK)
    killed_by_its_own_command(project)
    killer.unlink()

    assert project.cli("resume", RUN).code == 0
    assert git(origin, "log", "--format=%s", "fix") == "Renew it\nStart"
    assert len(git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(("answer", "times"), [("approve", 2), ("reject", 1)])
def test_a_command_that_was_cut_short_runs_again_only_if_a_person_says_so(project, answer, times):
    command = f'echo sent >> ../log; test -z "$VICTIM" || {KILL}'
    project.spec({**SPEC, "commit": [{"shell": command}]}, maker=WORK)
    killed_by_its_own_command(project)

    assert project.cli("resume", RUN, "--json").ending == (3, "waiting", "before_commit")
    assert project.read("../log") == "sent\n"

    project.cli(answer, RUN)
    assert project.read("../log") == "sent\n" * times

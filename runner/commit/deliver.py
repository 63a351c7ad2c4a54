"""Carry out one commit, with its intent and its result in the journal."""

from collections.abc import Callable
from typing import Any

from runner.commit import apply, copy, git, pull_request, shell
from runner.commit.base import Job, Outcome, refusal
from runner.commit.repository import Repository
from runner.core.events import CommitFailed, CommitFinished, CommitStarted
from runner.core.ports import RunError
from runner.runtime import Runtime
from runner.spec.model import ApplyCommit, Commit, CopyCommit, GitCommit, PullRequest, ShellCommit
from runner.spec.templates import Late

KINDS: dict[type[Commit], Callable[[Any, Job], Outcome]] = {
    CopyCommit: copy.deliver,
    GitCommit: git.deliver,
    PullRequest: pull_request.deliver,
    ShellCommit: shell.deliver,
    ApplyCommit: apply.deliver,
}


def deliver(runtime: Runtime, key: str, commit: Commit) -> None:
    recorder = runtime.recorder
    job = Job(runtime, key, retry=key in runtime.state.open_commits)
    send = runtime.stand_ins.get(type(commit)) or KINDS[type(commit)]
    recorder.watcher.on_activity("delivering")
    recorder.record(CommitStarted(key))
    try:
        outcome = send(commit, job)
    except RunError:
        recorder.record(CommitFailed(key))
        raise
    except OSError as error:
        recorder.record(CommitFailed(key))
        raise refusal(
            f"{error.filename or 'A file'} cannot be written: {error.strerror}."
        ) from error
    recorder.record(CommitFinished(key, outcome))
    # What the delivery itself wrote in the workspace is not the maker's work.
    runtime.guard.note("command")


def survey(runtime: Runtime) -> dict[str, str]:
    """Where git's branches stand. Finds out before any work if a commit could not be made."""
    for commit in runtime.spec.commits():
        if isinstance(commit, CopyCommit):
            copy.destination_of(commit, runtime.workspace.original)
    commits = [c for c in runtime.spec.commits() if isinstance(c, GitCommit | PullRequest)]
    if not commits:
        return {}
    if any(isinstance(commit, PullRequest) for commit in commits):
        pull_request.require_gh(runtime)
    job = Job(runtime, "")
    repository, default = Repository(job), git.default_branch(job)
    to_git = [commit for commit in commits if isinstance(commit, GitCommit)]
    branches = [
        commit.branch or default for commit in to_git if not isinstance(commit.branch, Late)
    ]
    tips = repository.survey(branches or [default])
    remotes = [commit.remote for commit in to_git if commit.remote]
    for remote in remotes or (["origin"] if to_git != commits else []):
        repository.require_remote(remote)
    return tips

"""Commits and services that a case goes through without reaching the world."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.checks import stated
from runner.checks.base import Trial, could_not_run
from runner.commit import copy, git
from runner.commit.base import Job, Outcome
from runner.core.verdict import Verdict
from runner.policy.cases.suite import Case
from runner.spec import model
from runner.workspace.snapshots import files_in

_KINDS: dict[type[model.Commit], str] = {
    model.CopyCommit: "copy",
    model.GitCommit: "git",
    model.PullRequest: "pull_request",
    model.ShellCommit: "shell",
    model.ApplyCommit: "apply",
}


def stand_ins(case: Case) -> dict[type, Callable[..., Any]]:
    service = partial(_answer, iter(case.replies.get("http", [])))
    commits: dict[type, Callable[..., Any]] = dict.fromkeys(_KINDS, _describe)
    return commits if "http" in case.live else commits | {model.HttpCheck: service}


def _describe(commit: model.Commit, job: Job) -> Outcome:
    """What would have been delivered."""
    kind = _KINDS[type(commit)]
    runtime, details = job.runtime, msgspec.to_builtins(commit)
    paths = sorted(runtime.state.files.changed)
    if isinstance(commit, model.CopyCommit):
        destination = copy.destination_of(commit, runtime.workspace.original)
        paths = sorted(dict(copy.sources(commit, job, destination)))
    elif isinstance(commit, model.GitCommit):
        details["branch"] = branch = commit.branch or git.default_branch(job)
        details["pushed"] = details.pop("remote")
        if earlier := job.earlier(lambda done: done["kind"] == kind and done["branch"] == branch):
            paths = sorted(files_in(runtime.guard.changes(earlier.files)))
    if not paths and kind in ("git", "pull_request", "apply"):
        return {}
    return {"kind": kind, "summary": f"nothing, in place of `{kind}`", **details, "paths": paths}


def _answer(replies: Iterator[Any], check: model.HttpCheck, trial: Trial) -> Verdict:
    subject = hashlib.sha256(json.dumps(trial.read_all(check.files)).encode()).hexdigest()[:16]
    if trial.earlier and trial.earlier.subject == subject:
        return trial.earlier
    if (reply := next(replies, None)) is None:
        fix = "add one to `replies.http`, or reach the service with `live: [http]`"
        return could_not_run(check, f"The case has no `http` reply left: {fix}.")
    if not (said := stated.read(json.dumps(reply))):
        return could_not_run(check, f'The service must answer {{"passed": ...}}, and said: {reply}')
    return replace(said.verdict(check), subject=subject)

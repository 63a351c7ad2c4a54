"""Commits and services that a case goes through without reaching the world.

Each is a kind of its own to the table that carries it out, and its real kind to all else, so that
rules and handoffs treat it as they would in a run.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from runner.checks import stated, verify
from runner.checks.base import Trial, could_not_run
from runner.commit import copy, deliver, git
from runner.commit.base import Job, Outcome
from runner.core.verdict import Verdict
from runner.spec import model
from runner.workspace.snapshots import files_in

_KINDS: dict[type[model.Commit], str] = {
    model.CopyCommit: "copy",
    model.GitCommit: "git",
    model.PullRequest: "pull_request",
    model.ShellCommit: "shell",
    model.ApplyCommit: "apply",
}
_WITHHELD = {
    real: msgspec.defstruct(f"Withheld{real.__name__}", [], bases=(real,), frozen=True)
    for real in _KINDS
}


class ScriptedService(model.HttpCheck, frozen=True):
    replies: Iterator[Any]


def commit(real: model.Commit) -> Any:
    return _WITHHELD.get(type(real), type(real))(**asdict(real))


def _describe(commit: model.Commit, job: Job) -> Outcome:
    """What would have been delivered."""
    kind = next(name for real, name in _KINDS.items() if isinstance(commit, real))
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


def _answer(check: ScriptedService, trial: Trial) -> Verdict:
    subject = hashlib.sha256(json.dumps(trial.read_all(check.files)).encode()).hexdigest()[:16]
    if trial.earlier and trial.earlier.subject == subject:
        return trial.earlier
    if (reply := next(check.replies, None)) is None:
        fix = "add one to `replies.http`, or reach the service with `live: [http]`"
        return could_not_run(check, f"The case has no `http` reply left: {fix}.")
    if not (said := stated.read(json.dumps(reply))):
        return could_not_run(check, f'The service must answer {{"passed": ...}}, and said: {reply}')
    return replace(said.verdict(check), subject=subject)


_deliverers: dict[Any, Any] = dict.fromkeys(_WITHHELD.values(), _describe)
deliver.KINDS.update(_deliverers)
verify.KINDS[ScriptedService] = _answer

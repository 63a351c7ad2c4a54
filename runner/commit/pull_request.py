"""`pull_request`: push the run's changes and open a pull request, through `gh`."""

import json
import shutil

from runner import prompts
from runner.commit import git
from runner.commit.base import Job, Outcome, refusal
from runner.core.result import usage_of
from runner.core.summary import spend
from runner.runtime import Runtime
from runner.spec.model import PullRequest
from runner.text import head_and_tail, listing, one_line

_LONGEST_BODY = 60_000
_LONGEST_TITLE = 250


def require_gh(runtime: Runtime) -> None:
    if not shutil.which("gh", path=runtime.workspace.processes.environment.get("PATH")):
        raise refusal("`pull_request` needs GitHub's `gh`: install it, and run `gh auth login`.")


def deliver(request: PullRequest, job: Job) -> Outcome:
    earlier = job.earlier(lambda done: done.get("branch"))
    before = earlier.result if earlier else {}
    branch = before.get("branch") or git.default_branch(job)
    if not (tip := git.commit_changes(job, branch, request.title) or before.get("commit")):
        return {}
    remote = before.get("pushed") or "origin"
    git.push(job, remote, branch)
    opened = job.earlier(lambda done: done.get("url") and done["branch"] == branch)
    url = (
        (opened and opened.result["url"])
        or (job.retry and _find(job, branch))
        or _open(request, job, branch)
    )
    return {
        "kind": "pull_request",
        "summary": url,
        "url": url,
        "branch": branch,
        "commit": tip,
        "pushed": remote,
    }


def _find(job: Job, branch: str) -> str:
    listed = job.run(("gh", "pr", "list", "--head", branch, "--json", "url"), "`gh pr list`")
    try:
        return next((str(found["url"]) for found in json.loads(listed or "[]")), "")
    except (ValueError, TypeError, KeyError) as error:
        raise refusal(
            f"`gh pr list` did not print the list that was asked for: {listed[:200]}"
        ) from error


def _open(request: PullRequest, job: Job, branch: str) -> str:
    body = _report(job.runtime) if request.body is None else request.body
    title = one_line(request.title, _LONGEST_TITLE)
    # The body can be longer than the system lets one argument be.
    words = ["--head", branch, "--title", title, "--body-file", "-"]
    words += ["--base", request.base] if request.base else []
    words += ["--draft"] if request.draft else []
    text = head_and_tail(body, _LONGEST_BODY)
    return job.run(("gh", "pr", "create", *words), "`gh pr create`", stdin=text).rpartition("\n")[2]


def _report(runtime: Runtime) -> str:
    state = runtime.state
    return prompts.render(
        "commit/report",
        goal=_goal(runtime),
        state=state,
        goals=[goal for goal in state.with_status("passed") if goal.round],
        changed=listing(sorted(state.files.changed), 50),
        tampered=listing(sorted(state.files.tampered)),
        spend=spend(usage_of(state)),
    )


def _goal(runtime: Runtime) -> str:
    """With `for_each` at the top, each item has a goal of its own."""
    passed = runtime.state.with_status("passed")
    return runtime.spec.subgoals[passed[-1].name].run_goal if passed else runtime.spec.goal

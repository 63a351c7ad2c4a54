"""`git`: commit the run's own changes to a branch.

The commit is made in a worktree of its own, so the user's files, index and HEAD stay as they are.
"""

import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from runner.commit.apply import write_to_original
from runner.commit.base import Job, Outcome, refusal
from runner.commit.repository import Repository
from runner.core.blockers import commit_setting
from runner.core.ports import RunError
from runner.core.state import Mark
from runner.spec.model import GitCommit
from runner.text import listing
from runner.workspace import tree
from runner.workspace.snapshots import Changes, files_in
from runner.workspace.tree import Entry


def deliver(commit: GitCommit, job: Job) -> Outcome:
    branch = commit.branch or default_branch(job)
    earlier = job.earlier(lambda done: done.get("branch") == branch)
    made = commit_changes(job, branch, commit.message)
    if not made and earlier and commit.remote not in (None, earlier.result["pushed"]):
        made = earlier.result["commit"]  # Nothing is new, but this is yet to be pushed.
    if not made:
        return {}
    if commit.remote:
        push(job, commit.remote, branch)
    summary = f"commit {made[:10]} on {branch}"
    return {
        "kind": "git",
        "summary": summary,
        "branch": branch,
        "commit": made,
        "pushed": commit.remote,
    }


def default_branch(job: Job) -> str:
    return f"looprun/{job.runtime.state.run}"


def push(job: Job, remote: str, branch: str) -> None:
    Repository(job).git("push", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")


def commit_changes(job: Job, branch: str, message: str) -> str:
    """The new commit's id, or nothing if there was nothing to commit."""
    repository, runtime = Repository(job), job.runtime
    at_the_start = repository.at_the_start()
    repository.require_name(branch)
    checked_out = repository.is_checked_out_here(branch)
    earlier = job.earlier(lambda done: done.get("branch") == branch)
    tip = earlier.result["commit"] if earlier else at_the_start.get(branch, "")
    since, made = earlier.files if earlier else None, ""
    if landed := _landed(job, repository, branch):
        if checked_out:
            paths = list(files_in(runtime.guard.changes(since)))
            repository.on_paths("reset", "--quiet", paths=paths)
        # The run may have worked on since, as after a push that failed.
        made, since = landed
        tip = made
    if not (changes := files_in(runtime.guard.changes(since))):
        return made
    if repository.tip(f"refs/heads/{branch}") != tip:
        setting = commit_setting(runtime.state, job.key)
        raise refusal(
            f"The branch {branch} has changed since the run began. Put it back, or give a `git` "
            f"commit another, as in `--set {setting}.git.branch=ANOTHER`."
        )
    if checked_out:
        _require_unstaged(repository, list(changes))
    if not (new := _make(job, repository, tip or at_the_start["HEAD"], changes, message)):
        return made
    files = runtime.state.files
    job.prepare(f"{new} {files.base} {files.snapshot}\n{job.prepared}")
    if checked_out and runtime.workspace.root != runtime.workspace.original:
        write_to_original(job, changes)
    # Naming the old tip makes this fail, should the branch have moved just now.
    repository.git("update-ref", "-m", "looprun", f"refs/heads/{branch}", new, tip)
    if checked_out:
        repository.on_paths("reset", "--quiet", paths=list(changes))
    return new


def _landed(job: Job, repository: Repository, branch: str) -> tuple[str, Mark] | None:
    """The latest commit that an earlier attempt put on the branch, and the files it was made of."""
    for commit, base, snapshot in map(str.split, job.prepared.splitlines()):
        if repository.contains(branch, commit):
            return commit, replace(job.runtime.state.mark(), base=base, snapshot=snapshot)
    return None


def _require_unstaged(repository: Repository, paths: list[str]) -> None:
    staged = repository.git("diff", "--cached", "--name-only", "--relative", "--no-renames", "-z")
    if both := sorted(set(staged.split("\0")).intersection(paths)):
        raise refusal(f"The run changed {listing(both)}, where changes are staged: unstage them.")


def _make(job: Job, repository: Repository, parent: str, changes: Changes, message: str) -> str:
    hooks = repository.git("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    with _worktree(job, repository, parent) as top:
        folder, blobs = top / repository.prefix, job.runtime.recorder.blobs
        folder.mkdir(parents=True, exist_ok=True)
        there = {path: tree.read_within(folder, path, blobs) for path in changes}
        targets = {
            # A tick cannot be had without its item, which the user may not have committed.
            path: new
            if path in job.runtime.state.files.lists
            else _merged(repository, path, old, new, there[path])
            for path, (old, new) in changes.items()
        }
        tree.write_entries(folder, tree.with_obstacles(folder, targets), blobs)
        # Removals first, so that a file can take the place of a folder.
        gone = [path for path in changes if not targets[path]]
        repository.on_paths(
            "rm", "-r", "--cached", "--force", "--ignore-unmatch", paths=gone, cwd=folder
        )
        repository.on_paths("add", "--force", paths=[p for p in changes if targets[p]], cwd=folder)
        verified = repository.git("write-tree", cwd=top)
        if verified == repository.tip(f"{parent}^{{tree}}"):
            return ""
        words = ("-c", f"core.hooksPath={hooks}", "commit", "--cleanup=whitespace", "--file=-")
        repository.git(*words, cwd=top, stdin=message)
        if repository.tip("HEAD^{tree}", cwd=top) != verified:
            raise refusal("A git hook changed the verified files: run what it runs as a check too.")
        return repository.tip("HEAD", cwd=top)


@contextmanager
def _worktree(job: Job, repository: Repository, commit: str) -> Iterator[Path]:
    top = job.runtime.workspace.processes.scratch / f"looprun-{job.runtime.state.run}"

    def remove() -> None:
        repository.git("worktree", "remove", "--force", "--force", str(top), also_fine=[128])
        if top.exists():
            shutil.rmtree(top)

    if job.retry:
        remove()
    repository.git("worktree", "add", "--quiet", "--detach", "--no-checkout", str(top), commit)
    try:
        repository.git("reset", "--quiet", "--hard", cwd=top)
        yield top
    finally:
        remove()


def _merged(
    repository: Repository, path: str, old: Entry | None, new: Entry | None, theirs: Entry | None
) -> Entry | None:
    """The change from `old` to `new`, made to the branch's version, less the user's edits."""
    old, new, theirs = (entry if tree.has_content(entry) else None for entry in (old, new, theirs))
    if not new or not theirs or theirs.digest == new.digest:
        return new
    # The mode is the run's only if the run changed it.
    mode = (
        theirs.mode if old and old.mode == new.mode and theirs.is_file == new.is_file else new.mode
    )
    if old and old.digest == theirs.digest:
        return Entry(mode, new.digest)
    conflict = refusal(
        f"The run's change to {path} cannot be told apart from edits that are not on the branch: "
        "commit or stash those and run again, or take the work from the workspace."
    )
    if not old or not all(stat.S_ISREG(entry.mode) for entry in (old, new, theirs)):
        raise conflict
    blobs = repository.job.runtime.recorder.blobs
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"theirs": theirs, "old": old, "new": new}
        tree.write_entries(Path(scratch), versions, blobs)
        try:
            repository.git("merge-file", *versions, cwd=Path(scratch))
        except RunError:
            raise conflict from None
        return Entry(mode, blobs.put((Path(scratch) / "theirs").read_bytes()))

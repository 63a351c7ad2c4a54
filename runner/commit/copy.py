"""`copy`: put files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from runner.commit.base import Job, Outcome, refusal
from runner.commit.claims import claims_of
from runner.spec.model import CopyCommit
from runner.spec.paths import stays_inside
from runner.text import listing, plural
from runner.workspace import files, tree
from runner.workspace.guard import overwrite
from runner.workspace.tree import Entry


def destination_of(commit: CopyCommit, original: Path) -> Path:
    """Refuses a commit that no work could make deliverable."""
    if outside := [name for name in commit.paths if not stays_inside(name)]:
        raise refusal(f"`copy` names {listing(outside)}: give paths within the workspace.")
    folder = Path(os.path.realpath(original / os.path.expanduser(commit.to)))
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not os.path.isdir(nearest):
        raise refusal(f"`copy` goes to {folder}, and {nearest} is not a folder: change `to`.")
    return folder


def deliver(commit: CopyCommit, job: Job) -> Outcome:
    recorder = job.runtime.recorder
    folder = destination_of(commit, job.runtime.workspace.original)
    entries = dict(sources(commit, job, folder))
    with claims_of(job.runtime).taking(job.runtime.state.run, folder, entries):
        folder.mkdir(parents=True, exist_ok=True)
        if moved := [
            path
            for path in tree.with_obstacles(folder, entries)
            if _has_moved(job, folder, path, entries)
        ]:
            raise refusal(
                f"{listing(moved)} changed in {folder} since the run began, so nothing was "
                "copied. Move it out of the way."
            )
        overwrite(recorder, folder, entries, "commit")
    summary = f"{plural(len(entries), 'file')} to {folder}"
    digests = {path: entries[path].digest for path in sorted(entries)}
    return {
        "kind": "copy",
        "summary": summary,
        "to": str(folder),
        "paths": [*digests],
        "digests": digests,
    }


def sources(commit: CopyCommit, job: Job, destination: Path) -> Iterator[tuple[str, Entry]]:
    runtime = job.runtime
    root, verified = runtime.workspace.root, runtime.guard.snapshots[runtime.state.files.snapshot]
    for name in files.expand(root, commit.paths):
        if not os.path.lexists(root / name):
            raise refusal(f"`copy` names {name}, which is not in the workspace.")
        top = root / os.path.normpath(name)
        for place in sorted(top.rglob("*")) if top.is_dir() and not top.is_symlink() else [top]:
            path = place.relative_to(root).as_posix()
            # No snapshot holds an ignored file, such as one that a build made.
            entry = verified[path] or tree.read_within(root, path, runtime.recorder.blobs)
            if not entry and place == top:
                raise refusal(f"`copy` names {name}, which lies behind a link.")
            already_there = destination != root and destination in place.parents
            if (
                entry
                and not entry.is_folder
                and not already_there
                and ".git" not in path.split("/")
            ):
                yield path, entry


def _has_moved(job: Job, folder: Path, path: str, entries: dict[str, Entry]) -> bool:
    there = tree.read_within(folder, path, job.runtime.recorder.blobs)
    if not there or there.is_folder or there == entries.get(path):
        return False
    if ours := job.earlier(lambda done: done.get("to") == str(folder) and path in done["paths"]):
        return bool(there.digest != ours.result["digests"][path])
    return os.lstat(folder / path).st_ctime > job.runtime.state.started

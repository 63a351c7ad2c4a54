"""Write an isolated run's changes to the original workspace."""

from runner.commit.base import Job, Outcome, refusal
from runner.commit.claims import claims_of
from runner.spec.model import ApplyCommit
from runner.text import listing, plural
from runner.workspace import lock, tree
from runner.workspace.guard import overwrite
from runner.workspace.snapshots import Changes, files_in, targets_of


def deliver(commit: ApplyCommit, job: Job) -> Outcome:
    guard, state = job.runtime.guard, job.runtime.state
    # Against the start, because that is what the original held.
    since_start = guard.snapshots.changes(state.files.start, state.files.snapshot)
    own = {*guard.changes(), *state.files.adopted}
    changes = {path: pair for path, pair in since_start.items() if path in own}
    if not (paths := list(files_in(changes))):
        return {}
    write_to_original(job, changes)
    original = job.runtime.workspace.original
    return {
        "kind": "apply",
        "summary": f"{plural(len(paths), 'file')} to {original}",
        "paths": paths,
    }


def write_to_original(job: Job, changes: Changes) -> None:
    recorder, original = job.runtime.recorder, job.runtime.workspace.original
    claims, run = claims_of(job.runtime), job.runtime.state.run
    try:
        with claims.locking(original), claims.taking(run, original, files_in(changes)):
            # A folder that is already there keeps its own mode.
            changes = {
                path: (old, new)
                for path, (old, new) in changes.items()
                if not (new and new.is_folder and not old and (original / path).is_dir())
            }
            in_the_way = tree.with_obstacles(original, targets_of(changes))
            moved = [
                path
                for path in in_the_way
                if tree.read_within(original, path, recorder.blobs) not in changes.get(path, [None])
            ]
            if moved:
                raise refusal(
                    f"{listing(moved)} changed in {original} since the run began, so nothing was "
                    f"written there. The run's version is in {job.runtime.workspace.root}."
                )
            overwrite(recorder, original, targets_of(changes), "commit")
    except lock.Occupied as error:
        raise refusal(f"Another run is working in {original}.") from error

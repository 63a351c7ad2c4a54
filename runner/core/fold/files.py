"""The workspace's files, and their delivery."""

from dataclasses import replace

from runner.core import events as ev
from runner.core.brakes import Scores
from runner.core.fold.goals import progress_to_beat
from runner.core.fold.table import transition
from runner.core.state import Delivery, State
from runner.text import listing


@transition
def _opened(state: State, event: ev.WorkspaceOpened) -> None:
    files = state.files
    files.root, files.ignore, files.shared_since = event.root, event.ignore, event.shared_since
    files.start = files.snapshot = files.base = files.by_step[0] = event.snapshot


@transition
def _ready(state: State, event: ev.WorkspaceReady) -> None:
    state.files.ready, state.files.branches = True, event.branches


@transition
def _moved(state: State, event: ev.Moved) -> None:
    files = state.files
    if files.unsaved and state.step:
        state.step.ending = "lost"  # Its conversation is about files that are not there.
    files.root, files.unsaved = event.root, False
    files.moves += 1


@transition
def _changed(state: State, event: ev.FilesChanged) -> None:
    files, earlier = state.files, state.files.snapshot
    files.snapshot, files.base, files.unsaved = event.snapshot, event.base, False
    files.changed = files.changed.union(event.joined).difference(event.left)
    files.byproducts.update(event.byproducts)
    if event.by in ("user", "command"):
        _take_lists_as_they_are(state, event)
    if event.by == "maker" and state.step:
        files.by_step[state.step.number] = event.snapshot
        files.stretches.setdefault(state.step.number, []).append((earlier, event.snapshot))
    elif event.by == "check":
        files.rewritten |= not files.byproducts.issuperset(event.paths)
    elif event.by == "user":
        _adopt(state, event)
    elif event.by == "command" and not state.is_handing_over:
        state.revision += 1


def _take_lists_as_they_are(state: State, event: ev.FilesChanged) -> None:
    for path in state.files.lists.keys() & event.paths:
        state.files.lists[path] = event.snapshot
        for goal in state.goals.values():
            goal.lists_seen.pop(path, None)


def _adopt(state: State, event: ev.FilesChanged) -> None:
    state.files.adopted += event.paths
    state.revision += 1
    for goal in state.goals.values() if event.protected else ():
        goal.recount = set(goal.floors)
    if state.step and event.paths:
        state.step.tell(f"A person has changed these files: {listing(list(event.paths))}.")


@transition
def _saved(state: State, event: ev.FilesSaved) -> None:
    state.files.saved.append(event)
    if event.why == "tamper" and state.step:
        state.files.tampered.update(event.paths)
        state.step.tampered.update(event.paths)


@transition
def _undone(state: State, event: ev.Undone) -> None:
    stint, goal = state.stint, state.active
    assert stint and goal
    mark = goal.episodes[-1].before if event.why == "best" else stint.start or state.mark()
    count = 1 if event.why == "best" else stint.steps
    for index in range(len(goal.episodes) - count, len(goal.episodes)):
        goal.episodes[index] = replace(goal.episodes[index], undone=True)
    goal.round, goal.wrote, goal.worked = mark.round, mark.wrote, mark.worked
    goal.revised = mark.revised
    stint.setback, stint.undo = False, None
    state.revision += 1
    # The earlier verdicts hold again, unless a pause since has let the files or the checks change.
    if mark.pauses == state.pauses:
        goal.verified_at = state.revision
    if event.why == "rollback":
        stint.scores = Scores(progress_to_beat(mark.round))
    elif event.why == "skip":
        goal.status, state.stint = "skipped", None


@transition
def _commit_started(state: State, event: ev.CommitStarted) -> None:
    state.open_commits[event.key] = event.prepared or state.open_commits.get(event.key, "")
    state.commit_in_doubt = f"{event.key}:{state.seq}"


@transition
def _commit_finished(state: State, event: ev.CommitFinished) -> None:
    del state.open_commits[event.key]
    state.commits[event.key] = Delivery(event.result, state.mark(), state.ledger.steps)
    state.commit_in_doubt = None


@transition
def _commit_failed(state: State, event: ev.CommitFailed) -> None:
    state.commit_in_doubt = None

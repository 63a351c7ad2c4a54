"""Getting files back from a run: any step's, or any that looprun replaced."""

from pathlib import Path

from msgspec import Struct

from runner.core.events import FINAL
from runner.core.state import State
from runner.journal.recorder import JournalRecorder
from runner.journal.store import Journal
from runner.spec.problems import Failure, Refusal
from runner.workspace import diffs, lock, snapshots, tree
from runner.workspace.guard import overwrite, users_edits
from runner.workspace.snapshots import Snapshots
from runner.workspace.tree import Entries


class Restored(Struct, frozen=True):
    run: str
    to: str
    paths: list[str]
    saved: int | None  # The `--saved` number of what was there before, if anything was replaced.


def restore(
    journal: Journal, run: str, *, step: int | None, saved: int | None, to: Path | None
) -> Restored:
    if step is not None and saved is not None:
        raise Refusal("give --step or --saved, not both")
    try:
        if to:
            _, entries = _wanted(journal, journal.state(run), step, saved)
            return _into_new_folder(journal, run, entries, to.resolve())
        with journal.own(run):
            state = journal.state(run)
            root, entries = _wanted(journal, state, step, saved)
            root.mkdir(parents=True, exist_ok=True)
            count = len(state.files.saved)
            with lock.holding(root):
                overwrite(JournalRecorder(journal, state), root, entries, "restore")
    except OSError as error:
        raise Failure(f"{error.filename} cannot be written: {error.strerror}") from error
    if len(state.files.saved) == count:
        return Restored(run, str(root), [], None)
    return Restored(run, str(root), list(state.files.saved[-1].paths), len(state.files.saved))


def diff(journal: Journal, state: State, step: int | None) -> str:
    """The run's changes, or all that one step did, even what was put back afterwards."""
    files, blobs = state.files, journal.blobs(state.run)
    stretches = [(files.base, files.snapshot)]
    if step is not None:
        _after_step(state, step)
        stretches = files.stretches.get(step, [])
    sets = Snapshots(files.start, blobs).changes_over(stretches)
    return "".join(diffs.unified(changes, blobs)[0] for changes in sets)


def _after_step(state: State, step: int) -> str:
    if step not in state.files.by_step:
        last = max(state.files.by_step, default=None)
        has = "it took no snapshot" if last is None else f"it has steps 0 to {last}"
        raise Refusal(f"run {state.run} has no files for step {step}: {has}")
    return state.files.by_step[step]


def _wanted(
    journal: Journal, state: State, step: int | None, saved: int | None
) -> tuple[Path, Entries]:
    files, blobs = state.files, journal.blobs(state.run)
    if saved is not None:
        if not 0 < saved <= len(files.saved):
            raise Refusal(
                f"run {state.run} has no saved set {saved}: see `looprun show {state.run}`"
            )
        kept = files.saved[saved - 1]
        return Path(kept.root), snapshots.fetch(kept.entries, blobs)
    _after_step(state, 0)
    store = Snapshots(files.start, blobs)
    snapshot = store[files.snapshot if step is None else _after_step(state, step)]
    # Only what the run made is removed. A file that the user has added stays.
    made = store.paths_ever_changed([*files.by_step.values(), files.snapshot])
    made -= users_edits(files, blobs).keys()
    root = Path(state.source.workspace if state.status in FINAL else files.root)
    return root, dict.fromkeys(made) | snapshot.entries()


def _into_new_folder(journal: Journal, run: str, entries: Entries, folder: Path) -> Restored:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(f"{folder} is not an empty folder: name a new one")
    folder.mkdir(parents=True, exist_ok=True)
    tree.write_entries(folder, entries, journal.blobs(run))
    paths = sorted(path for path, entry in entries.items() if tree.has_content(entry))
    return Restored(run, str(folder), paths, None)

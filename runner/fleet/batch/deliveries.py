"""Rows never overwrite each other: the first to deliver to a path keeps it."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from runner.commit.claims import Claims
from runner.core.ports import Blobs, RunError
from runner.core.state import State
from runner.fleet.batch.roster import Roster
from runner.workspace import snapshots, tree


class Deliveries(Claims):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._claiming, self._entering = threading.Lock(), threading.Lock()
        self._folder_lock = ExitStack()
        self._inside = 0

    def recall(self, state: State, blobs: Blobs) -> None:
        """What a row delivered earlier. Its journal says so before the first file is written."""
        for saved in state.files.saved:
            if saved.why != "commit":
                continue
            for path, before in snapshots.fetch(saved.entries, blobs).items():
                if not before:
                    self._note_made(saved.root, path, state.source.workspace)
            for path in saved.paths:
                self._roster.claim(os.path.join(saved.root, path), state.run)
        # A copy that found the same bytes there has written nothing.
        for done in state.commits.values():
            for path in done.result["paths"] if done.result.get("kind") == "copy" else ():
                self._roster.claim(os.path.join(done.result["to"], path), state.run)

    @contextmanager
    def taking(self, run: str, folder: Path, paths: Collection[str]) -> Iterator[None]:
        places = [os.path.join(folder, path) for path in paths]
        with self._claiming:
            free = [place for place in places if self._is_free(place, run)]
            for place in free:
                self._roster.claim(place, run)
                for way in _ways_to(place):
                    if os.path.lexists(way):
                        break
                    self._roster.note_made(way)
        try:
            yield
        except RunError:  # Raised before anything is written.
            for place in free:
                self._roster.release(place)
            raise

    @contextmanager
    def locking(self, original: Path) -> Iterator[None]:
        """Rows write to different paths, so those that deliver at once share the one lock."""
        with self._entering:
            if not self._inside:
                self._folder_lock.enter_context(super().locking(original))
            self._inside += 1
        try:
            yield
        finally:
            with self._entering:
                self._inside -= 1
                if not self._inside:
                    self._folder_lock.close()

    def _is_free(self, place: str, run: str) -> bool:
        if (claimant := self._roster.claimant(place)) and claimant[0] != run:
            raise RunError(
                "commit",
                f"The row on line {claimant[1]} has delivered {place}, so this row delivered "
                "nothing there. Give each row a path of its own, with an input or `run.id` in it. "
                f"The work is kept: `looprun restore {run} --to DIR` gets it.",
            )
        return not claimant

    def _note_made(self, root: str, path: str, workspace: str) -> None:
        self._roster.note_made(os.path.join(root, path))
        if root != workspace:  # `copy` makes its folders without a record.
            for parent in ("", *tree.parents(path)):
                self._roster.note_made(os.path.normpath(os.path.join(root, parent)))


def _ways_to(place: str) -> Iterator[str]:
    """The path itself, then each folder above it."""
    while place != (above := os.path.dirname(place)):
        yield place
        place = above

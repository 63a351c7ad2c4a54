"""Which run may deliver to a path, among runs that must not overwrite each other."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from runner.core.ports import RunError
from runner.core.state import Files
from runner.runtime import Runtime
from runner.text import listing
from runner.workspace import lock

_PATIENCE = 30


class Claims:
    """For a run on its own, which has only the files on disk to go by."""

    def taking(
        self, run: str, folder: Path, paths: Collection[str]
    ) -> AbstractContextManager[None]:
        """Around a delivery. Raises `RunError` if another run has one of the paths."""
        return nullcontext()

    def locking(self, original: Path) -> AbstractContextManager[None]:
        """Keeps out whoever else may write to the same paths of the workspace."""
        return lock.holding(original, _PATIENCE)

    def govern(self, runtime: Runtime) -> None:
        runtime.resources.once(Claims, lambda: self)


class _OutsideItsBatch(Claims):
    """A row that is answered or resumed alone. Only its batch knows what the others delivered."""

    def __init__(self, files: Files, batch_began: float) -> None:
        self._files, self._batch_began = files, batch_began

    def taking(
        self, run: str, folder: Path, paths: Collection[str]
    ) -> AbstractContextManager[None]:
        commits = (saved for saved in self._files.saved if saved.why == "commit")
        own = {Path(saved.root, path) for saved in commits for path in saved.paths}
        if newer := [p for p in paths if folder / p not in own and self._is_newer(folder / p)]:
            raise RunError(
                "commit",
                f"{listing(newer)} changed in {folder} since this row's batch began, and may be "
                "another row's, so nothing was written there. The work is kept. Run the batch "
                "again: it delivers this row unless another has that path.",
            )
        return nullcontext()

    def _is_newer(self, place: Path) -> bool:
        return os.path.lexists(place) and os.lstat(place).st_ctime > self._batch_began


def claims_of(runtime: Runtime) -> Claims:
    files = runtime.state.files
    own = _OutsideItsBatch(files, files.shared_since) if files.shared_since else Claims()
    return runtime.resources.once(Claims, lambda: own)

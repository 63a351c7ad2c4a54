"""Which run may deliver to a path, among runs that must not overwrite each other."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from runner.runtime import Runtime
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
        runtime.resources.get(Claims, lambda: nullcontext(self))


def claims_of(runtime: Runtime) -> Claims:
    return runtime.resources.get(Claims, lambda: nullcontext(Claims()))

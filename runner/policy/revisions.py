"""A spec as a path has it, or as `REV:path` had it, with all that it loads from that revision."""

import os
import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from runner.spec import extending, load
from runner.spec.diff.canonical import Data, canonical
from runner.spec.problems import Refusal, SpecError
from runner.workspace import git


def read(reference: str) -> Data:
    revision, colon, name = reference.rpartition(":")
    if revision == "looprun" and (ready := extending.ready_made() / f"{name}.yaml").is_file():
        return canonical(*load.as_written(ready, extending.on_disk))
    if not colon or os.path.exists(reference):
        return canonical(*load.as_written(Path(reference), extending.on_disk))
    with tempfile.TemporaryDirectory() as folder:
        files = _Revision(revision, Path(folder))
        try:
            return canonical(*load.as_written(files.find(name), files.locate))
        except SpecError as error:
            raise SpecError(
                replace(each, file=files.named(each.file), message=files.named(each.message))
                for each in error.problems
            ) from error


class _Revision:
    """Fetches files as they are asked for, so that no checkout is needed."""

    def __init__(self, revision: str, copies: Path) -> None:
        self.revision, self.copies = revision, copies
        if not shutil.which("git"):
            raise Refusal("reading a revision needs git: install it")
        if not (top := git.ask(Path(), "rev-parse", "--show-toplevel")):
            raise Refusal(f"`{revision}:` names a git revision: run this inside the repository")
        self.top = Path(os.fsdecode(top.rstrip(b"\n")))
        tree = git.ask(
            Path(), "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}"
        )
        if not tree:
            raise Refusal(
                f"git knows no revision `{revision}`: check its name, and in CI fetch it first"
            )
        self.tree = tree.decode().strip()

    def find(self, name: str) -> Path:
        """Relative to the current folder, or as git has it, to the top of the repository."""
        for path in (Path(os.path.abspath(name)), self.top / name):
            if self.locate(path).is_file() and self.locate(path) != path:
                return path
        raise Refusal(f"there is no file {name} at the revision `{self.revision}`: check the path")

    def locate(self, path: Path) -> Path:
        place = Path(os.path.realpath(path))
        if self.top not in place.parents or extending.ready_made().resolve() in place.parents:
            return path
        inner = place.relative_to(self.top)
        copy = self.copies / inner
        if (
            content := git.ask(Path(), "cat-file", "blob", f"{self.tree}:{inner.as_posix()}")
        ) is not None:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return copy

    def named(self, text: str) -> str:
        return text.replace(f"{self.copies}{os.sep}", f"{self.revision}:")

"""A run's workspace, as its tools and checks use it."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from runner.core.ports import RunError
from runner.spec.model import Spec
from runner.workspace import environment
from runner.workspace.ignore import IgnoreRules
from runner.workspace.processes import Processes


class OutOfBounds(Exception):
    """A path that the maker may not use."""


class Workspace:
    def __init__(self, spec: Spec, run: str, scratch: Path, home: Path) -> None:
        self.root = spec.workspace
        self.home = home
        if not self.root.is_dir():
            raise RunError("workspace", f"The workspace {self.root} is gone: put it back.")
        scratch.mkdir(parents=True, exist_ok=True)
        self.processes = Processes(self.root, environment.for_commands(spec, run, scratch), scratch)

    @cached_property
    def ignore(self) -> IgnoreRules:
        inside = self.home.is_relative_to(self.root)
        return IgnoreRules.read(self.root, [self.relative(self.home)] if inside else [])

    def resolve(self, path: str) -> Path:
        """Where a path from the maker really leads, with links followed."""
        if "\0" in path:
            raise OutOfBounds("a path cannot hold a NUL character")
        real = Path(os.path.realpath(self.root / path))
        in_state = real.is_relative_to(self.home) and self.home.is_relative_to(self.root)
        if not real.is_relative_to(self.root) or in_state:
            raise OutOfBounds(f"{path} leads outside the workspace: give a path within it")
        return real

    def relative(self, path: Path) -> str:
        return "" if path == self.root else path.relative_to(self.root).as_posix()

    def drop_bytecode(self) -> None:
        """Remove Python's caches, so that checks run the source as it is now."""
        for cache in self.ignore.bytecode_caches(self.root):
            if cache.is_symlink():
                cache.unlink()
            else:
                shutil.rmtree(cache)

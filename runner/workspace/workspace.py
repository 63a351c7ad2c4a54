"""A run's workspace, as its tools and checks use it."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path

from runner.spec.model import Item, Spec
from runner.spec.paths import stays_inside
from runner.text import as_text
from runner.workspace import environment, files, sandbox
from runner.workspace.ignore import IgnoreRules
from runner.workspace.processes import Confined, Processes
from runner.workspace.protection import Protection
from runner.workspace.scope import Scope


class OutOfBounds(Exception):
    """A path that the maker may not use."""


class Workspace:
    def __init__(
        self, spec: Spec, run: str, *, root: Path, scratch: Path, home: Path, ignore: IgnoreRules
    ) -> None:
        self.root = root
        self.original = spec.workspace.path
        self.home = home
        self.ignore = ignore
        self.protection = Protection(spec)
        self.scope = Scope(ignore, self.protection.named)
        # Kept from run to run, so a change to it is never one of this run's, whoever makes it.
        self.notes = spec.memory.notes and os.path.normpath(spec.memory.notes)
        self._network = spec.workspace.network
        self._inputs_file = scratch / "inputs.json"
        scratch.mkdir(parents=True, exist_ok=True)
        added = environment.added(spec, run, self._inputs_file)
        if root != self.original:
            # A copy is no checkout, and git must not find one that happens to lie around it.
            added["GIT_CEILING_DIRECTORIES"] = str(root.parent)
        self.processes = Processes(root, environment.inherited(spec), added, scratch)
        self._added = added
        self._own_item = {k: v for k, v in self.processes.environment.items() if k == "ITEM"}
        self.processes.confine(sandbox.choose(spec.workspace, self.processes.owner), self._layout)

    def set_item(self, item: Item | None) -> None:
        """What commands get as `$ITEM` from now on."""
        for variables in (self._added, self.processes.environment):
            variables.pop("ITEM", None)
            variables.update({"ITEM": as_text(item.value)} if item else self._own_item)

    def resolve(self, path: str) -> Path:
        """Where a path from the maker really leads, with links followed."""
        if "\0" in path:
            raise OutOfBounds("a path cannot hold a NUL character")
        real = Path(os.path.realpath(self.root / path))
        in_state = real.is_relative_to(self.home) and self.home.is_relative_to(self.root)
        if not real.is_relative_to(self.root) or in_state:
            raise OutOfBounds(f"{path} leads outside the workspace: give a path within it")
        if self.hides(path):
            raise OutOfBounds(f"{path} is hidden from you: do the work without it")
        if ".git" in real.relative_to(self.root).parts:
            raise OutOfBounds(f"{path} is git's own: leave it alone")
        return real

    def hides(self, path: str) -> bool:
        real = Path(os.path.realpath(self.root / path))
        return real.is_relative_to(self.root) and self.protection.hides(self.relative(real))

    def relative(self, path: Path) -> str:
        return "" if path == self.root else path.relative_to(self.root).as_posix()

    def read_text(self, path: str) -> str:
        """A file that the spec names. It may point outside, but under a sandbox no link may."""
        place = self.root / path
        escapes = stays_inside(path) and not Path(os.path.realpath(place)).is_relative_to(self.root)
        if escapes and self.processes.sandbox:
            raise OSError(errno.EACCES, "It is a link that leads outside the workspace")
        return files.read_text(place if stays_inside(path) else self.original / path)

    def _layout(self, who: Confined) -> sandbox.Layout:
        masked: list[Path] = []
        if who == "maker" and self.protection.hides_anything:
            masked = [*self._hidden_under(self.root), *self.protection.hidden_on_disk]
            # Git's history may hold a copy of what is hidden.
            masked += [folder / ".git" for folder in (self.root, *self.root.parents)]
        private = (self.home, *{self.original} - {self.root})
        existing = tuple(path for path in dict.fromkeys(masked) if path.exists())
        return sandbox.Layout(self.root, self._network, (self._inputs_file,), private, existing)

    def _hidden_under(self, folder: Path) -> Iterator[Path]:
        for item in sorted(folder.iterdir()):
            name, is_folder = self.relative(item), item.is_dir() and not item.is_symlink()
            if self.protection.hides(f"{name}/" if is_folder else name):
                yield item.resolve()
            elif is_folder and self.scope.place(name, is_folder=True, in_ignored=False) != "out":
                yield from self._hidden_under(item)

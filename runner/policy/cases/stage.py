"""The copy of a workspace in which cases run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.journal.store import default_home
from runner.spec.problems import Failure
from runner.workspace import git, tree
from runner.workspace.ignore import INSTALLED_PACKAGES, IgnoreRules, join
from runner.workspace.scope import MAX_FILES, Scope

_LARGEST_IGNORED = 20_000_000
# git sets these for a hook, and they would aim the copy's git at the user's repository.
GIT_PLACES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
)


class Stage:
    """The copy lies at the original's path under `scratch`, so it has the same name and depth."""

    def __init__(self, original: Path, scratch: Path) -> None:
        self.original, self.scratch = original, scratch
        self._mirror = scratch / "mirror"
        self.root = self._mirrored(original)
        self.left_out: list[str] = []
        self._installed: list[str] = []

    def copy(self) -> None:
        ignore = IgnoreRules.read(self.original, default_home(), 2 * MAX_FILES)
        Scope(ignore, ()).require_modest(self.original)
        if self._mirror.exists():
            tree.remove(self._mirror)
        self._mirror.mkdir()
        if (top := git.top_of(self.original)) and shutil.which("git"):
            try:
                self._clone_repository(top)
            except git.GitError as error:
                raise Failure(f"the workspace's repository cannot be copied: {error}") from error
        self._copy_folder("", ignore)

    def place_of(self, path: Path) -> Path:
        real = path.parent.resolve() / path.name
        return self._mirrored(real) if real.is_relative_to(self.original) else path

    def as_original(self, text: str) -> str:
        return text.replace(f"{self._mirror}/", "/")

    @contextmanager
    def among_its_neighbours(self) -> Iterator[None]:
        """For reading a spec: `../` leads where it does from the original."""
        links = {
            link: neighbour
            for folder in self.original.parents
            if os.access(folder, os.R_OK)
            for neighbour in folder.iterdir()
            if not os.path.lexists(link := self._mirrored(neighbour))
        }
        for link, neighbour in links.items():
            link.symlink_to(neighbour)
        try:
            yield
        finally:
            for link in links:
                link.unlink()

    def lend_packages(self) -> None:
        for name in self._installed:
            link = self.root / name
            if link.parent.is_dir() and not os.path.lexists(link):
                link.symlink_to(self.original / name)

    @contextmanager
    def keeping_packages(self, store: Path) -> Iterator[None]:
        """What `setup` installed for one case is there for the next."""
        store.mkdir(exist_ok=True)
        _move_packages(store, self.root)
        yield
        _move_packages(self.root, store)

    def _mirrored(self, path: Path) -> Path:
        return self._mirror / path.relative_to(path.anchor)

    def _copy_folder(self, folder: str, ignore: IgnoreRules) -> None:
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for item in (self.original / folder).iterdir():
            name, is_folder = join(folder, item.name), item.is_dir() and not item.is_symlink()
            if item.name in INSTALLED_PACKAGES or os.path.isfile(item / "pyvenv.cfg"):
                self._installed.append(name)
            elif (
                name == ignore.state
                or item == self.scratch
                or ignore.is_cache(item.name, is_folder=is_folder)
            ):
                continue
            elif ignore.ignores(name, is_folder=is_folder) and _is_large(item):
                self.left_out.append(name)
            elif is_folder:
                self._copy_folder(name, ignore)
            elif item.is_symlink():
                target = Path(os.path.realpath(item))
                inside = target.is_relative_to(self.original)
                way = os.path.relpath(target, item.parent) if inside else target
                (self.root / name).symlink_to(way)
            elif item.is_file() and os.access(item, os.R_OK):
                shutil.copy2(item, self.root / name)

    def _clone_repository(self, top: Path) -> None:
        """Checks may ask git, and its ignore rules count. The clone has no remote to push to."""
        clone = self._mirrored(top)
        git.run(
            top, "clone", "--shared", "--no-checkout", "--origin=origin", "--template=", top, clone
        )
        git.run(clone, "remote", "remove", "origin")
        git.run(clone, "reset", "--quiet", "--no-refresh")
        if top != self.original:
            others = git.run(
                clone, "ls-files", "-z", f":(exclude,literal){self.original.relative_to(top)}"
            )
            git.run(clone, "update-index", "--skip-worktree", "-z", "--stdin", stdin=others)
        above = [at / ".gitignore" for at in self.original.parents if at.is_relative_to(top)]
        for rules in filter(os.path.isfile, [top / ".git/info/exclude", *above]):
            self._mirrored(rules).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(rules, self._mirrored(rules))


def _is_large(path: Path) -> bool:
    size = path.lstat().st_size
    for folder, _, names in () if path.is_symlink() else os.walk(path):
        size += sum(os.lstat(os.path.join(folder, name)).st_size for name in names)
        if size > _LARGEST_IGNORED:
            break
    return size > _LARGEST_IGNORED


def _move_packages(source: Path, destination: Path) -> None:
    for name in INSTALLED_PACKAGES:
        if (source / name).is_dir() and not os.path.lexists(destination / name):
            (source / name).rename(destination / name)

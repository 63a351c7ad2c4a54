"""Which files are no part of the work: those that git ignores, and caches and environments."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from runner.workspace.files import read_text

ALWAYS_IGNORED = (
    *(".git", ".hg", ".svn", ".DS_Store", ".looprun-*.tmp"),
    *("node_modules/", ".venv/", "venv/", ".tox/", ".nox/", "*.egg-info/", "__pycache__/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".coverage"),
)
# A folder that holds one of these is a Python environment or a build cache, whatever its name.
_CACHE_MARKERS = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}


def patterns(lines: list[str]) -> GitIgnoreSpec:
    """As in git, a line that is no valid pattern matches nothing."""

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line], backend="simple")
        except (ValueError, re.error):
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, lines), backend="simple")


class IgnoreRules:
    """`sources` maps a folder to its rules. `above` has those of the repository around the root."""

    def __init__(
        self, sources: dict[str, str], above: list[tuple[str, str]], folders: list[str]
    ) -> None:
        self.sources, self.above, self.folders = sources, above, folders
        self._own = {folder: patterns(text.splitlines()) for folder, text in sources.items()}
        self._outer = [(prefix, patterns(text.splitlines())) for prefix, text in above]
        self._always = patterns(list(ALWAYS_IGNORED))

    @classmethod
    def read(cls, root: Path, also: list[str]) -> Self:
        """The rules as they stand on disk, with the folders in `also` ignored too."""
        rules = cls({}, list(_rules_above(root)), list(also))
        for folder, subfolders, names in rules._walk(root):
            if folder and not _CACHE_MARKERS.isdisjoint([*names, *subfolders]):
                rules.folders.append(folder)
                subfolders.clear()
            elif ".gitignore" in names and (file := root / folder / ".gitignore").is_file():
                rules.sources[folder] = read_text(file)
                rules._own[folder] = patterns(rules.sources[folder].splitlines())
        return rules

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        """Whether `path` is ignored, given that the folders above it are not."""
        entry = f"{path}/" if is_folder else path
        if path in self.folders or self._always.match_file(entry):
            return True
        folder = path
        while folder:
            folder = folder.rpartition("/")[0]
            if folder in self._own:
                within = entry.removeprefix(f"{folder}/") if folder else entry
                if (ignored := self._own[folder].check_file(within).include) is not None:
                    return ignored
        for prefix, rules in self._outer:
            if (ignored := rules.check_file(prefix + entry).include) is not None:
                return ignored
        return False

    def files(self, root: Path, start: str = "") -> Iterator[str]:
        for folder, _, names in self._walk(root, start):
            paths = (join(folder, name) for name in sorted(names))
            yield from (path for path in paths if not self.ignores(path, is_folder=False))

    def bytecode_caches(self, root: Path) -> Iterator[Path]:
        walk = self._walk(root)
        return (root / at / "__pycache__" for at, inside, _ in walk if "__pycache__" in inside)

    def _walk(self, root: Path, start: str = "") -> Iterator[tuple[str, list[str], list[str]]]:
        for place, subfolders, names in os.walk(root / start):
            folder = Path(place).relative_to(root).as_posix() if Path(place) != root else ""
            yield folder, subfolders, names
            subfolders[:] = sorted(
                name for name in subfolders if not self.ignores(join(folder, name), is_folder=True)
            )


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _rules_above(root: Path) -> Iterator[tuple[str, str]]:
    lineage = [root, *root.parents]
    top = next((index for index, folder in enumerate(lineage) if (folder / ".git").exists()), None)
    if top is None:
        return
    candidates = [(folder, folder / ".gitignore") for folder in lineage[1 : top + 1]]
    for folder, file in [*candidates, (lineage[top], lineage[top] / ".git/info/exclude")]:
        prefix = "" if folder == root else f"{root.relative_to(folder).as_posix()}/"
        # A workspace that its repository ignores as a whole is still work to the run.
        if file.is_file() and not patterns(read_text(file).splitlines()).match_file(prefix):
            yield prefix, read_text(file)

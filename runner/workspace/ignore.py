"""Which files are no part of the work: those that git ignores, and caches and environments."""

import fnmatch
import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from pathspec import GitIgnoreSpec

from runner.spec.problems import Refusal
from runner.workspace import git
from runner.workspace.files import read_text

ALWAYS_IGNORED = (
    *(".git", ".hg", ".svn", ".DS_Store", ".looprun-*.tmp"),
    *("node_modules/", ".venv/", "venv/", ".tox/", ".nox/", "*.egg-info/", "__pycache__/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".coverage"),
)
INSTALLED_PACKAGES = ("node_modules", ".venv", "venv")
_ALWAYS = re.compile("|".join(map(fnmatch.translate, ALWAYS_IGNORED)))
# A folder that holds one of these is a Python environment or a build cache, whatever its name.
_CACHE_MARKERS = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}


def patterns(lines: list[str]) -> GitIgnoreSpec:
    """As in git, a line that is no valid pattern matches nothing."""
    return GitIgnoreSpec([each for line in lines for each in _compiled(line)], backend="simple")


@lru_cache(maxsize=4096)
def _compiled(line: str) -> list[Any]:
    try:
        return list(GitIgnoreSpec.from_lines([line], backend="simple").patterns)
    except (ValueError, re.error):
        return []


class _IgnoreFile:
    """git judges each entry by the last line that names it, not by one that names a folder above.

    pathspec does both at once, so that `!data/in/` would bring back all that is within.
    """

    def __init__(self, text: str) -> None:
        self._lines = [
            (re.compile(_itself_only(line.regex.pattern, str(line.pattern))), line.include)
            for line in reversed(patterns(text.splitlines()).patterns)
            if line.regex
        ]
        self._any = re.compile("|".join(regex.pattern for regex, _ in self._lines))

    def ignores(self, entry: str) -> bool | None:
        if not self._any.search(entry):
            return None
        return next((ignored for regex, ignored in self._lines if regex.search(entry)), None)


def _itself_only(regex: str, line: str) -> str:
    # `folder/**` and `folder/**/` name what is within, and not the folder.
    if regex.endswith("/"):
        return f"{regex}."
    return regex.replace("(?P<ps_d>/)", "/.+/$" if line.rstrip().endswith("/**/") else "/$")


class _Rules(NamedTuple):
    own: dict[str, str]  # The text of each folder's `.gitignore`.
    outer: list[tuple[str, str]]  # The enclosing repository's, each with its way to the root.
    caches: list[str]
    state: str | None  # looprun's own folder, if it lies within.


class IgnoreRules:
    def __init__(self, rules: _Rules) -> None:
        self._rules = rules
        self.state = rules.state
        self._own = {folder: _IgnoreFile(text) for folder, text in rules.own.items()}
        self._outer = [(prefix, _IgnoreFile(text)) for prefix, text in rules.outer]

    @classmethod
    def read(cls, root: Path, home: Path, most_files: int) -> Self:
        """The rules as they stand on disk. A tree past `most_files` is refused later."""
        if root == home:
            raise Refusal(f"{home} is the workspace: set LOOPRUN_HOME to a folder of its own")
        state = home.relative_to(root).as_posix() if root in home.parents else None
        found = cls(_Rules({}, list(_rules_above(root)), [], state))
        for folder, subfolders, names in found._walk(root):
            if folder and not _CACHE_MARKERS.isdisjoint([*names, *subfolders]):
                found._rules.caches.append(folder)
                subfolders.clear()
            elif ".gitignore" in names and os.path.isfile(file := root / folder / ".gitignore"):
                found._rules.own[folder] = read_text(file)
                found._own[folder] = _IgnoreFile(found._rules.own[folder])
            if (most_files := most_files - len(names)) < 0:
                break
        return found

    @classmethod
    def thaw(cls, frozen: bytes) -> Self:
        return cls(_Rules(*json.loads(frozen)))

    def frozen(self) -> bytes:
        return json.dumps(self._rules).encode()

    def is_cache(self, name: str, *, is_folder: bool) -> bool:
        return bool(_ALWAYS.match(name) or (is_folder and _ALWAYS.match(f"{name}/")))

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        """Whether `path` is ignored, given that the folders above it are not."""
        entry = f"{path}/" if is_folder else path
        cache = self.is_cache(path.rpartition("/")[2], is_folder=is_folder)
        if cache or path == self.state or path in self._rules.caches:
            return True
        folder = path
        while folder:
            folder = folder.rpartition("/")[0]
            if folder in self._own:
                within = entry.removeprefix(f"{folder}/") if folder else entry
                if (ignored := self._own[folder].ignores(within)) is not None:
                    return ignored
        for prefix, rules in self._outer:
            if (ignored := rules.ignores(prefix + entry)) is not None:
                return ignored
        return False

    def files(self, root: Path, start: str = "") -> Iterator[str]:
        for folder, _, names in self._walk(root, start):
            paths = (join(folder, name) for name in sorted(names))
            yield from (path for path in paths if not self.ignores(path, is_folder=False))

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
    if not (top := git.top_of(root)):
        return
    candidates = [(at, at / ".gitignore") for at in root.parents if at.is_relative_to(top)]
    for folder, file in [*candidates, (top, top / ".git/info/exclude")]:
        prefix = "" if folder == root else f"{root.relative_to(folder).as_posix()}/"
        # A workspace that its repository ignores as a whole is still work to the run.
        if file.is_file() and not patterns(read_text(file).splitlines()).match_file(prefix):
            yield prefix, read_text(file)

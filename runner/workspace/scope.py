"""Which paths a run tracks: all that is not ignored, and ignored ones that the spec names."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from runner.spec.problems import Refusal
from runner.text import listing
from runner.workspace.ignore import IgnoreRules, join, patterns
from runner.workspace.tree import parents

MAX_FILES = 100_000
MAX_BYTES = 2_000_000_000

# `named` is tracked although it is ignored, and `through` is a folder on the way to such a path.
Place = Literal["in", "named", "through", "out"]


class Scope:
    def __init__(
        self, ignore: IgnoreRules, named: Iterable[str], only: Iterable[str] | None = None
    ) -> None:
        self.ignore = ignore
        lines = [*named, *(only or ())]
        self._named = patterns(lines)
        self._only = patterns(list(only)) if only else None
        self._words = {part for line in lines for part in line.split("/")}
        self._ways = {way for line in lines for way in _ways_to(line)}
        self._starts = [_fixed_start(line) for line in only or () if line[:1] != "!"]

    def place(self, path: str, *, is_folder: bool, in_ignored: bool) -> Place:
        entry = f"{path}/" if is_folder else path
        wanted = not self._only or self._only.match_file(entry)
        if not in_ignored and not self.ignore.ignores(path, is_folder=is_folder):
            return "in" if wanted or (is_folder and self._may_hold_any(entry)) else "out"
        # `tests/` does not bring in `tests/__pycache__`, and nothing brings in looprun's state.
        name = path.rpartition("/")[2]
        cache = self.ignore.is_cache(name, is_folder=is_folder)
        if path == self.ignore.state or (cache and name not in self._words):
            return "out"
        if wanted and self._named.match_file(entry):
            return "named"
        return "through" if is_folder and path in self._ways else "out"

    def _may_hold_any(self, folder: str) -> bool:
        return any(start.startswith(folder) or folder.startswith(start) for start in self._starts)

    def require_modest(self, root: Path) -> None:
        """Refuse a tree that is too large to keep copies of, before any file of it is read."""
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        count = size = 0
        pending = [("", False)]
        while pending:
            folder, in_ignored = pending.pop()
            for item in _items(root / folder):
                path, is_folder = join(folder, item.name), item.is_dir(follow_symlinks=False)
                place = self.place(path, is_folder=is_folder, in_ignored=in_ignored)
                if is_folder and place != "out":
                    pending.append((path, place != "in"))
                elif place != "out":
                    top, length = path.partition("/")[0], _size(item)
                    counts[top] += 1
                    sizes[top] += length
                    count, size = count + 1, size + length
                    if count > MAX_FILES:
                        raise _too_large(root, f"{MAX_FILES:,} files", counts)
                    if size > MAX_BYTES:
                        raise _too_large(root, f"{MAX_BYTES // 10**9} GB", sizes)


@lru_cache(maxsize=4096)
def _ways_to(line: str) -> tuple[str, ...]:
    fixed = re.split(r"(?<!\\)[*?\[]", line.lstrip("/"))[0]
    return tuple(parents(re.sub(r"\\(.)", r"\1", fixed)))


def _fixed_start(line: str) -> str:
    """What every path that `line` matches begins with. A bare name matches at any depth."""
    line = line.rstrip()
    return re.split(r"[*?\[\\]", line.lstrip("/"))[0] if "/" in line.rstrip("/") else ""


def _items(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, PermissionError):
        return []


def _size(item: os.DirEntry[str]) -> int:
    try:
        return item.stat(follow_symlinks=False).st_size
    except (FileNotFoundError, PermissionError):
        return 0


def _too_large(root: Path, limit: str, by_top: Counter[str]) -> Refusal:
    largest = listing([name for name, _ in by_top.most_common(3)])
    return Refusal(
        f"the workspace {root} holds over {limit}, and looprun keeps a copy of all that is not "
        f"ignored. List what the run does not need in {root / '.gitignore'} (most so far: "
        f"{largest}), or choose a smaller folder with -C"
    )

"""The gitignore-style patterns that a spec holds, read in one way by runs, diffs and policies."""

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec


def rooted(lines: Iterable[str]) -> list[str]:
    """People write `./name`, which as a gitignore pattern matches nothing."""
    return [re.sub(r"^(!?)(\./+)+", r"\1/", line) for line in lines]


def names(lines: Iterable[str], path: str) -> bool:
    matcher = GitIgnoreSpec.from_lines(rooted(lines), backend="simple")
    return matcher.match_file(path.removeprefix("./"))

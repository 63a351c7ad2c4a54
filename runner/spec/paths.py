"""The paths, patterns and addresses that a spec holds, read in one way by all that uses them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec


def rooted(lines: Iterable[str]) -> list[str]:
    """People write `./name`, which as a gitignore pattern matches nothing."""
    return [re.sub(r"^(!?)(\./+)+", r"\1/", line) for line in lines]


def names(lines: Iterable[str], path: str) -> bool:
    matcher = GitIgnoreSpec.from_lines(rooted(lines), backend="simple")
    return matcher.match_file(path.removeprefix("./"))


def stays_inside(path: str) -> bool:
    written = PurePosixPath(path)
    return not written.is_absolute() and ".." not in written.parts and not path.startswith("~")


def is_address(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://"))


def is_on_disk(model: str, folder: Path) -> bool:
    """Whether a model's name ends in a path, which may be relative to `folder`."""
    engine, _, place = model.partition("/")
    return engine == "script" or (engine == "embedded" and os.path.isdir(folder / place))


def anchored(model: str, folder: Path) -> str:
    """A model's name, with its path made to start from `folder`."""
    engine, _, place = model.partition("/")
    return f"{engine}/{folder / place}" if is_on_disk(model, folder) else model

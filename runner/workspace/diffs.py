"""Changes as a unified diff."""

import difflib
import io
import os
import stat
from collections.abc import Iterator

from runner.core.ports import Blobs
from runner.workspace.snapshots import Changes, files_in
from runner.workspace.tree import Entry, has_content

LARGEST_FILE = 2_000_000


def unified(changes: Changes, blobs: Blobs) -> tuple[str, list[str]]:
    """The diff, and the text files that were too large to be in it."""
    lines: list[str] = []
    too_large = []
    for path, old, new in _pairs(changes):
        a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        before, after = _start_of(old, blobs), _start_of(new, blobs)
        lines += [f"diff --git {a} {b}\n", *_modes(old, new)]
        if old and new and old.digest == new.digest:
            continue
        if b"\0" in before or b"\0" in after:
            lines.append(f"Binary files {a} and {b} differ\n")
        elif max(len(before), len(after)) > LARGEST_FILE:
            lines.append(f"The file is too large to show: over {LARGEST_FILE // 10**6} MB\n")
            too_large.append(path)
        else:
            names = (a if old else "/dev/null", b if new else "/dev/null")
            for line in difflib.unified_diff(_lines(before), _lines(after), *names):
                lines.append(
                    line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n"
                )
    return "".join(lines), too_large


def _pairs(changes: Changes) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    for path, pair in files_in(changes).items():
        old, new = (entry if has_content(entry) else None for entry in pair)
        if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
            # A patch cannot turn a file into a link, only remove one and add the other.
            yield from ((path, old, None), (path, None, new))
        else:
            yield path, old, new


def _quoted(name: str) -> str:
    """As git writes a name that could be misread."""

    def escaped(char: str) -> str:
        plain = char.isprintable() and char not in '"\\'
        return char if plain else "".join(f"\\{byte:03o}" for byte in os.fsencode(char))

    text = "".join(map(escaped, name))
    return name if text == name else f'"{text}"'


def _modes(old: Entry | None, new: Entry | None) -> Iterator[str]:
    if old and new and old.mode != new.mode:
        yield f"old mode {old.mode:o}\nnew mode {new.mode:o}\n"
    elif new and not old:
        yield f"new file mode {new.mode:o}\n"
    elif old and not new:
        yield f"deleted file mode {old.mode:o}\n"


def _start_of(entry: Entry | None, blobs: Blobs) -> bytes:
    data = b""
    for chunk in (
        blobs.read(entry.digest) if entry and (entry.is_file or stat.S_ISLNK(entry.mode)) else ()
    ):
        if len(data := data + chunk) > LARGEST_FILE:
            break
    return data


def _lines(data: bytes) -> list[str]:
    return [line.decode(errors="replace") for line in io.BytesIO(data)]

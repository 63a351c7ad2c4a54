"""Reading and writing a workspace's files."""

import errno
import glob
import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

MAX_TEXT_BYTES = 20_000_000
DRAFT = re.compile(r"\.looprun-[0-9a-f]{12}\.tmp")


def read_bytes(path: Path) -> bytes:
    status = path.stat()
    # Opening a named pipe or a device could wait for ever.
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
        raise OSError(errno.EINVAL, f"It is {kind}")
    if status.st_size > MAX_TEXT_BYTES:
        raise OSError(errno.EFBIG, f"It is larger than {MAX_TEXT_BYTES // 10**6} MB")
    return path.read_bytes()


def read_text(path: Path) -> str:
    return decoded(read_bytes(path))


def text_if_any(path: Path) -> str:
    return read_text(path) if os.path.isfile(path) else ""


def decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only when it is whole, so a crash leaves no half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".looprun-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        if mode is not None:
            draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, data: bytes) -> None:
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    with replacing(path, mode) as file:
        file.write(data)


def is_glob(root: Path, pattern: str) -> bool:
    return glob.escape(pattern) != pattern and not os.path.lexists(root / pattern)


def expand(root: Path, patterns: Iterable[str]) -> list[str]:
    """The files that each glob matches. A plain path stands for itself, even if it is missing."""
    names: list[str] = []
    for pattern in patterns:
        if is_glob(root, pattern):
            matches = sorted(glob.glob(pattern, root_dir=root, recursive=True))
            names += [name for name in matches if (root / name).is_file()] or [pattern]
        else:
            names.append(pattern)
    return list(dict.fromkeys(names))


def is_out_of_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
